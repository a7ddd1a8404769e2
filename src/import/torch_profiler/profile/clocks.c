#include "import/torch_profiler/profile/clocks.h"

#include <stdlib.h>

#include "base/units.h"
#include "import/torch_profiler/profile/alignment.h"

// On one clock the ends of a collective are typically this close. Those of a send and its receive,
// or of a broadcast, can be further apart.
#define SAME_CLOCK (50 * RH_MICROSECOND)
#define SAME_CLOCK_BY_MESSAGES (1000 * RH_MICROSECOND)

enum {
  PAIRS_COMPARED = 64,
  LARGEST_SHIFT = 64,
  WINDOW = PAIRS_COMPARED + LARGEST_SHIFT,
};

// A member's first calls.
typedef struct window {
  const rh_profile_call *calls[WINDOW];
  int64_t count;
  int64_t total;
} window;

// Ranks that are on one clock form a tree.
typedef struct clock_node {
  uint32_t parent;
  uint32_t size;
  rh_nanoseconds offset; // turns its times into its parent's
} clock_node;

typedef struct estimate {
  rh_nanoseconds offset;
  uint32_t score;
} estimate;

static window window_of(const rh_call_list *list, bool takes_any) {
  window w = {0};
  for (size_t i = 0; i < list->calls.count; i++) {
    if (!takes_any && !rh_is_synchronizing(list->calls.items[i]->reported.kind))
      continue;
    if (w.count < WINDOW)
      w.calls[w.count++] = list->calls.items[i];
    w.total++;
  }
  return w;
}

// Pairs a's call `i` with b's call `i + shift`. The score counts the pairs that bear the offset
// out.
static estimate try_shift(const window *a, const window *b, int64_t shift) {
  rh_nanoseconds gaps[PAIRS_COMPARED], sorted[PAIRS_COMPARED], margins[PAIRS_COMPARED];
  size_t count = 0;
  estimate found = {0};
  const int64_t first = RH_MAX_OF(-shift, 0);
  for (int64_t i = first; i < first + PAIRS_COMPARED && i < a->count && i + shift < b->count; i++) {
    const rh_profile_call *x = a->calls[i], *y = b->calls[i + shift];
    if (!rh_calls_agree(x, y))
      continue;
    found.score += x->reported.sequence != RH_NONE && x->reported.sequence == y->reported.sequence;
    margins[count] = 2 * SAME_CLOCK + RH_MIN_OF(x->op->timing.finished - x->op->timing.started,
                                                y->op->timing.finished - y->op->timing.started) /
                                          10;
    sorted[count] = gaps[count] = x->op->timing.finished - y->op->timing.finished;
    count++;
  }
  found.offset = count ? rh_quantile(sorted, count, 0.5) : 0;
  for (size_t i = 0; i < count; i++)
    found.score += llabs(gaps[i] - found.offset) <= margins[i];
  return found;
}

// A profiler that starts or stops in mid-step gives some ranks calls that others lack, so the first
// calls need not be the same one.
static estimate estimate_offset(const window *a, const window *b) {
  const int64_t largest = RH_MIN_OF(llabs(a->total - b->total) + 4, LARGEST_SHIFT);
  estimate best = try_shift(a, b, 0);
  for (int64_t shift = -largest; shift <= largest; shift++) {
    const estimate own = try_shift(a, b, shift);
    // In a very regular job every shift fits. Then equal counts speak for none, and else the clocks
    // are most likely close.
    const bool wins_tie = a->total != b->total && llabs(own.offset) < llabs(best.offset);
    if (own.score > best.score || (own.score == best.score && wins_tie))
      best = own;
  }
  return best;
}

// Adds to `offset` what turns the rank's times into the root's.
static uint32_t root_of(const clock_node *nodes, uint32_t rank, rh_nanoseconds *offset) {
  for (; nodes[rank].parent != rank; rank = nodes[rank].parent)
    *offset += nodes[rank].offset;
  return rank;
}

static void link_members(const rh_profile *profile, const rh_profile_group *group, bool takes_any,
                         clock_node *nodes) {
  const window first = window_of(&group->lists[0], takes_any);
  const char *first_host = profile->ranks[group->lists[0].rank]->host;
  for (const rh_call_list *list = group->lists + 1; list < group->lists + group->base.present;
       list++) {
    rh_nanoseconds of_first = 0, of_own = 0;
    const uint32_t a = root_of(nodes, group->lists[0].rank, &of_first);
    const uint32_t b = root_of(nodes, list->rank, &of_own);
    if (a == b)
      continue;
    const window own = window_of(list, takes_any);
    estimate found = estimate_offset(&first, &own);
    if (!found.score)
      continue;
    if (llabs(found.offset) <= (takes_any ? SAME_CLOCK_BY_MESSAGES : SAME_CLOCK) ||
        (takes_any && *first_host && first_host == profile->ranks[list->rank]->host))
      found.offset = 0;
    const rh_nanoseconds b_to_a = found.offset + of_first - of_own;
    const uint32_t child = nodes[a].size < nodes[b].size ? a : b, parent = a + b - child;
    nodes[child] = (clock_node){parent, nodes[child].size, child == b ? b_to_a : -b_to_a};
    nodes[parent].size += nodes[child].size;
  }
}

static void start_at_zero(rh_profile *profile) {
  rh_interval whole = {INT64_MAX, INT64_MIN};
  for (size_t r = 0; r < profile->traced.count; r++) {
    const rh_interval own = rh_profile_rank_extent(profile->traced.items[r]);
    whole = (rh_interval){RH_MIN_OF(whole.start, own.start), RH_MAX_OF(whole.end, own.end)};
  }
  for (size_t r = 0; r < profile->traced.count; r++)
    rh_profile_rank_shift(profile->traced.items[r], -whole.start);
  profile->time = whole.end - whole.start;
}

rh_status rh_profile_align_clocks(rh_profile *profile, rh_nanoseconds *largest) {
  clock_node *nodes;
  RH_TRY(RH_NEW(profile->trace.arena, nodes, profile->trace.rank_count));
  for (uint32_t rank = 0; rank < profile->trace.rank_count; rank++)
    nodes[rank] = (clock_node){rank, 1};
  for (int takes_any = 0; takes_any <= 1; takes_any++)
    for (size_t g = 0; g < profile->trace.groups.count; g++)
      if (rh_profile_group_at(profile, g)->base.present > 1)
        link_members(profile, rh_profile_group_at(profile, g), takes_any, nodes);
  *largest = 0;
  for (size_t r = 0; r < profile->traced.count; r++) {
    rh_nanoseconds offset = 0;
    root_of(nodes, profile->traced.items[r]->rank, &offset);
    rh_profile_rank_shift(profile->traced.items[r], offset);
    *largest = RH_MAX_OF(*largest, llabs(offset));
  }
  start_at_zero(profile);
  return RH_OK;
}

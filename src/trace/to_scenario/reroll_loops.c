#include "trace/to_scenario/reroll_loops.h"

#include <inttypes.h>
#include <string.h>

enum {
  PERIODS_TRIED = 24, // at each place; a longer body is found once its inner loops are folded
  MOST_PASSES = 8,
  FEWEST_FOLDED = 3
};

#define MULTIPLIER 0x9e3779b97f4a7c15U

// One pass over a list.
typedef struct scan {
  const rh_loop_node **pieces;
  size_t count;
  size_t *next;     // where each piece comes again, or 0
  uint64_t *hashes; // of the pieces before each place
  uint64_t *powers; // of the multiplier
} scan;

rh_status rh_loop_node_of_list(rh_loop_reroller *folder, const rh_loop_node *const *pieces,
                               size_t count, uint64_t times, const rh_loop_node **list) {
  rh_loop_node *kept;
  RH_TRY(RH_ENSURE(&folder->lists, folder->arena,
                   rh_key_of_bytes(pieces, count * sizeof *pieces, times), kept));
  *list = kept;
  if (kept->body.items)
    return RH_OK;
  RH_TRY(RH_NEW(folder->arena, kept->body.items, count));
  memcpy(kept->body.items, pieces, count * sizeof *pieces);
  kept->body.count = kept->body.capacity = count;
  kept->times = times;
  return times ? rh_reroll_loops(folder, &kept->body) : RH_OK;
}

static rh_status prepare(rh_arena *arena, scan *s) {
  rh_map places = {0};
  RH_TRY(RH_NEW(arena, s->next, s->count));
  RH_TRY(RH_NEW(arena, s->hashes, s->count + 1));
  RH_TRY(RH_NEW(arena, s->powers, s->count + 1));
  s->powers[0] = 1;
  for (size_t i = 0; i < s->count; i++) {
    size_t *last = rh_map_get(&places, rh_key_of(s->pieces[i], 0));
    if (last)
      *last = i;
    RH_TRY(rh_map_put(&places, arena, rh_key_of(s->pieces[i], 0), &s->next[i]));
    s->hashes[i + 1] = s->hashes[i] * MULTIPLIER + rh_mix((uintptr_t)s->pieces[i]);
    s->powers[i + 1] = s->powers[i] * MULTIPLIER;
  }
  return RH_OK;
}

static uint64_t hash_of(const scan *s, size_t start, size_t length) {
  return s->hashes[start + length] - s->hashes[start] * s->powers[length];
}

static size_t count_turns(const scan *s, size_t start, size_t period) {
  size_t turns = 1;
  for (size_t at = start + period;
       at + period <= s->count && hash_of(s, at, period) == hash_of(s, start, period) &&
       memcmp(s->pieces + at, s->pieces + start, period * sizeof *s->pieces) == 0;
       at += period)
    turns++;
  return turns;
}

// The folded list grows over the start of the old one, which has been read by then.
static rh_status fold_once(rh_loop_reroller *folder, rh_arena *scratch, rh_loop_nodes *pieces) {
  scan s = {pieces->items, pieces->count};
  RH_TRY(prepare(scratch, &s));
  pieces->count = 0;
  for (size_t at = 0; at < s.count;) {
    const rh_loop_node *piece = s.pieces[at];
    size_t period = 1, turns = 1;
    for (size_t again = s.next[at], tried = 0; again && turns == 1 && tried < PERIODS_TRIED;
         again = s.next[again], tried++) {
      const size_t found = count_turns(&s, at, again - at);
      if (found > 1 && found * (again - at) >= FEWEST_FOLDED) {
        period = again - at;
        turns = found;
      }
    }
    if (turns > 1)
      RH_TRY(rh_loop_node_of_list(folder, s.pieces + at, period, turns, &piece));
    pieces->items[pieces->count++] = piece;
    at += period * turns;
  }
  return RH_OK;
}

rh_status rh_reroll_loops(rh_loop_reroller *folder, rh_loop_nodes *pieces) {
  for (size_t pass = 0, before = 0; pass < MOST_PASSES && pieces->count != before; pass++) {
    rh_arena scratch = {0};
    before = pieces->count;
    const rh_status status = fold_once(folder, &scratch, pieces);
    rh_arena_free(&scratch);
    RH_TRY(status);
  }
  return RH_OK;
}

void rh_append_pieces(rh_string_builder *text, const rh_loop_nodes *pieces, int indent) {
  for (size_t i = 0; i < pieces->count; i++) {
    const rh_loop_node *piece = pieces->items[i];
    rh_append(text, "%*s- %s\n", indent, "",
              piece->thunk   ? piece->thunk
              : piece->times ? "repeat:"
                             : "group:");
    if (piece->thunk)
      continue;
    if (piece->times)
      rh_append(text, "%*stimes: %" PRIu64 "\n", indent + 4, "", piece->times);
    rh_append(text, "%*sdo:\n", indent + 4, "");
    rh_append_pieces(text, &piece->body, indent + 6);
  }
}

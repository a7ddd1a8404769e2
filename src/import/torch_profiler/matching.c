#include "import/torch_profiler/matching.h"

#include <stdlib.h>

#include "base/units.h"

// What may be left of the clocks' difference after they were aligned.
#define CLOCK_ERROR (1000 * RH_MICROSECOND)

// How far one traced member of the group has been matched.
typedef struct cursor {
  rh_profile_call **next;
  size_t left;
} cursor;

bool rh_calls_agree(const rh_profile_call *a, const rh_profile_call *b) {
  if (a->kind != b->kind && !(rh_is_message_kind(a->kind) && rh_is_message_kind(b->kind)))
    return false;
  return a->kind == RH_TRACE_ALL_TO_ALL || !a->count || !b->count ||
         a->count * rh_type_size(a->type) == b->count * rh_type_size(b->type);
}

static const rh_profile_op *op_at(const cursor *c) {
  return (*c->next)->op;
}

// Whether the member's following call fits the other's next call better than its next one does.
static bool fits_later(const cursor *own, const cursor *other) {
  const rh_profile_call *call = *own->next, *theirs = *other->next;
  const rh_nanoseconds end = theirs->op->finished;
  if (call->sequence != RH_NONE && theirs->sequence != RH_NONE && !rh_is_message_kind(call->kind))
    return call->sequence < theirs->sequence && call->op->finished < theirs->op->started;
  // A sender or a root may really be several calls ahead, so only a surplus of calls counts there.
  if (own->left < 2 || (!rh_is_synchronizing(call->kind) && own->left <= other->left))
    return false;
  return rh_calls_agree(own->next[1], theirs) && call->op->finished < theirs->op->started &&
         2 * llabs(own->next[1]->op->finished - end) < end - call->op->finished;
}

// The member whose next call has no partner on some other, or NULL if the next calls met.
static cursor *find_surplus(cursor *cursors, uint32_t count) {
  cursor *first_to_end = cursors, *last_to_start = cursors;
  bool agree = true;
  for (cursor *c = cursors + 1; c < cursors + count; c++) {
    agree &= rh_calls_agree(*cursors->next, *c->next);
    first_to_end = op_at(c)->finished < op_at(first_to_end)->finished ? c : first_to_end;
    last_to_start = op_at(c)->started > op_at(last_to_start)->started ? c : last_to_start;
  }
  const rh_trace_kind kind = (*first_to_end->next)->kind;
  const bool ends_too_soon =
      (rh_is_synchronizing(kind) || kind == RH_TRACE_RECV) &&
      op_at(first_to_end)->finished + CLOCK_ERROR < op_at(last_to_start)->started;
  return !agree || ends_too_soon || fits_later(first_to_end, last_to_start) ? first_to_end : NULL;
}

// The rank that came last waited for nobody, so the shortest kernel is the transfer. A kernel that
// carries several calls may also have waited for the ranks of its others.
static rh_nanoseconds transfer_of(const rh_profile_match *match) {
  rh_nanoseconds shortest = INT64_MAX, last_start = INT64_MIN, first_end = INT64_MAX;
  bool is_batched = false;
  for (uint32_t i = 0; i < match->count; i++) {
    const rh_profile_op *op = match->calls[i]->op;
    shortest = RH_MIN_OF(shortest, op->finished - op->started);
    last_start = RH_MAX_OF(last_start, op->started);
    first_end = RH_MIN_OF(first_end, op->finished);
    is_batched |= op->call_count > 1;
  }
  return is_batched && first_end > last_start ? first_end - last_start : shortest;
}

static void unify(rh_profile_match *match) {
  const rh_profile_call *largest = match->calls[0];
  uint32_t root = largest->root;
  bool is_uneven = false;
  for (uint32_t i = 0; i < match->count; i++) {
    const rh_profile_call *call = match->calls[i];
    is_uneven |=
        call->is_uneven || (call->kind == RH_TRACE_ALL_TO_ALL && call->count != largest->count);
    largest = call->count > largest->count ? call : largest;
    root = call->root == root ? root : RH_NONE;
  }
  const rh_profile_call model = *largest;
  const bool has_root = (model.kind == RH_TRACE_BROADCAST || model.kind == RH_TRACE_REDUCE) &&
                        root < model.group->members.count;
  for (uint32_t i = 0; i < match->count; i++) {
    rh_profile_call *call = match->calls[i];
    call->match = match;
    call->count = model.count;
    call->type = model.count ? model.type : RH_U8;
    call->root = has_root ? root : 0;
    call->is_uneven = is_uneven;
  }
}

static rh_status add_match(rh_profile *profile, cursor *cursors, uint32_t count) {
  rh_profile_match *match;
  RH_TRY(RH_NEW(profile->trace.arena, match, 1));
  RH_TRY(RH_NEW(profile->trace.arena, match->calls, count));
  for (cursor *c = cursors; c < cursors + count; c++) {
    match->calls[match->count++] = *c->next++;
    c->left--;
  }
  unify(match);
  match->transfer = transfer_of(match);
  return RH_PUSH(profile->trace.arena, profile->matches, match);
}

static bool has_calls_left(const cursor *cursors, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (!cursors[i].left)
      return false;
  return count > 0;
}

// Once one member has lost a call, all the others have it to pass over. They do so in one round,
// which keeps the cost of a lost call in step with the group's size.
static void skip_surplus(cursor *cursors, uint32_t count, const cursor *surplus) {
  const rh_profile_call *lost = *surplus->next;
  for (cursor *c = cursors; c < cursors + count; c++) {
    if (c == surplus ||
        (rh_calls_agree(*c->next, lost) && op_at(c)->started < lost->op->finished)) {
      c->next++;
      c->left--;
    }
  }
}

static rh_status match_group(rh_profile *profile, const rh_profile_group *group) {
  const uint32_t count = group->base.present;
  cursor *cursors;
  RH_TRY(RH_NEW(profile->trace.arena, cursors, count));
  for (uint32_t i = 0; i < count; i++)
    cursors[i] = (cursor){group->lists[i].calls.items, group->lists[i].calls.count};
  while (has_calls_left(cursors, count)) {
    const cursor *surplus = find_surplus(cursors, count);
    if (surplus)
      skip_surplus(cursors, count, surplus);
    else
      RH_TRY(add_match(profile, cursors, count));
  }
  return RH_OK;
}

rh_status rh_profile_match_calls(rh_profile *profile) {
  for (size_t g = 0; g < profile->trace.groups.count; g++)
    RH_TRY(match_group(profile, rh_profile_group_at(profile, g)));
  return RH_OK;
}

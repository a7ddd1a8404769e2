#include "import/torch_profiler/profile/alignment.h"

#include <assert.h>
#include <stdlib.h>

#include "base/units.h"
#include "runtime/thunks/classes.h"

// What may be left of the clocks' difference after they were aligned.
#define CLOCK_ERROR (1000 * RH_MICROSECOND)

// How far one traced member of the group has been matched.
typedef struct cursor {
  rh_profile_call **next;
  size_t left;
} cursor;

static const rh_profile_op *op_at(const cursor *c) {
  return (*c->next)->op;
}

// Whether the member's following call fits the other's next call better than its next one does.
static bool fits_later(const cursor *own, const cursor *other) {
  const rh_profile_call *call = *own->next, *theirs = *other->next;
  const rh_nanoseconds end = theirs->op->timing.finished;
  if (call->reported.sequence != RH_NONE && theirs->reported.sequence != RH_NONE &&
      !rh_is_message(call->reported.kind))
    return call->reported.sequence < theirs->reported.sequence &&
           call->op->timing.finished < theirs->op->timing.started;
  // A sender or a root may really be several calls ahead, so only a surplus of calls counts there.
  if (own->left < 2 || (!rh_is_synchronizing(call->reported.kind) && own->left <= other->left))
    return false;
  return rh_calls_agree(own->next[1], theirs) &&
         call->op->timing.finished < theirs->op->timing.started &&
         2 * llabs(own->next[1]->op->timing.finished - end) < end - call->op->timing.finished;
}

// Returns the member whose next call has no partner on some other, or NULL if the next calls match.
static cursor *find_surplus(cursor *cursors, uint32_t count) {
  cursor *first_to_end = cursors, *last_to_start = cursors;
  bool agree = true;
  for (cursor *c = cursors + 1; c < cursors + count; c++) {
    agree &= rh_calls_agree(*cursors->next, *c->next);
    first_to_end =
        op_at(c)->timing.finished < op_at(first_to_end)->timing.finished ? c : first_to_end;
    last_to_start =
        op_at(c)->timing.started > op_at(last_to_start)->timing.started ? c : last_to_start;
  }
  const rh_thunk_kind kind = (*first_to_end->next)->reported.kind;
  const bool ends_too_soon =
      (rh_is_synchronizing(kind) || kind == RH_THUNK_RECV) &&
      op_at(first_to_end)->timing.finished + CLOCK_ERROR < op_at(last_to_start)->timing.started;
  return !agree || ends_too_soon || fits_later(first_to_end, last_to_start) ? first_to_end : NULL;
}

// Each trace may lack some of a call's arguments, so the members' next calls pool theirs.
static rh_call_signature common_signature(const cursor *cursors, uint32_t count) {
  const rh_profile_call *first = *cursors->next;
  rh_call_signature common = *first->event.signature;
  uint32_t root = first->reported.root;
  bool is_uneven = false;
  for (const cursor *c = cursors; c < cursors + count; c++) {
    const rh_call_signature *own = (*c->next)->event.signature;
    is_uneven |= (*c->next)->reported.is_uneven ||
                 (own->kind == RH_THUNK_ALL_TO_ALL && own->count != common.count);
    common = own->count > common.count ? *own : common;
    root = (*c->next)->reported.root == root ? root : RH_NONE;
  }
  const bool has_root =
      rh_is_rooted(common.kind) && !common.variant && root < first->event.group->members.count;
  common.type = common.count ? common.type : RH_U8;
  common.root = has_root ? root : 0;
  common.is_uneven = is_uneven;
  return common;
}

// The last member is added first, so that the match lists its calls in the group's order.
static rh_status match_next_calls(rh_matcher *matcher, cursor *cursors, uint32_t count,
                                  uint64_t sequence) {
  rh_call_signature signature = common_signature(cursors, count);
  rh_trace_event *event = NULL;
  for (uint32_t i = count; i-- > 0;) {
    event = &(*cursors[i].next++)->event;
    cursors[i].left--;
    if (rh_event_is_message(event)) {
      signature.kind = event->signature->kind;
      signature.root = event->signature->root;
    }
    event->sequence = sequence;
    RH_TRY(rh_trace_intern(matcher->trace, &signature, &event->signature));
    RH_TRY(rh_matcher_add(matcher, event));
  }
  assert(event && event->match->arrived == count);
  rh_trace_match_measure(matcher->trace, event->match);
  return RH_OK;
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
        (rh_calls_agree(*c->next, lost) && op_at(c)->timing.started < lost->op->timing.finished)) {
      c->next++;
      c->left--;
    }
  }
}

static rh_status match_group(rh_matcher *matcher, const rh_profile_group *group) {
  const uint32_t count = group->base.present;
  cursor *cursors;
  RH_TRY(RH_NEW(matcher->trace->arena, cursors, count));
  for (uint32_t i = 0; i < count; i++)
    cursors[i] = (cursor){group->lists[i].calls.items, group->lists[i].calls.count};
  for (uint64_t sequence = 0; has_calls_left(cursors, count); sequence++) {
    const cursor *surplus = find_surplus(cursors, count);
    if (surplus)
      skip_surplus(cursors, count, surplus);
    else
      RH_TRY(match_next_calls(matcher, cursors, count, sequence));
  }
  return RH_OK;
}

rh_status rh_profile_match_calls(rh_profile *profile) {
  rh_matcher matcher = {&profile->trace};
  for (size_t g = 0; g < profile->trace.groups.count; g++)
    RH_TRY(match_group(&matcher, rh_profile_group_at(profile, g)));
  return RH_OK;
}

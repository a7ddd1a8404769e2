#include "trace/matching.h"

#include <assert.h>
#include <stdlib.h>

// Counts of the messages from one rank to another. Index 0 is for sends, and 1 for receives.
typedef struct channel {
  uint64_t finished[2];
  uint64_t seen[2];
} channel;

static bool has_peer(const rh_trace_event *call) {
  return call->signature->root < call->group->members.count;
}

static rh_status channel_of(rh_matcher *m, const rh_trace_event *call, channel **c) {
  const uint64_t own = call->position, peer = call->signature->root;
  const uint64_t ends =
      call->signature->kind == RH_THUNK_SEND ? own << 32 | peer : peer << 32 | own;
  return RH_ENSURE(&m->channels, m->trace->arena, rh_key_of(call->group, ends), *c);
}

static rh_status count_finished_messages(rh_matcher *m, const rh_trace_rank *rank) {
  for (size_t i = 0; i < rank->events.count; i++) {
    const rh_trace_event *call = &rank->events.items[i];
    channel *c;
    if (!rh_event_is_message(call) || !rh_event_is_finished(call) || !has_peer(call))
      continue;
    RH_TRY(channel_of(m, call, &c));
    c->finished[call->signature->kind == RH_THUNK_RECV]++;
  }
  return RH_OK;
}

static bool is_start_lost(const rh_trace *trace, const rh_trace_event *message) {
  return trace->is_wrapped && (trace->ranks[message->rank].is_wrapped ||
                               trace->ranks[rh_event_peer(message)].is_wrapped);
}

// Sends and receives pair up in order: from the first, or if that is lost from the last finished.
static rh_status key_of_message(rh_matcher *m, const rh_trace_event *call, rh_key *key) {
  const bool side = call->signature->kind == RH_THUNK_RECV;
  channel *c;
  RH_TRY(channel_of(m, call, &c));
  *key = rh_key_of(c, ++c->seen[side] - (is_start_lost(m->trace, call) ? c->finished[side] : 0));
  return RH_OK;
}

rh_status rh_matcher_add(rh_matcher *m, rh_trace_event *call) {
  rh_trace *trace = m->trace;
  assert(call->position < call->group->members.count);
  rh_trace_member *member = &call->group->members.items[call->position];
  rh_key key = rh_key_of(call->group, call->sequence);
  if (rh_event_is_message(call) && !has_peer(call)) {
    m->peerless++;
    trace->is_partial |= !rh_event_is_finished(call);
    return RH_OK;
  }
  if (rh_event_is_message(call))
    RH_TRY(key_of_message(m, call, &key));
  else if (call->sequence < member->passed)
    return RH_OK; // a sequence number that does not advance is not a new call
  else
    member->passed = call->sequence + 1;
  RH_TRY(RH_ENSURE(&m->matches, trace->arena, key, call->match));
  rh_trace_match *match = call->match;
  if (!match->calls) {
    *match = (rh_trace_match){call->group, .usual = call->signature,
                              .index = (uint32_t)trace->matches.count};
    RH_TRY(RH_PUSH(trace->arena, trace->matches, match));
  }
  match->disagrees |= call->signature != match->usual; // the vote decides this
  call->next_in_match = match->calls;
  match->calls = call;
  match->arrived++;
  match->is_settled |= rh_event_is_finished(call); // `settle` decides this
  return RH_OK;
}

// The rank that came last waited for nobody, so the shortest kernel is the transfer. A kernel that
// carries several calls may also have waited for the ranks of its others.
void rh_trace_match_measure(const rh_trace *trace, rh_trace_match *match) {
  rh_nanoseconds shortest = INT64_MAX, last_start = INT64_MIN, first_end = INT64_MAX;
  bool is_batched = false;
  assert(trace->source->has_times);
  RH_EACH_MATCHED(call, match) {
    shortest = RH_MIN_OF(shortest, call->timing->finished - call->timing->started);
    last_start = RH_MAX_OF(last_start, call->timing->started);
    first_end = RH_MIN_OF(first_end, call->timing->finished);
    is_batched |= call->is_batched;
  }
  match->transfer = is_batched && first_end > last_start ? first_end - last_start : shortest;
}

// Boyer and Moore's vote finds the majority, if there is one.
static void vote(rh_trace_match *match) {
  size_t lead = 0;
  RH_EACH_MATCHED(call, match) {
    if (call->signature->variant == RH_CALL_UNKNOWN)
      continue;
    if (lead == 0 ||
        (!match->usual->count && rh_call_signatures_agree(call->signature, match->usual)))
      match->usual = call->signature;
    lead = rh_call_signatures_agree(call->signature, match->usual) ? lead + 1 : lead - 1;
  }
  match->disagrees = false;
  RH_EACH_MATCHED(call, match)
    match->disagrees |= !rh_call_signatures_agree(call->signature, match->usual);
}

void rh_trace_match_drop(rh_trace_match *match) {
  RH_EACH_MATCHED(call, match) {
    call->match = NULL;
    call->state = RH_EVENT_FINISHED;
  }
  match->calls = NULL;
}

void rh_trace_prune_matches(rh_trace *trace) {
  size_t kept = 0;
  for (size_t i = 0; i < trace->matches.count; i++)
    if (trace->matches.items[i]->calls)
      trace->matches.items[kept++] = trace->matches.items[i];
  trace->matches.count = kept;
}

// Gloo retires a call that fails too, and a program that is told so stops there.
static bool may_have_failed(const rh_trace *trace, const rh_trace_match *match) {
  RH_EACH_MATCHED(call, match) {
    const rh_trace_rank *rank = &trace->ranks[call->rank];
    if (rh_event_is_finished(call) && (!rank->hides_failure || call != rh_last_event(rank)))
      return false;
  }
  return true;
}

// Counts the ranks that left a trace and have not yet reached an incomplete match.
static uint32_t count_behind(const rh_trace_match *match) {
  if (rh_event_is_message(match->calls))
    return 1;
  uint32_t low = 0;
  for (uint32_t high = match->group->present; low < high;) {
    const uint32_t middle = (low + high) / 2;
    if (match->group->by_progress[middle]->passed <= match->calls->sequence)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

bool rh_call_needs_all_ranks(const rh_call_signature *signature) {
  const rh_thunk_kind kind = signature->kind;
  return signature->variant != RH_CALL_UNKNOWN &&
         (kind == RH_THUNK_ALL_REDUCE || kind == RH_THUNK_ALL_GATHER ||
          kind == RH_THUNK_REDUCE_SCATTER);
}

static void settle_incomplete(rh_trace *trace, rh_trace_match *match) {
  const bool is_counted =
      !rh_event_is_message(match->calls) && match->calls->sequence < match->group->finished;
  const bool has_finished = match->is_settled || is_counted;
  bool have_all_finished = true;
  RH_EACH_MATCHED(call, match)
    have_all_finished &= rh_event_is_finished(call);
  const bool is_overwritten = match->arrived + count_behind(match) < match->expected;
  const bool needs_all = rh_call_needs_all_ranks(match->usual);
  // The members that do not show the call have finished it, and some of those that do have not.
  match->is_settled = is_counted && !have_all_finished && !count_behind(match);
  if (match->is_settled)
    return;
  match->is_doubtful = has_finished && !is_counted && may_have_failed(trace, match);
  if (!is_overwritten &&
      (match->disagrees || match->is_doubtful || !(needs_all ? has_finished : have_all_finished)))
    return;
  trace->is_partial |=
      trace->source->has_completion && !have_all_finished && !(has_finished && needs_all);
  if (has_finished && needs_all)
    match->group->overtaken = RH_MAX_OF(match->group->overtaken, match->calls->sequence + 1);
  rh_trace_match_drop(match);
}

// Ranks may exchange unequal parts, but all that is sent must be received. If each rank's input is
// as large as its output and the call is stuck, the parts were most likely meant to be equal.
static rh_status compare_all_to_all(rh_trace *trace, rh_trace_match *match) {
  uint64_t sent = 0, received = 0;
  bool is_even = !match->is_settled;
  RH_EACH_MATCHED(call, match) {
    if (call->signature->kind != RH_THUNK_ALL_TO_ALL)
      return RH_OK;
    sent += call->signature->in;
    received += call->signature->out;
    is_even &= call->signature->in && call->signature->in == call->signature->out;
  }
  if (match->arrived < match->group->members.count || match->group->is_inferred ||
      (sent == received && !is_even))
    return RH_OK;
  RH_EACH_MATCHED(call, match) {
    rh_call_signature even = *call->signature;
    even.is_uneven = false;
    RH_TRY(rh_trace_intern(trace, &even, &call->signature));
  }
  return RH_OK;
}

static rh_status settle(rh_trace *trace, rh_trace_match *match) {
  const rh_trace_event *first = match->calls;
  const rh_trace_group *group = match->group;
  const bool is_message = rh_event_is_message(first);
  match->has_missing =
      is_message ? !trace->ranks[rh_event_peer(first)].path : group->present < group->members.count;
  match->expected = is_message ? 2U - match->has_missing : group->present;
  if (match->disagrees)
    RH_TRY(compare_all_to_all(trace, match));
  if (match->disagrees)
    vote(match);
  // Calls that were counted from the end may be paired wrongly, which is no fault of the job's.
  if (match->is_settled &&
      (is_message ? is_start_lost(trace, first) : group->is_renumbered && trace->is_wrapped))
    match->disagrees = false;
  if (is_message && match->has_missing && match->is_settled)
    rh_trace_match_drop(match);
  else if (match->arrived < match->expected)
    settle_incomplete(trace, match);
  match->is_settled &= !match->disagrees;
  return RH_OK;
}

static int compare_progress(const void *a, const void *b) {
  return RH_ORDER((*(rh_trace_member *const *)a)->passed, (*(rh_trace_member *const *)b)->passed);
}

static rh_status sort_by_progress(const rh_trace *trace, rh_trace_group *group) {
  RH_VECTOR(rh_trace_member *) present = {0};
  for (size_t i = 0; i < group->members.count; i++) {
    rh_trace_member *member = &group->members.items[i];
    member->passed = RH_MAX_OF(member->passed, member->finished);
    group->finished = RH_MAX_OF(group->finished, member->finished);
    if (trace->ranks[member->rank].path)
      RH_TRY(RH_PUSH(trace->arena, present, member));
  }
  if (present.count)
    qsort(present.items, present.count, sizeof *present.items, compare_progress);
  group->by_progress = present.items;
  group->present = (uint32_t)present.count;
  return RH_OK;
}

static void mark_stale(rh_trace *trace, const rh_trace_group *group) {
  for (uint32_t i = 0; i < group->present && group->by_progress[i]->passed < group->overtaken;
       i++) {
    rh_trace_rank *rank = &trace->ranks[group->by_progress[i]->rank];
    rank->is_stale |= group->by_progress[i]->passed || !rank->is_wrapped;
  }
}

rh_status rh_trace_match_calls(rh_trace *trace) {
  rh_matcher m = {trace};
  for (uint32_t r = 0; trace->is_wrapped && r < trace->rank_count; r++)
    RH_TRY(count_finished_messages(&m, &trace->ranks[r]));
  for (uint32_t r = 0; r < trace->rank_count; r++)
    for (size_t i = 0; i < trace->ranks[r].events.count; i++) {
      trace->ranks[r].events.items[i].rank = r;
      if (trace->ranks[r].events.items[i].group)
        RH_TRY(rh_matcher_add(&m, &trace->ranks[r].events.items[i]));
    }
  for (size_t g = 0; g < trace->groups.count; g++)
    RH_TRY(sort_by_progress(trace, trace->groups.items[g]));
  for (size_t i = 0; i < trace->matches.count; i++)
    RH_TRY(settle(trace, trace->matches.items[i]));
  for (size_t g = 0; g < trace->groups.count; g++)
    mark_stale(trace, trace->groups.items[g]);
  rh_trace_prune_matches(trace);
  for (size_t i = 0; i < trace->matches.count; i++)
    trace->matches.items[i]->index = (uint32_t)i;
  return m.peerless
             ? rh_trace_note(trace, "%zu sends and receives are left out: their peers are unknown",
                             m.peerless)
             : RH_OK;
}

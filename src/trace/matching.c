#include "trace/matching.h"

#include <stdlib.h>

// The sends and receives from one rank to another, in that order.
typedef struct channel {
  uint64_t finished[2];
  uint64_t seen[2];
} channel;

typedef struct matcher {
  rh_trace *trace;
  rh_map meetings;
  rh_map channels;
  size_t peerless;
} matcher;

bool rh_shapes_agree(const rh_call_signature *a, const rh_call_signature *b) {
  const bool are_transfers = a->kind >= RH_TRACE_SEND && b->kind >= RH_TRACE_SEND;
  if (a == b || a->kind == RH_TRACE_UNKNOWN || b->kind == RH_TRACE_UNKNOWN)
    return true;
  if (!are_transfers && (a->kind != b->kind || a->root != b->root))
    return false;
  if (a->is_uneven || b->is_uneven)
    return !a->count || !b->count || rh_type_size(a->type) == rh_type_size(b->type);
  if (a->kind == RH_TRACE_ALL_REDUCE || a->kind == RH_TRACE_REDUCE_SCATTER ||
      a->kind == RH_TRACE_REDUCE)
    return a->count == b->count && a->type == b->type && a->op == b->op;
  return a->count * rh_type_size(a->type) == b->count * rh_type_size(b->type);
}

static bool has_peer(const rh_trace *trace, const rh_trace_call *call) {
  return call->shape->root < call->group->members.count &&
         (!trace->is_dumps || call->shape->caller == call->position);
}

static rh_status channel_of(matcher *m, const rh_trace_call *call, channel **c) {
  const uint64_t own = call->position, peer = call->shape->root;
  const uint64_t ends = call->shape->kind == RH_TRACE_SEND ? own << 32 | peer : peer << 32 | own;
  return RH_ENSURE(&m->channels, m->trace->arena, rh_key_of(call->group, ends), *c);
}

static rh_status count_finished_transfers(matcher *m, const rh_trace_rank *rank) {
  for (size_t i = 0; i < rank->calls.count; i++) {
    const rh_trace_call *call = &rank->calls.items[i];
    channel *c;
    if (!rh_trace_is_transfer(call) || !call->is_finished || !has_peer(m->trace, call))
      continue;
    RH_TRY(channel_of(m, call, &c));
    c->finished[call->shape->kind == RH_TRACE_RECV]++;
  }
  return RH_OK;
}

static bool is_start_lost(const rh_trace *trace, const rh_trace_call *transfer) {
  return trace->ranks[transfer->rank].is_wrapped || trace->ranks[rh_call_peer(transfer)].is_wrapped;
}

// Sends and receives pair up in order: from the first, or if that is lost from the last finished.
static rh_status key_of_transfer(matcher *m, const rh_trace_call *call, rh_key *key) {
  const bool side = call->shape->kind == RH_TRACE_RECV;
  channel *c;
  RH_TRY(channel_of(m, call, &c));
  *key = rh_key_of(c, ++c->seen[side] - (is_start_lost(m->trace, call) ? c->finished[side] : 0));
  return RH_OK;
}

static rh_status arrive(matcher *m, rh_trace_call *call) {
  rh_trace *trace = m->trace;
  rh_trace_member *member = &call->group->members.items[call->position];
  rh_key key = rh_key_of(call->group, call->number);
  if (rh_trace_is_transfer(call) && !has_peer(trace, call)) {
    m->peerless++;
    trace->is_partial |= !call->is_finished;
    return RH_OK;
  }
  if (rh_trace_is_transfer(call))
    RH_TRY(key_of_transfer(m, call, &key));
  else if (call->number < member->passed)
    return RH_OK; // a number that does not advance names no call
  else
    member->passed = call->number + 1;
  RH_TRY(RH_ENSURE(&m->meetings, trace->arena, key, call->meeting));
  rh_matched_call *meeting = call->meeting;
  if (!meeting->calls) {
    *meeting = (rh_matched_call){call->group, .usual = call->shape};
    RH_TRY(RH_PUSH(trace->arena, trace->meetings, meeting));
  }
  meeting->disagrees |= call->shape != meeting->usual; // until the vote
  call->next_in_match = meeting->calls;
  meeting->calls = call;
  meeting->arrived++;
  meeting->is_settled |= call->is_finished; // until it is judged
  return RH_OK;
}

// Boyer and Moore's vote finds the majority, if there is one.
static void vote(rh_matched_call *meeting) {
  size_t lead = 0;
  for (const rh_trace_call *call = meeting->calls; call; call = call->next_in_match) {
    if (call->shape->kind == RH_TRACE_UNKNOWN)
      continue;
    if (lead == 0 || (!meeting->usual->count && rh_shapes_agree(call->shape, meeting->usual)))
      meeting->usual = call->shape;
    lead = rh_shapes_agree(call->shape, meeting->usual) ? lead + 1 : lead - 1;
  }
  meeting->disagrees = false;
  for (const rh_trace_call *call = meeting->calls; call; call = call->next_in_match)
    meeting->disagrees |= !rh_shapes_agree(call->shape, meeting->usual);
}

static void disband(rh_matched_call *meeting) {
  for (rh_trace_call *call = meeting->calls; call; call = call->next_in_match) {
    call->meeting = NULL;
    call->is_finished = true;
  }
  meeting->calls = NULL;
}

static void drop_disbanded(rh_trace *trace) {
  size_t kept = 0;
  for (size_t i = 0; i < trace->meetings.count; i++)
    if (trace->meetings.items[i]->calls)
      trace->meetings.items[kept++] = trace->meetings.items[i];
  trace->meetings.count = kept;
}

void rh_matched_calls_drop_open(rh_trace *trace) {
  for (size_t i = 0; i < trace->meetings.count; i++)
    if (rh_matched_call_is_open(trace->meetings.items[i]))
      disband(trace->meetings.items[i]);
  drop_disbanded(trace);
}

// Gloo retires a call that fails too, and a program that is told so stops there.
static bool may_have_failed(const rh_trace *trace, const rh_matched_call *meeting) {
  for (const rh_trace_call *call = meeting->calls; call; call = call->next_in_match) {
    const rh_trace_rank *rank = &trace->ranks[call->rank];
    if (call->is_finished &&
        (!rank->hides_failure || call != &rank->calls.items[rank->calls.count - 1]))
      return false;
  }
  return true;
}

// How many ranks that left a trace have not come to an incomplete meeting yet.
static uint32_t count_behind(const rh_matched_call *meeting) {
  if (rh_trace_is_transfer(meeting->calls))
    return 1;
  uint32_t low = 0;
  for (uint32_t high = meeting->group->present; low < high;) {
    const uint32_t middle = (low + high) / 2;
    if (meeting->group->by_progress[middle]->passed <= meeting->calls->number)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void judge_incomplete(const rh_trace *trace, rh_matched_call *meeting) {
  const bool has_finished = meeting->is_settled;
  bool have_all_finished = true;
  for (const rh_trace_call *call = meeting->calls; call; call = call->next_in_match)
    have_all_finished &= call->is_finished;
  const bool is_overwritten = meeting->arrived + count_behind(meeting) < meeting->expected;
  const bool needs_all = meeting->usual->kind <= RH_TRACE_INIT;
  meeting->is_settled = false;
  meeting->is_doubtful = has_finished && may_have_failed(trace, meeting);
  if (!is_overwritten && (meeting->disagrees || meeting->is_doubtful ||
                          !(needs_all ? has_finished : have_all_finished)))
    return;
  if (has_finished && needs_all)
    meeting->group->overtaken = RH_MAX_OF(meeting->group->overtaken, meeting->calls->number + 1);
  disband(meeting);
}

static void judge(const rh_trace *trace, rh_matched_call *meeting) {
  const rh_trace_call *first = meeting->calls;
  const rh_trace_group *group = meeting->group;
  const bool is_transfer = rh_trace_is_transfer(first);
  meeting->has_missing =
      is_transfer ? !trace->ranks[rh_call_peer(first)].path : group->present < group->members.count;
  meeting->expected = is_transfer ? 2U - meeting->has_missing : group->present;
  if (meeting->disagrees)
    vote(meeting);
  // What was paired from the end may be paired wrongly, which is no fault of the job's.
  if (meeting->is_settled &&
      (is_transfer ? is_start_lost(trace, first) : group->is_renumbered && trace->is_wrapped))
    meeting->disagrees = false;
  if (is_transfer && meeting->has_missing && meeting->is_settled)
    disband(meeting);
  else if (meeting->arrived < meeting->expected)
    judge_incomplete(trace, meeting);
  meeting->is_settled &= !meeting->disagrees;
}

static int compare_progress(const void *a, const void *b) {
  return RH_ORDER((*(rh_trace_member *const *)a)->passed, (*(rh_trace_member *const *)b)->passed);
}

static rh_status line_up(const rh_trace *trace, rh_trace_group *group) {
  RH_VECTOR(rh_trace_member *) present = {0};
  for (size_t i = 0; i < group->members.count; i++)
    if (trace->ranks[group->members.items[i].rank].path)
      RH_TRY(RH_PUSH(trace->arena, present, &group->members.items[i]));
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

rh_status rh_matched_calls_find(rh_trace *trace) {
  matcher m = {trace};
  for (uint32_t r = 0; trace->is_wrapped && r < trace->rank_count; r++)
    RH_TRY(count_finished_transfers(&m, &trace->ranks[r]));
  for (uint32_t r = 0; r < trace->rank_count; r++)
    for (size_t i = 0; i < trace->ranks[r].calls.count; i++) {
      trace->ranks[r].calls.items[i].rank = r;
      RH_TRY(arrive(&m, &trace->ranks[r].calls.items[i]));
    }
  for (size_t g = 0; g < trace->groups.count; g++)
    RH_TRY(line_up(trace, trace->groups.items[g]));
  for (size_t i = 0; i < trace->meetings.count; i++)
    judge(trace, trace->meetings.items[i]);
  for (size_t g = 0; g < trace->groups.count; g++)
    mark_stale(trace, trace->groups.items[g]);
  drop_disbanded(trace);
  return m.peerless
             ? rh_trace_note(trace, "%zu sends and receives are left out: their peers are unknown",
                             m.peerless)
             : RH_OK;
}

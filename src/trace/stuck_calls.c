#include "trace/stuck_calls.h"

typedef RH_VECTOR(rh_trace_call *) call_list;

typedef struct player {
  rh_trace *trace;
  rh_interpretation reading;
  bool plays_settled;
  rh_arena arena;
  call_list event_queue;
  call_list begun; // since the last stall
} player;

static bool takes_part(const player *p, const rh_trace_call *call) {
  return call->meeting && call->meeting->is_settled == p->plays_settled;
}

static uint32_t stream_of(const player *p, const rh_trace_call *call) {
  return p->reading.is_serial ? 0 : call->stream;
}

// A call comes after the last on its stream, and the last on its communicator.
static rh_status link_calls(player *p, rh_trace_rank *rank) {
  rh_map latest = {0};
  for (uint32_t i = 0; i < rank->calls.count; i++) {
    rh_trace_call *call = &rank->calls.items[i];
    if (!takes_part(p, call))
      continue;
    const rh_key queues[] = {{.low = stream_of(p, call)}, rh_key_of(call->group, 0)};
    call->launch = call->recorded_launch;
    call->has_run = call->has_retired = false;
    for (size_t q = 0; q < RH_LENGTH(queues); q++) {
      uint32_t *last;
      RH_TRY(RH_ENSURE(&latest, &p->arena, queues[q], last));
      call->previous[q] = *last;
      call->next[q] = 0;
      if (*last)
        rank->calls.items[*last - 1].next[q] = i + 1;
      *last = i + 1;
    }
    if (!call->previous[0] && !call->previous[1])
      RH_TRY(RH_PUSH(&p->arena, p->event_queue, call));
  }
  return RH_OK;
}

static bool is_clear(const rh_trace_call *calls, const rh_trace_call *call, bool to_start) {
  for (size_t q = 0; q < RH_LENGTH(call->previous); q++) {
    const rh_trace_call *before = call->previous[q] ? &calls[call->previous[q] - 1] : NULL;
    if (before && !before->has_retired &&
        !(to_start && before->has_run && before->launch == call->launch))
      return false;
  }
  return true;
}

static rh_status start(player *p, rh_trace_call *call) {
  rh_matched_call *meeting = call->meeting;
  call->has_run = true;
  if (++meeting->started < meeting->expected || meeting->disagrees ||
      (meeting->has_missing && p->reading.blames_missing && !p->plays_settled))
    return RH_PUSH(&p->arena, p->begun, call);
  meeting->is_met = true;
  for (rh_trace_call *next_in_match = meeting->calls; next_in_match;
       next_in_match = next_in_match->next_in_match)
    RH_TRY(RH_PUSH(&p->arena, p->event_queue, next_in_match));
  return RH_PUSH(&p->arena, p->begun, call);
}

static rh_status advance(player *p, rh_trace_call *call) {
  rh_trace_call *calls = p->trace->ranks[call->rank].calls.items;
  if (!call->has_run && is_clear(calls, call, true))
    RH_TRY(start(p, call));
  else if (!call->has_retired && call->meeting->is_met && is_clear(calls, call, false))
    call->has_retired = true;
  else
    return RH_OK;
  for (size_t q = 0; q < RH_LENGTH(call->next); q++)
    if (call->next[q])
      RH_TRY(RH_PUSH(&p->arena, p->event_queue, &calls[call->next[q] - 1]));
  return RH_OK;
}

// When nothing can run, each waiting launch takes in the next call, if it may have had it. Calls
// that are known to have ended must have, since they did not hang.
static rh_status widen(player *p, const rh_trace_call *call) {
  const rh_trace_rank *rank = &p->trace->ranks[call->rank];
  if (call->has_retired || !call->next[0])
    return RH_OK;
  rh_trace_call *next = &rank->calls.items[call->next[0] - 1];
  if (next->launch == call->launch || !(next->may_join || p->plays_settled))
    return RH_OK;
  for (const rh_trace_call *between = call + 1; between < next; between++)
    if (takes_part(p, between))
      return RH_OK;
  for (rh_trace_call *mate = next; mate < rank->calls.items + rank->calls.count &&
                                   mate->recorded_launch == next->recorded_launch;
       mate++)
    mate->launch = call->launch;
  return RH_PUSH(&p->arena, p->event_queue, next);
}

static rh_status play(player *p) {
  rh_trace *trace = p->trace;
  for (size_t i = 0; i < trace->meetings.count; i++)
    if (trace->meetings.items[i]->is_settled == p->plays_settled) {
      trace->meetings.items[i]->started = 0;
      trace->meetings.items[i]->is_met = false;
    }
  for (uint32_t i = 0; i < trace->rank_count; i++)
    RH_TRY(link_calls(p, &trace->ranks[i]));
  while (p->event_queue.count) {
    while (p->event_queue.count)
      RH_TRY(advance(p, p->event_queue.items[--p->event_queue.count]));
    for (size_t i = 0; i < p->begun.count; i++)
      RH_TRY(widen(p, p->begun.items[i]));
    p->begun.count = 0;
  }
  return RH_OK;
}

rh_status rh_trace_replay(rh_trace *trace, rh_interpretation reading, bool plays_settled) {
  player p = {trace, reading, plays_settled};
  const rh_status status = play(&p);
  rh_arena_free(&p.arena);
  return status;
}

const rh_trace_call *rh_rank_stuck_call(const rh_trace_rank *rank) {
  for (size_t i = 0; i < rank->calls.count; i++)
    if (rh_call_is_stuck(&rank->calls.items[i]))
      return &rank->calls.items[i];
  return NULL;
}

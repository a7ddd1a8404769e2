#include "mock/schedule/deferral.h"

#include "mock/checkers/faults.h"
#include "runtime/executor/executor.h"

bool rh_defers_launch(const rh_engine *engine, const rh_call *launch) {
  for (const rh_call *call = launch; call; call = call->sibling)
    if (rh_call_is_message(call) && !rh_defers_match(engine, call))
      return true;
  return false;
}

// A communicator runs one launch at a time, so the matches under one key are of the same launches.
static rh_key key_of_call(const rh_call *call) {
  const rh_virtual_communicator *own = call->communicator;
  if (!rh_call_is_message(call))
    return rh_key_of(own->clique, UINT64_MAX);
  const bool sends = call->signature.kind == RH_THUNK_SEND;
  return rh_key_of(sends ? &own->clique->ranks[call->peer.value] : own,
                   (uint64_t)(sends ? own->base.rank.value : call->peer.value));
}

static rh_status defer(rh_engine *engine, rh_grouped_call model, rh_enabled_action candidate) {
  rh_engine_state *state = &engine->state;
  RH_TRY(RH_TAKE(&state->turns.spare_deferred, &state->arena, candidate.deferred));
  *candidate.deferred = model;
  RH_TRY(rh_map_put(&state->turns.deferred, &state->arena, model.key, candidate.deferred));
  return RH_PUSH(&state->arena, state->turns.waiting, candidate);
}

static rh_enabled_action candidate_of(const rh_call *call, rh_turn_kind kind) {
  const rh_thunk *thunk = call->op.site.thunk;
  const bool has_peer = kind == RH_TURN_TRANSFER && rh_call_is_message(call);
  return (rh_enabled_action){.action.thunk = thunk,
                             .turn = {call->op.device, thunk->home->program->index, .kind = kind,
                                      .number = thunk->info.index,
                                      .peer = has_peer ? (uint32_t)call->peer.value : 0}};
}

static rh_match *next_match(const rh_match *match) {
  return match->end.next ? RH_CONTAINER(match->end.next, rh_match, end) : NULL;
}

rh_status rh_defer_match(rh_engine *engine, rh_match *match) {
  const rh_key key = key_of_call(match->calls[0]);
  rh_grouped_call *earlier = rh_map_get(&engine->state.turns.deferred, key);
  match->end.next = NULL;
  if (!earlier)
    return defer(engine, (rh_grouped_call){match, .last_match = match, .key = key},
                 candidate_of(match->calls[0], RH_TURN_TRANSFER));
  earlier->last_match->end.next = &match->end;
  earlier->last_match = match;
  return RH_OK;
}

rh_status rh_defer_launch(rh_engine *engine, rh_call *launch) {
  return defer(engine, (rh_grouped_call){.launch = launch, .key = rh_key_of(launch, 0)},
               candidate_of(launch, RH_TURN_LAUNCH));
}

rh_status rh_defer_fault(rh_engine *engine, const rh_fault *fault) {
  const uint32_t number = (uint32_t)(fault - engine->state.setup.job->faults.items);
  return defer(
      engine, (rh_grouped_call){.fault = fault, .key = rh_key_of(fault, 0)},
      (rh_enabled_action){.turn = {fault->device, .kind = RH_TURN_FAULT, .number = number}});
}

rh_grouped_call *rh_deferred_of_call(const rh_engine *engine, const rh_call *call) {
  const bool is_whole = call->match && call->match->arrived == call->match->size;
  return is_whole ? rh_map_get(&engine->state.turns.deferred, key_of_call(call)) : NULL;
}

rh_grouped_call *rh_deferred_of(const rh_engine *engine, const void *object) {
  return rh_map_get(&engine->state.turns.deferred, rh_key_of(object, 0));
}

rh_grouped_call *rh_deferred_before(const rh_engine *engine, const rh_grouped_call *deferred) {
  const rh_job *job = engine->state.setup.job;
  for (size_t i = 0; deferred->fault && i < job->faults.count; i++) {
    rh_grouped_call *other = rh_deferred_of(engine, &job->faults.items[i]);
    if (other && other->fault->at < deferred->fault->at)
      return other;
  }
  return NULL;
}

bool rh_deferred_is_void(const rh_engine *engine, const rh_grouped_call *deferred) {
  if (deferred->launch)
    return rh_is_lost(deferred->launch->stream->base.host->device);
  if (deferred->fault)
    return !rh_device_is_running(rh_engine_device(engine, deferred->fault->device));
  const rh_match *match = deferred->matches;
  for (uint32_t i = 0; i < match->size; i++)
    if (!match->calls[i] || rh_is_lost(match->calls[i]->communicator->base.device))
      return true;
  return false;
}

// Its transfers are timed from now.
static rh_status begin_matches(rh_engine *engine, rh_match *first) {
  for (rh_match *match = first, *next; match && !rh_engine_has_stopped(engine); match = next) {
    next = next_match(match);
    if (match->arrived < match->size)
      continue;
    for (uint32_t i = 0; i < match->size; i++)
      match->calls[i]->communicator->transfers++;
    rh_caused_time *start = &match->latest->launch->start;
    start->time = RH_MAX_OF(start->time, engine->state.now);
    RH_TRY(rh_match_begin(engine, match));
  }
  return RH_OK;
}

rh_status rh_deferred_release(rh_engine *engine, rh_grouped_call *deferred) {
  const rh_grouped_call own = *deferred;
  rh_map_remove(&engine->state.turns.deferred, own.key);
  rh_pool_give(&engine->state.turns.spare_deferred, deferred);
  if (own.fault)
    return rh_faults_strike(engine, own.fault);
  if (own.matches)
    return begin_matches(engine, own.matches);
  own.launch->start.time = RH_MAX_OF(own.launch->start.time, engine->state.now);
  return rh_launch_start_calls(engine, own.launch);
}

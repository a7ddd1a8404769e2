#include "mock/schedule/deferral.h"

#include "mock/checkers/faults.h"
#include "runtime/executor.h"

bool rh_defers_launch(const rh_world *world, const rh_call *launch) {
  for (const rh_call *call = launch; call; call = call->sibling)
    if (rh_call_is_message(call) && !rh_defers_match(world, call))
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

static rh_status defer(rh_world *world, rh_deferred model, rh_candidate candidate) {
  rh_world_state *state = &world->state;
  RH_TRY(RH_TAKE(&state->turns.spare_deferred, &state->arena, candidate.deferred));
  *candidate.deferred = model;
  RH_TRY(rh_map_put(&state->turns.deferred, &state->arena, model.key, candidate.deferred));
  return RH_PUSH(&state->arena, state->turns.waiting, candidate);
}

static rh_candidate candidate_of(const rh_call *call, rh_turn_kind kind) {
  const rh_thunk *thunk = call->op.site.thunk;
  const bool has_peer = kind == RH_TURN_TRANSFER && rh_call_is_message(call);
  return (rh_candidate){.action.thunk = thunk,
                        .turn = {call->op.device, thunk->home->program->index, .kind = kind,
                                 .number = thunk->info.index,
                                 .peer = has_peer ? (uint32_t)call->peer.value : 0}};
}

static rh_match *next_match(const rh_match *match) {
  return match->end.next ? RH_CONTAINER(match->end.next, rh_match, end) : NULL;
}

rh_status rh_defer_match(rh_world *world, rh_match *match) {
  const rh_key key = key_of_call(match->calls[0]);
  rh_deferred *earlier = rh_map_get(&world->state.turns.deferred, key);
  match->end.next = NULL;
  if (!earlier)
    return defer(world, (rh_deferred){match, .last_match = match, .key = key},
                 candidate_of(match->calls[0], RH_TURN_TRANSFER));
  earlier->last_match->end.next = &match->end;
  earlier->last_match = match;
  return RH_OK;
}

rh_status rh_defer_launch(rh_world *world, rh_call *launch) {
  return defer(world, (rh_deferred){.launch = launch, .key = rh_key_of(launch, 0)},
               candidate_of(launch, RH_TURN_LAUNCH));
}

rh_status rh_defer_fault(rh_world *world, const rh_fault *fault) {
  const uint32_t number = (uint32_t)(fault - world->state.setup.job->faults.items);
  return defer(world, (rh_deferred){.fault = fault, .key = rh_key_of(fault, 0)},
               (rh_candidate){.turn = {fault->device, .kind = RH_TURN_FAULT, .number = number}});
}

rh_deferred *rh_deferred_of_call(const rh_world *world, const rh_call *call) {
  const bool is_whole = call->match && call->match->arrived == call->match->size;
  return is_whole ? rh_map_get(&world->state.turns.deferred, key_of_call(call)) : NULL;
}

rh_deferred *rh_deferred_of(const rh_world *world, const void *object) {
  return rh_map_get(&world->state.turns.deferred, rh_key_of(object, 0));
}

rh_deferred *rh_deferred_before(const rh_world *world, const rh_deferred *deferred) {
  const rh_job *job = world->state.setup.job;
  for (size_t i = 0; deferred->fault && i < job->faults.count; i++) {
    rh_deferred *other = rh_deferred_of(world, &job->faults.items[i]);
    if (other && other->fault->at < deferred->fault->at)
      return other;
  }
  return NULL;
}

bool rh_deferred_is_void(const rh_world *world, const rh_deferred *deferred) {
  if (deferred->launch)
    return rh_is_lost(deferred->launch->stream->base.host->device);
  if (deferred->fault)
    return !rh_device_is_running(rh_world_device(world, deferred->fault->device));
  const rh_match *match = deferred->matches;
  for (uint32_t i = 0; i < match->size; i++)
    if (!match->calls[i] || rh_is_lost(match->calls[i]->communicator->base.device))
      return true;
  return false;
}

// Its transfers are timed from now.
static rh_status begin_matches(rh_world *world, rh_match *first) {
  for (rh_match *match = first, *next; match && !rh_world_has_stopped(world); match = next) {
    next = next_match(match);
    if (match->arrived < match->size)
      continue;
    for (uint32_t i = 0; i < match->size; i++)
      match->calls[i]->communicator->transfers++;
    rh_moment *start = &match->latest->launch->start;
    start->time = RH_GREATER(start->time, world->state.now);
    RH_TRY(rh_match_begin(world, match));
  }
  return RH_OK;
}

rh_status rh_deferred_release(rh_world *world, rh_deferred *deferred) {
  const rh_deferred own = *deferred;
  rh_map_remove(&world->state.turns.deferred, own.key);
  rh_pool_give(&world->state.turns.spare_deferred, deferred);
  if (own.fault)
    return rh_faults_strike(world, own.fault);
  if (own.matches)
    return begin_matches(world, own.matches);
  own.launch->start.time = RH_GREATER(own.launch->start.time, world->state.now);
  return rh_launch_start_calls(world, own.launch);
}

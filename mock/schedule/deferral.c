#include "mock/schedule/deferral.h"

// A buffered send ends without a match, so its launch is deferred instead, before it starts.
static bool may_be_buffered(const rh_scheduler *scheduler, const rh_call *call) {
  return rh_call_is_message(call) && scheduler->engine->state.assumed.values[RH_SEND_BUFFERING];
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

static rh_status defer(rh_scheduler *scheduler, rh_deferred model, rh_enabled_action enabled) {
  RH_TRY(RH_TAKE(&scheduler->spare_deferred, &scheduler->engine->state.arena, enabled.deferred));
  *enabled.deferred = model;
  RH_TRY(rh_map_put(&scheduler->deferred, &scheduler->engine->state.arena, model.key,
                    enabled.deferred));
  return RH_PUSH(&scheduler->engine->state.arena, scheduler->waiting, enabled);
}

static rh_enabled_action enabled_action_of(const rh_call *call, rh_turn_kind kind) {
  const rh_thunk *thunk = call->op.site.thunk;
  const bool has_peer = kind == RH_TURN_TRANSFER && rh_call_is_message(call);
  return (rh_enabled_action){.action.thunk = thunk,
                             .turn = {call->op.device, thunk->parent_block->program->index,
                                      .kind = kind, .number = thunk->info.index,
                                      .peer = has_peer ? (uint32_t)call->peer.value : 0}};
}

static rh_match *next_match(const rh_match *match) {
  return match->end.next ? RH_CONTAINER(match->end.next, rh_match, end) : NULL;
}

rh_status rh_defer_match(rh_observer *self, rh_match *match, bool *is_deferred) {
  rh_scheduler *scheduler = (rh_scheduler *)self;
  *is_deferred = !may_be_buffered(scheduler, match->calls[0]);
  if (!*is_deferred)
    return RH_OK;
  const rh_key key = key_of_call(match->calls[0]);
  rh_deferred *earlier = rh_map_get(&scheduler->deferred, key);
  match->end.next = NULL;
  if (!earlier)
    return defer(scheduler, (rh_deferred){match, .last_match = match, .key = key},
                 enabled_action_of(match->calls[0], RH_TURN_TRANSFER));
  earlier->last_match->end.next = &match->end;
  earlier->last_match = match;
  return RH_OK;
}

rh_status rh_defer_launch(rh_observer *self, rh_call *launch, bool *is_deferred) {
  rh_scheduler *scheduler = (rh_scheduler *)self;
  *is_deferred = may_be_buffered(scheduler, launch);
  for (const rh_call *call = launch->sibling; call; call = call->sibling)
    *is_deferred |= may_be_buffered(scheduler, call);
  if (!*is_deferred)
    return RH_OK;
  return defer(scheduler, (rh_deferred){.launch = launch, .key = rh_key_of(launch, 0)},
               enabled_action_of(launch, RH_TURN_LAUNCH));
}

rh_status rh_defer_fault(rh_scheduler *scheduler, const rh_fault *fault) {
  const uint32_t number = (uint32_t)(fault - scheduler->job->faults.items);
  return defer(
      scheduler, (rh_deferred){.fault = fault, .key = rh_key_of(fault, 0)},
      (rh_enabled_action){.turn = {fault->device, .kind = RH_TURN_FAULT, .number = number}});
}

rh_deferred *rh_deferred_of_call(const rh_scheduler *scheduler, const rh_call *call) {
  const bool is_whole = call->match && call->match->arrived == call->match->size;
  return is_whole ? rh_map_get(&scheduler->deferred, key_of_call(call)) : NULL;
}

rh_deferred *rh_deferred_of(const rh_scheduler *scheduler, const void *object) {
  return rh_map_get(&scheduler->deferred, rh_key_of(object, 0));
}

rh_deferred *rh_deferred_before(const rh_scheduler *scheduler, const rh_deferred *deferred) {
  const rh_job *job = scheduler->job;
  for (size_t i = 0; deferred->fault && i < job->faults.count; i++) {
    rh_deferred *other = rh_deferred_of(scheduler, &job->faults.items[i]);
    if (other && other->fault->at < deferred->fault->at)
      return other;
  }
  return NULL;
}

bool rh_deferred_is_obsolete(const rh_scheduler *scheduler, const rh_deferred *deferred) {
  if (deferred->launch)
    return rh_device_is_lost(deferred->launch->stream->base.host->device);
  if (deferred->fault)
    return !rh_device_is_running(rh_engine_device(scheduler->engine, deferred->fault->device));
  const rh_match *match = deferred->matches;
  for (uint32_t i = 0; i < match->size; i++)
    if (!match->calls[i] || rh_device_is_lost(match->calls[i]->communicator->base.device))
      return true;
  return false;
}

// The transfers are timed from now.
static rh_status begin_matches(rh_scheduler *scheduler, rh_match *first) {
  for (rh_match *match = first, *next; match && !rh_engine_has_stopped(scheduler->engine);
       match = next) {
    next = next_match(match);
    if (match->arrived < match->size)
      continue;
    for (uint32_t i = 0; i < match->size; i++)
      match->calls[i]->communicator->transfers++;
    rh_caused_time *start = &match->latest->launch->start;
    start->time = RH_MAX_OF(start->time, scheduler->engine->state.now);
    RH_TRY(rh_match_begin(scheduler->engine, match));
  }
  return RH_OK;
}

rh_status rh_deferred_release(rh_scheduler *scheduler, rh_deferred *deferred) {
  const rh_deferred own = *deferred;
  rh_map_remove(&scheduler->deferred, own.key);
  rh_pool_give(&scheduler->spare_deferred, deferred);
  if (own.fault)
    return rh_faults_strike(scheduler->faults, own.fault, (rh_site){0});
  if (own.matches)
    return begin_matches(scheduler, own.matches);
  own.launch->start.time = RH_MAX_OF(own.launch->start.time, scheduler->engine->state.now);
  return rh_launch_start_calls(scheduler->engine, own.launch);
}

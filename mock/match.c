#include "mock/match.h"

#include "base/units.h"
#include "mock/disagreement.h"
#include "mock/payload.h"
#include "mock/routes.h"

static rh_thunk_kind kind_to_match(const rh_signature *signature) {
  return signature->kind == RH_THUNK_RECV ? RH_THUNK_SEND : signature->kind;
}

bool rh_signatures_agree(const rh_signature *a, const rh_signature *b) {
  return kind_to_match(a) == kind_to_match(b) && a->count == b->count && a->type == b->type &&
         a->op == b->op && a->root == b->root;
}

static rh_pool *pool_of(rh_world *world, rh_virtual_clique *clique, const rh_signature *signature) {
  return kind_to_match(signature) == RH_THUNK_SEND ? &world->state.pairs : &clique->matches;
}

rh_status rh_match_end(rh_world *world, rh_task *task) {
  rh_match *match = RH_CONTAINER(task, rh_match, end);
  // A racing stream may have rewritten a ragged call's tables since the match began.
  if (match->signature.kind == RH_THUNK_RAGGED_ALL_TO_ALL)
    RH_TRY(rh_routes_check(world, match));
  if (rh_world_has_stopped(world))
    return RH_OK;
  RH_TRY(rh_payload_exchange(match, world->state.setup.budget));
  rh_step *step;
  RH_TRY(rh_call_add_step(world, match->latest, &step));
  for (uint32_t i = 0; i < match->size; i++)
    RH_TRY(rh_call_finish(world, match->calls[i], step));
  rh_pool_give(pool_of(world, match->clique, &match->signature), match);
  return RH_OK;
}

static rh_status create(rh_world *world, const rh_call *first, uint32_t size, rh_match **match) {
  rh_virtual_clique *clique = first->communicator->clique;
  *match = rh_pool_take(pool_of(world, clique, &first->signature), &world->state.arena,
                        sizeof **match + size * sizeof(rh_call *));
  RH_TRY(rh_allocated(*match));
  **match = (rh_match){.clique = clique, .signature = first->signature, .size = size};
  return RH_OK;
}

static rh_status begin_transfer(rh_world *world, rh_match *match) {
  if (match->disagrees)
    return rh_report_mismatch(world, match);
  RH_TRY(rh_routes_check(world, match));
  if (rh_world_has_stopped(world))
    return RH_OK;
  RH_TRY(rh_report_if_crossed(world, match));
  match->latest = match->calls[0];
  for (uint32_t i = 1; i < match->size; i++)
    if (match->calls[i]->launch->start.time > match->latest->launch->start.time)
      match->latest = match->calls[i];
  const rh_nanoseconds stamp = rh_world_stamp(world, match->latest->launch->start.time);
  for (uint32_t i = 0; i < match->size; i++)
    match->calls[i]->op.arrived = stamp;
  return world->model.begin_transfer(world, match);
}

// A disagreement is reported once no more ranks will come, so that the majority is known.
static rh_status seat(rh_world *world, rh_match *match, uint32_t position, rh_call *call) {
  match->calls[position] = call;
  call->match = match;
  // An abort may have withdrawn every call that came before.
  if (match->arrived == 0)
    match->signature = call->signature;
  match->disagrees |= !rh_signatures_agree(&match->signature, &call->signature);
  if (match->disagrees && !world->state.disagreement)
    world->state.disagreement = match;
  return ++match->arrived == match->size ? begin_transfer(world, match) : RH_OK;
}

static rh_status arrive_at_collective(rh_world *world, rh_call *call) {
  rh_virtual_communicator *communicator = call->communicator;
  const rh_key key = rh_key_of(communicator->clique, communicator->collective_count++);
  rh_match *match = rh_map_get(&world->state.matches, key);
  if (!match) {
    RH_TRY(create(world, call, call->op.ranks, &match));
    RH_TRY(rh_map_put(&world->state.matches, &world->state.arena, key, match));
  }
  if (match->arrived + 1 == match->size)
    rh_map_remove(&world->state.matches, key);
  return seat(world, match, (uint32_t)communicator->base.rank.value, call);
}

static uint64_t route_of(const rh_call *call) {
  const uint64_t own = (uint64_t)call->communicator->base.rank.value;
  const uint64_t peer = (uint64_t)call->peer.value;
  return call->signature.kind == RH_THUNK_SEND ? own << 32 | peer : peer << 32 | own;
}

static rh_call **inbox_of(const rh_call *call, uint64_t route) {
  return &call->communicator->clique->ranks[(uint32_t)route].inbox;
}

// The calls that wait on a route are all sends or all receives. They form a ring, held by the
// latest. A rank mostly has one such route, so that one needs no search.
static rh_call *get_latest(const rh_world *world, const rh_call *call) {
  const uint64_t route = route_of(call);
  rh_call *inbox = *inbox_of(call, route);
  if (inbox && route_of(inbox) == route)
    return inbox;
  return world->state.messages.count
             ? rh_map_get(&world->state.messages, rh_key_of(call->communicator->clique, route))
             : NULL;
}

static rh_status set_latest(rh_world *world, const rh_call *call, rh_call *latest) {
  rh_map *others = &world->state.messages;
  const uint64_t route = route_of(call);
  const rh_key key = rh_key_of(call->communicator->clique, route);
  rh_call **inbox = inbox_of(call, route);
  if (*inbox ? route_of(*inbox) == route : !others->count || !rh_map_get(others, key))
    *inbox = latest;
  else if (latest)
    return rh_map_put(others, &world->state.arena, key, latest);
  else
    rh_map_remove(others, key);
  return RH_OK;
}

static rh_status arrive_with_message(rh_world *world, rh_call *call) {
  rh_call *latest = get_latest(world, call);
  if (!latest || latest->signature.kind == call->signature.kind) {
    call->next_message = latest ? latest->next_message : call;
    if (latest)
      latest->next_message = call;
    return set_latest(world, call, call);
  }
  rh_call *earliest = latest->next_message;
  latest->next_message = earliest->next_message;
  if (earliest == latest)
    RH_TRY(set_latest(world, call, NULL));
  rh_call *send = call->signature.kind == RH_THUNK_SEND ? call : earliest;
  rh_match *match;
  RH_TRY(create(world, send, 2, &match));
  RH_TRY(seat(world, match, 0, send));
  return seat(world, match, 1, send == call ? earliest : call);
}

rh_status rh_match_arrive(rh_world *world, rh_call *call) {
  if (rh_world_has_stopped(world))
    return RH_OK;
  return rh_call_is_message(call) ? arrive_with_message(world, call)
                                  : arrive_at_collective(world, call);
}

rh_status rh_match_withdraw(rh_world *world, rh_virtual_communicator *communicator) {
  rh_call *launch = communicator->queue.first ? communicator->queue.first->launch : NULL;
  for (rh_call *call = launch && launch->op.started != RH_NEVER ? launch : NULL; call;
       call = call->sibling) {
    if (call->communicator != communicator || call->op.arrived != RH_NEVER)
      continue;
    if (rh_call_is_message(call)) {
      // All that wait on the route are this launch's, and all are being withdrawn.
      RH_TRY(set_latest(world, call, NULL));
    } else if (call->match && call->match->disagrees) {
      return rh_report_mismatch(world, call->match);
    } else if (call->match) {
      call->match->calls[communicator->base.rank.value] = NULL;
      call->match->arrived--;
    }
    RH_TRY(rh_call_abandon(world, call, RH_GREATER(world->state.now, launch->start.time)));
  }
  return RH_OK;
}

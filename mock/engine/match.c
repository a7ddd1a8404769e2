#include "mock/engine/match.h"

#include "base/units.h"
#include "mock/checkers/faults.h"
#include "mock/checkers/uninitialized.h"
#include "mock/engine/eager_send.h"
#include "mock/engine/permute_routes.h"
#include "mock/findings/mismatch_report.h"
#include "mock/payload/payload.h"
#include "mock/payload/rounding.h"
#include "mock/schedule/deferral.h"

bool rh_signatures_agree(const rh_signature *a, const rh_signature *b) {
  return rh_kind_to_match(a->kind) == rh_kind_to_match(b->kind) && a->count == b->count &&
         a->type == b->type && a->op == b->op && a->root == b->root &&
         a->method.algorithm == b->method.algorithm && a->method.protocol == b->method.protocol;
}

static rh_pool *pool_of(rh_world *world, rh_virtual_clique *clique, const rh_signature *signature) {
  return rh_kind_to_match(signature->kind) == RH_THUNK_SEND ? &world->state.pairs
                                                            : &clique->matches;
}

static void unseat(rh_match *match, uint32_t position) {
  const rh_call *call = match->calls[position];
  match->calls[position] = NULL;
  match->arrived--;
  // The match will never be whole, so any call that is still there will do.
  for (uint32_t i = match->size; match->latest == call && i-- > 0;)
    if (match->calls[i])
      match->latest = match->calls[i];
}

// The ranks that are left go back to waiting, where an abort can reach them.
static RH_COLD rh_status unseat_lost(rh_world *world, rh_match *match) {
  for (uint32_t i = 0; i < match->size; i++)
    if (!match->calls[i]->is_parcel && rh_is_lost(match->calls[i]->communicator->base.device))
      unseat(match, i);
  for (uint32_t i = 0; match->arrived < match->size && i < match->size; i++) {
    rh_call *call = match->calls[i];
    if (!call || call->is_parcel)
      continue;
    call->op.arrived = RH_NEVER;
    if (call->communicator->is_aborted)
      RH_TRY(rh_call_cut_short(world, call, world->state.now));
  }
  return RH_OK;
}

static inline rh_status break_if_lost(rh_world *world, rh_match *match, bool *is_broken) {
  const rh_status status = world->state.has_losses ? unseat_lost(world, match) : RH_OK;
  *is_broken = match->arrived < match->size;
  return status;
}

rh_status rh_match_end(rh_world *world, rh_task *task) {
  rh_match *match = RH_CONTAINER(task, rh_match, end);
  bool is_broken;
  RH_TRY(break_if_lost(world, match, &is_broken));
  if (is_broken)
    return RH_OK;
  // A racing stream may have rewritten a ragged call's tables since the match began.
  if (match->signature.kind == RH_THUNK_RAGGED_ALL_TO_ALL)
    RH_TRY(rh_routes_check(world, match));
  if (rh_world_has_stopped(world))
    return RH_OK;
  if (match->moves_holes)
    RH_TRY(rh_holes_exchange(world, match));
  if (world->state.follows_rounding)
    RH_TRY(rh_roundings_exchange(world, match));
  if (match->moves_values)
    RH_TRY(rh_payload_exchange(match));
  rh_step *step;
  RH_TRY(rh_call_add_step(world, match->latest, &step));
  const bool has_parcel = match->calls[0]->is_parcel;
  for (uint32_t i = has_parcel; i < match->size; i++)
    RH_TRY(rh_call_finish(world, match->calls[i], step));
  if (has_parcel)
    rh_parcel_release(world, match->calls[0]);
  rh_pool_give(pool_of(world, match->clique, &match->signature), match);
  return RH_OK;
}

static inline rh_status create(rh_world *world, const rh_call *first, uint32_t size,
                               rh_match **created) {
  rh_virtual_clique *clique = first->communicator->clique;
  rh_match *match = *created =
      rh_pool_reuse(pool_of(world, clique, &first->signature), &world->state.arena,
                    sizeof *match + size * sizeof(rh_call *));
  RH_TRY(rh_allocated(match));
  match->end.owner = RH_OWNED_BY_MATCH;
  match->model = NULL;
  match->clique = clique;
  match->disagrees = match->is_mixed = match->moves_values = match->moves_holes = false;
  match->is_abandoned = false;
  match->size = size;
  match->arrived = 0;
  match->duration = RH_NEVER;
  return RH_OK;
}

static inline rh_status begin_transfer(rh_world *world, rh_match *match) {
  const rh_thunk_kind kind = match->signature.kind;
  bool is_broken;
  RH_TRY(break_if_lost(world, match, &is_broken));
  if (is_broken)
    return RH_OK;
  if (rh_is_routed(kind)) {
    RH_TRY(rh_routes_check(world, match));
    if (rh_world_has_stopped(world))
      return RH_OK;
  }
  const rh_nanoseconds stamp = rh_world_stamp(world, match->latest->launch->start.time);
  bool has_label = false;
  for (uint32_t i = 0; i < match->size; i++) {
    match->calls[i]->op.arrived = stamp;
    has_label |= match->calls[i]->op.site.thunk->info.label != NULL;
  }
  if (has_label && match->is_mixed)
    RH_TRY(rh_report_if_crossed(world, match));
  return world->model.begin_transfer(world, match);
}

rh_status rh_match_begin(rh_world *world, rh_match *match) {
  return begin_transfer(world, match);
}

static inline rh_status complete(rh_world *world, rh_match *match) {
  if (match->disagrees)
    return rh_report_mismatch(world, match);
  return rh_defers_match(world, match->calls[0]) ? rh_defer_match(world, match)
                                                 : begin_transfer(world, match);
}

// A disagreement is reported once no more ranks will come, so that the majority is known.
static inline void seat(rh_world *world, rh_match *match, uint32_t position, rh_call *call) {
  match->calls[position] = call;
  match->moves_values |= call->operands->out.address != NULL;
  match->moves_holes |= call->operands->out.holes != NULL;
  match->duration = RH_GREATER(match->duration, call->duration);
  call->match = match;
  // An abort may have withdrawn every call that came before.
  if (match->arrived++ == 0) {
    match->signature = call->signature;
    match->latest = call;
    return;
  }
  match->is_mixed |= call->op.site.thunk != match->latest->op.site.thunk;
  if (call->launch->start.time > match->latest->launch->start.time)
    match->latest = call;
  if (rh_signatures_agree(&match->signature, &call->signature))
    return;
  match->disagrees = true;
  if (!world->state.disagreement)
    world->state.disagreement = match;
}

static rh_status arrive_at_collective(rh_world *world, rh_call *call) {
  rh_virtual_communicator *communicator = call->communicator;
  const rh_key key = rh_key_of(communicator->clique, communicator->collective_count++);
  rh_match *match = rh_map_get(&world->state.matches, key);
  if (!match) {
    RH_TRY(create(world, call, call->op.ranks, &match));
    memset(match->calls, 0, match->size * sizeof(rh_call *));
    RH_TRY(rh_map_put(&world->state.matches, &world->state.arena, key, match));
  }
  seat(world, match, (uint32_t)communicator->base.rank.value, call);
  if (match->arrived < match->size)
    return RH_OK;
  rh_map_remove(&world->state.matches, key);
  return complete(world, match);
}

// Where the sends or the receives that wait between two ranks are kept. They form a ring, held by
// the latest. A rank mostly has one such route towards it, so that one needs no search.
typedef struct route {
  rh_virtual_communicator *receiver;
  int32_t sender;
  rh_call *latest;
} route;

static inline route find_route(const rh_world *world, const rh_call *call) {
  rh_virtual_communicator *own = call->communicator;
  route r = {own, call->peer.value};
  if (call->signature.kind == RH_THUNK_SEND)
    r = (route){&own->clique->ranks[call->peer.value], own->base.rank.value};
  if (r.receiver->inbox && r.receiver->inbox_sender == r.sender)
    r.latest = r.receiver->inbox;
  else if (world->state.messages.count)
    r.latest = rh_map_get(&world->state.messages, rh_key_of(r.receiver, (uint64_t)r.sender));
  return r;
}

static inline rh_status set_latest(rh_world *world, route r, rh_call *latest) {
  const rh_key key = rh_key_of(r.receiver, (uint64_t)r.sender);
  if (r.receiver->inbox == r.latest) {
    r.receiver->inbox = latest;
    r.receiver->inbox_sender = r.sender;
  } else if (latest) {
    return rh_map_put(&world->state.messages, &world->state.arena, key, latest);
  } else {
    rh_map_remove(&world->state.messages, key);
  }
  return RH_OK;
}

static inline rh_status take_earliest(rh_world *world, route r, rh_call **earliest) {
  *earliest = r.latest->next_message;
  r.latest->next_message = (*earliest)->next_message;
  return *earliest == r.latest ? set_latest(world, r, NULL) : RH_OK;
}

static inline rh_status pair(rh_world *world, rh_call *send, rh_call *receive) {
  rh_match *match;
  RH_TRY(create(world, send, 2, &match));
  seat(world, match, 0, send);
  seat(world, match, 1, receive);
  return complete(world, match);
}

// Buffers the sends that wait on the call's route, in their order, while there is room.
static RH_COLD rh_status buffer_sends(rh_world *world, const rh_call *call) {
  for (bool is_taken = true; is_taken;) {
    const route r = find_route(world, call);
    if (!r.latest || r.latest->signature.kind != RH_THUNK_SEND)
      return RH_OK;
    rh_call *send = r.latest->next_message;
    RH_TRY(rh_buffering_offer(world, send, &is_taken));
    if (is_taken)
      RH_TRY(take_earliest(world, r, &send));
  }
  return RH_OK;
}

// A send that starts together with its receive is buffered, whichever of them was run first. A
// schedule that orders the two leaves no ties.
static RH_COLD rh_status buffer_if_tied(rh_world *world, rh_call **send, const rh_call *receive) {
  bool is_taken = false;
  if (!world->state.turns.orders_teardown &&
      (*send)->launch->start.time == receive->launch->start.time)
    RH_TRY(rh_buffering_offer(world, *send, &is_taken));
  if (is_taken)
    *send = rh_buffering_take(world, receive);
  return RH_OK;
}

static rh_status arrive_with_message(rh_world *world, rh_call *call) {
  const bool sends = call->signature.kind == RH_THUNK_SEND;
  const bool buffers = world->state.assumed.values[RH_SEND_BUFFERING];
  rh_call *other = buffers && !sends ? rh_buffering_take(world, call) : NULL;
  if (other) {
    RH_TRY(pair(world, other, call));
    return buffer_sends(world, call);
  }
  const route r = find_route(world, call);
  if (r.latest && r.latest->signature.kind != call->signature.kind) {
    RH_TRY(take_earliest(world, r, &other));
    rh_call *send = sends ? call : other;
    if (buffers && sends)
      RH_TRY(buffer_if_tied(world, &send, other));
    RH_TRY(pair(world, send, sends ? other : call));
  } else {
    call->next_message = r.latest ? r.latest->next_message : call;
    if (r.latest)
      r.latest->next_message = call;
    RH_TRY(set_latest(world, r, call));
  }
  return buffers ? buffer_sends(world, call) : RH_OK;
}

rh_status rh_match_arrive(rh_world *world, rh_call *call) {
  if (rh_world_has_stopped(world))
    return RH_OK;
  return rh_call_is_message(call) ? arrive_with_message(world, call)
                                  : arrive_at_collective(world, call);
}

rh_status rh_match_withdraw(rh_world *world, rh_virtual_communicator *communicator) {
  rh_call *launch = communicator->queue->first ? communicator->queue->first->launch : NULL;
  for (rh_call *call = launch && launch->op.started != RH_NEVER ? launch : NULL; call;
       call = call->sibling) {
    if (call->communicator != communicator || call->op.arrived != RH_NEVER)
      continue;
    if (rh_call_is_message(call)) {
      // All that wait on the route are this launch's, and all are being withdrawn.
      RH_TRY(set_latest(world, find_route(world, call), NULL));
      if (call->match)
        unseat(call->match, call->signature.kind == RH_THUNK_RECV);
    } else if (call->match && call->match->disagrees) {
      return rh_report_mismatch(world, call->match);
    } else if (call->match) {
      unseat(call->match, (uint32_t)communicator->base.rank.value);
    }
    RH_TRY(rh_call_cut_short(world, call, RH_GREATER(world->state.now, launch->start.time)));
  }
  return RH_OK;
}

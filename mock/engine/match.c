#include "mock/engine/match.h"

#include "mock/engine/eager_send.h"
#include "mock/engine/permute_routes.h"

bool rh_signatures_agree(const rh_signature *a, const rh_signature *b) {
  return rh_kind_to_match(a->kind) == rh_kind_to_match(b->kind) && a->count == b->count &&
         a->type == b->type && a->op == b->op && a->root == b->root &&
         a->method.algorithm == b->method.algorithm && a->method.protocol == b->method.protocol;
}

static rh_pool *pool_of(rh_engine *engine, rh_virtual_clique *clique,
                        const rh_signature *signature) {
  return rh_kind_to_match(signature->kind) == RH_THUNK_SEND ? &engine->state.pools.pairs
                                                            : &clique->matches;
}

static void remove_call(rh_match *match, uint32_t position) {
  const rh_call *call = match->calls[position];
  match->calls[position] = NULL;
  match->arrived--;
  // The match will never be complete, so any call that is still there will do.
  for (uint32_t i = match->size; match->latest == call && i-- > 0;)
    if (match->calls[i])
      match->latest = match->calls[i];
}

// The ranks that are left go back to waiting, where an abort can reach them.
static RH_COLD rh_status remove_lost_calls(rh_engine *engine, rh_match *match) {
  for (uint32_t i = 0; i < match->size; i++)
    if (!match->calls[i]->is_eager_message &&
        rh_device_is_lost(match->calls[i]->communicator->base.device))
      remove_call(match, i);
  for (uint32_t i = 0; match->arrived < match->size && i < match->size; i++) {
    rh_call *call = match->calls[i];
    if (!call || call->is_eager_message)
      continue;
    call->op.arrived = RH_NEVER;
    if (call->communicator->is_aborted)
      RH_TRY(rh_call_cut_short(engine, call, engine->state.now));
  }
  return RH_OK;
}

static inline rh_status break_if_lost(rh_engine *engine, rh_match *match, bool *is_broken) {
  const rh_status status =
      engine->state.lost_devices.count ? remove_lost_calls(engine, match) : RH_OK;
  *is_broken = match->arrived < match->size;
  return status;
}

rh_status rh_match_end(rh_engine *engine, rh_task *task) {
  rh_match *match = RH_CONTAINER(task, rh_match, end);
  bool is_broken;
  RH_TRY(break_if_lost(engine, match, &is_broken));
  if (is_broken)
    return RH_OK;
  // A racing stream may have rewritten a ragged call's tables since the match began.
  if (match->signature.kind == RH_THUNK_RAGGED_ALL_TO_ALL)
    RH_TRY(rh_permute_routes_check(engine, match));
  if (rh_engine_has_stopped(engine))
    return RH_OK;
  if (match->has_operands)
    RH_NOTIFY(engine, transfer_ended, match);
  rh_path_node *node;
  RH_TRY(rh_call_add_path_node(engine, match->latest, &node));
  const bool has_eager_message = match->calls[0]->is_eager_message;
  for (uint32_t i = has_eager_message; i < match->size; i++)
    RH_TRY(rh_call_finish(engine, match->calls[i], node));
  if (has_eager_message)
    RH_TRY(rh_eager_message_release(engine, match->calls[0]));
  rh_pool_give(pool_of(engine, match->clique, &match->signature), match);
  return RH_OK;
}

static inline rh_status create(rh_engine *engine, const rh_call *first, uint32_t size,
                               rh_match **created) {
  rh_virtual_clique *clique = first->communicator->clique;
  rh_match *match = *created =
      rh_pool_reuse(pool_of(engine, clique, &first->signature), &engine->state.arena,
                    sizeof *match + size * sizeof(rh_call *));
  RH_TRY(rh_allocated(match));
  match->end.owner = RH_OWNED_BY_MATCH;
  match->model = NULL;
  match->clique = clique;
  match->disagrees = match->is_mixed = match->has_operands = false;
  match->is_abandoned = false;
  match->size = size;
  match->arrived = 0;
  match->duration = RH_NEVER;
  return RH_OK;
}

static inline rh_status begin_transfer(rh_engine *engine, rh_match *match) {
  const rh_thunk_kind kind = match->signature.kind;
  bool is_broken;
  RH_TRY(break_if_lost(engine, match, &is_broken));
  if (is_broken)
    return RH_OK;
  if (rh_is_routed(kind)) {
    RH_TRY(rh_permute_routes_check(engine, match));
    if (rh_engine_has_stopped(engine))
      return RH_OK;
  }
  const rh_nanoseconds stamp = rh_engine_stamp(engine, match->latest->launch->start.time);
  bool has_label = false;
  for (uint32_t i = 0; i < match->size; i++) {
    match->calls[i]->op.arrived = stamp;
    has_label |= match->calls[i]->op.site.thunk->info.label != NULL;
  }
  if (has_label && match->is_mixed)
    RH_NOTIFY(engine, labels_met, match);
  RH_INVARIANT(3, match->arrived == match->size && !match->disagrees);
  rh_engine_note_start(engine, match->latest->launch->start.time);
  return engine->model.begin_transfer(engine, match);
}

rh_status rh_match_begin(rh_engine *engine, rh_match *match) {
  return begin_transfer(engine, match);
}

static RH_COLD rh_status report_mismatch(rh_engine *engine, const rh_match *match) {
  RH_NOTIFY(engine, calls_differ, match);
  return RH_OK;
}

static RH_COLD rh_status begin_unless_deferred(rh_engine *engine, rh_match *match) {
  bool is_deferred = false;
  RH_NOTIFY(engine, match_ready, match, &is_deferred);
  return is_deferred ? RH_OK : rh_match_begin(engine, match);
}

static inline rh_status complete(rh_engine *engine, rh_match *match) {
  if (match->disagrees)
    return report_mismatch(engine, match);
  return engine->state.defers_work ? begin_unless_deferred(engine, match)
                                   : begin_transfer(engine, match);
}

// A disagreement is reported once no more ranks will come, so that the majority is known.
static inline void add_call(rh_engine *engine, rh_match *match, uint32_t position, rh_call *call) {
  match->calls[position] = call;
  match->has_operands |= call->operands != &rh_no_operands;
  match->duration = RH_MAX_OF(match->duration, call->duration);
  call->match = match;
  // An abort may have withdrawn every call that came before.
  if (match->arrived++ == 0) {
    match->signature = call->signature;
    match->latest = call;
    return;
  }
  match->is_mixed |= call->op.site.thunk != match->latest->op.site.thunk;
  // Of calls that start together, a collective's lowest rank counts as the latest, and a send.
  const rh_nanoseconds lead = call->launch->start.time - match->latest->launch->start.time;
  if (lead > 0 ||
      (lead == 0 && call->signature.kind != RH_THUNK_RECV &&
       call->communicator->base.rank.value < match->latest->communicator->base.rank.value))
    match->latest = call;
  if (rh_signatures_agree(&match->signature, &call->signature))
    return;
  match->disagrees = true;
  if (!engine->state.disagreement)
    engine->state.disagreement = match;
}

static rh_status arrive_at_collective(rh_engine *engine, rh_call *call) {
  rh_virtual_communicator *communicator = call->communicator;
  const rh_key key = rh_key_of(communicator->clique, communicator->collective_count++);
  rh_match *match = rh_map_get(&engine->state.matches, key);
  if (!match) {
    RH_TRY(create(engine, call, communicator->clique->size, &match));
    memset(match->calls, 0, match->size * sizeof(rh_call *));
    RH_TRY(rh_map_put(&engine->state.matches, &engine->state.arena, key, match));
  }
  RH_INVARIANT(3, !match->calls[rh_position_in_clique(communicator)]);
  add_call(engine, match, rh_position_in_clique(communicator), call);
  if (match->arrived < match->size)
    return RH_OK;
  rh_map_remove(&engine->state.matches, key);
  return complete(engine, match);
}

// The sends or the receives that wait between two ranks. They form a ring, which is held by its
// latest call. Most ranks have one route towards them, and that one needs no lookup.
typedef struct route {
  rh_virtual_communicator *receiver;
  int32_t sender;
  rh_call *latest;
} route;

static inline route find_route(const rh_engine *engine, const rh_call *call) {
  const rh_route way = rh_route_of(call->communicator, call->signature.kind, call->peer);
  route r = {way.receiver, way.sender};
  if (r.receiver->inbox && r.receiver->inbox_sender == r.sender)
    r.latest = r.receiver->inbox;
  else if (engine->state.messages.count)
    r.latest = rh_map_get(&engine->state.messages, rh_key_of(r.receiver, (uint64_t)r.sender));
  return r;
}

static inline rh_status set_latest(rh_engine *engine, route r, rh_call *latest) {
  const rh_key key = rh_key_of(r.receiver, (uint64_t)r.sender);
  if (r.receiver->inbox == r.latest) {
    r.receiver->inbox = latest;
    r.receiver->inbox_sender = r.sender;
  } else if (latest) {
    return rh_map_put(&engine->state.messages, &engine->state.arena, key, latest);
  } else {
    rh_map_remove(&engine->state.messages, key);
  }
  return RH_OK;
}

static inline rh_status take_earliest(rh_engine *engine, route r, rh_call **earliest) {
  *earliest = r.latest->next_message;
  r.latest->next_message = (*earliest)->next_message;
  return *earliest == r.latest ? set_latest(engine, r, NULL) : RH_OK;
}

static inline rh_status pair(rh_engine *engine, rh_call *send, rh_call *receive) {
  rh_match *match;
  RH_TRY(create(engine, send, 2, &match));
  add_call(engine, match, 0, send);
  add_call(engine, match, 1, receive);
  return complete(engine, match);
}

// Buffers the sends that wait on the call's route, in their order, while there is room.
static RH_COLD rh_status buffer_sends(rh_engine *engine, const rh_call *call) {
  for (bool is_taken = true; is_taken;) {
    const route r = find_route(engine, call);
    if (!r.latest || r.latest->signature.kind != RH_THUNK_SEND)
      return RH_OK;
    rh_call *send = r.latest->next_message;
    RH_TRY(rh_eager_send_offer(engine, send, &is_taken));
    if (is_taken)
      RH_TRY(take_earliest(engine, r, &send));
  }
  return RH_OK;
}

// A send that starts together with its receive is buffered, whichever of them was run first. A
// schedule that orders the two leaves no ties.
static RH_COLD rh_status buffer_if_tied(rh_engine *engine, rh_call **send, const rh_call *receive) {
  bool is_taken = false;
  if (!engine->state.defers_work && (*send)->launch->start.time == receive->launch->start.time)
    RH_TRY(rh_eager_send_offer(engine, *send, &is_taken));
  if (is_taken)
    *send = rh_eager_send_take(engine, receive);
  return RH_OK;
}

static rh_status arrive_with_message(rh_engine *engine, rh_call *call) {
  const bool sends = call->signature.kind == RH_THUNK_SEND;
  const bool buffers = engine->state.assumed.values[RH_SEND_BUFFERING];
  rh_call *other = buffers && !sends ? rh_eager_send_take(engine, call) : NULL;
  if (other) {
    RH_TRY(pair(engine, other, call));
    return buffer_sends(engine, call);
  }
  const route r = find_route(engine, call);
  if (r.latest && r.latest->signature.kind != call->signature.kind) {
    RH_TRY(take_earliest(engine, r, &other));
    rh_call *send = sends ? call : other;
    if (buffers && sends)
      RH_TRY(buffer_if_tied(engine, &send, other));
    RH_TRY(pair(engine, send, sends ? other : call));
  } else {
    call->next_message = r.latest ? r.latest->next_message : call;
    if (r.latest)
      r.latest->next_message = call;
    RH_TRY(set_latest(engine, r, call));
  }
  return buffers ? buffer_sends(engine, call) : RH_OK;
}

rh_status rh_match_arrive(rh_engine *engine, rh_call *call) {
  if (rh_engine_has_stopped(engine))
    return RH_OK;
  return rh_call_is_message(call) ? arrive_with_message(engine, call)
                                  : arrive_at_collective(engine, call);
}

rh_status rh_match_withdraw(rh_engine *engine, rh_virtual_communicator *communicator) {
  rh_call *launch = communicator->queue->first ? communicator->queue->first->launch : NULL;
  for (rh_call *call = launch && launch->op.started != RH_NEVER ? launch : NULL; call;
       call = call->sibling) {
    if (call->communicator != communicator || call->op.arrived != RH_NEVER)
      continue;
    if (rh_call_is_message(call)) {
      // All that wait on the route are this launch's, and all are being withdrawn.
      RH_TRY(set_latest(engine, find_route(engine, call), NULL));
      if (call->match)
        remove_call(call->match, call->signature.kind == RH_THUNK_RECV);
    } else if (call->match && call->match->disagrees) {
      return report_mismatch(engine, call->match);
    } else if (call->match) {
      remove_call(call->match, (uint32_t)communicator->base.rank.value);
    }
    RH_TRY(rh_call_cut_short(engine, call, RH_MAX_OF(engine->state.now, launch->start.time)));
  }
  return RH_OK;
}

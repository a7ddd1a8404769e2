#include "sim/compiled/price.h"

#include "sim/model/link_load.h"

typedef struct stand_in {
  rh_call call;
  rh_virtual_stream stream;
} stand_in;

// The model reads a match, so this makes one with all that it looks at.
static rh_status make_match(rh_compiled_job *compiled, rh_arena *arena, const rh_device_id *ids,
                            uint32_t size, const rh_compiled_terms *terms, rh_match **made) {
  stand_in *ranks;
  RH_TRY(RH_NEW(arena, ranks, size));
  rh_match *match = *made = rh_arena_allocate(arena, 1, sizeof *match + size * sizeof(rh_call *));
  RH_TRY(rh_allocated(match));
  *match = (rh_match){.signature = terms->signature, .size = size, .duration = terms->duration};
  for (uint32_t i = 0; i < size; i++) {
    ranks[i].stream.model = rh_engine_device(compiled->engine, ids[i])->model;
    ranks[i].call.stream = &ranks[i].stream;
    ranks[i].call.op.bytes = terms->bytes;
    match->calls[i] = &ranks[i].call;
  }
  return RH_OK;
}

static rh_status add_price(rh_compiled_job *compiled, rh_key key, const rh_match *match,
                           const rh_price **price) {
  rh_flow *flow;
  rh_transfer_cost cost;
  rh_price *made;
  RH_TRY(rh_link_load_of(compiled->engine, match, &flow, &cost));
  RH_TRY(rh_price_of_flow(&rh_simulation_of(compiled->engine)->network, &compiled->arena, flow,
                          cost.wire_time, cost.latency, &made));
  made->method = cost.method;
  made->memory_share = rh_transfer_memory_share(compiled->engine->model.machine, match, &cost);
  made->margins = cost.margins;
  *price = made;
  return rh_map_put(&compiled->known.prices, &compiled->arena, key, made);
}

// Of a folded match, the model looks only at the first call.
static rh_status add_class_price(rh_compiled_job *compiled, rh_key key,
                                 const rh_fold_member *member, const rh_thunk *thunk, rh_rank peer,
                                 const rh_compiled_terms *terms, const rh_price **price) {
  rh_arena scratch = {0};
  rh_virtual_communicator communicator = {.member = member};
  rh_match *match;
  rh_status status = make_match(compiled, &scratch, &member->device, 1, terms, &match);
  if (!rh_failed(status)) {
    rh_call *call = match->calls[0];
    call->signature = terms->signature;
    call->communicator = &communicator;
    call->op.site.thunk = thunk;
    call->peer = peer;
    status = add_price(compiled, key, match, price);
  }
  rh_arena_free(&scratch);
  return status;
}

rh_status rh_price_message(rh_compiled_job *compiled, rh_compiled_route *route,
                           const rh_compiled_terms *terms) {
  const rh_key key = rh_key_of(route, (uintptr_t)terms);
  if (route->terms == terms)
    return RH_OK;
  route->terms = terms;
  if ((route->price = rh_map_get(&compiled->known.prices, key)))
    return RH_OK;
  if (route->sender)
    return add_class_price(compiled, key, route->sender, route->send->thunk,
                           (rh_rank){rh_device_list_find(route->sender->key.devices, route->to)},
                           terms, &route->price);
  rh_arena scratch = {0};
  rh_match *match;
  rh_status status =
      make_match(compiled, &scratch, (rh_device_id[]){route->from, route->to}, 2, terms, &match);
  if (!rh_failed(status))
    status = add_price(compiled, key, match, &route->price);
  rh_arena_free(&scratch);
  return status;
}

static rh_status add_collective(rh_compiled_job *compiled, rh_arena *scratch, rh_key key,
                                const rh_device_list *devices, const rh_compiled_terms *terms,
                                const rh_compiled_call *calls, const rh_price **price) {
  rh_virtual_clique clique = {.key.devices = devices};
  rh_match *match;
  RH_TRY(make_match(compiled, scratch, devices->ids, devices->count, terms, &match));
  match->clique = &clique;
  for (const rh_compiled_call *call = calls; call; call = call->next) {
    const rh_compiled_port *port = &call->port;
    if (port->target.value < 0)
      continue;
    rh_call *target = match->calls[port->target.value];
    if (target->source)
      return RH_DECLINE("a rank is the target of two");
    target->source = match->calls[port->rank.value];
  }
  return add_price(compiled, key, match, price);
}

static rh_status price_class(rh_compiled_job *compiled, const rh_compiled_clique *clique,
                             const rh_compiled_terms *terms, const rh_compiled_call *calls,
                             const rh_price **price) {
  const uint32_t *exchange_of = compiled->fold->exchange_of;
  const rh_fold_member *member = clique->folded->members.items[0];
  const rh_compiled_work *first = calls->work;
  for (const rh_compiled_call *call = calls->next; call; call = call->next) {
    if (rh_is_routed(terms->signature.kind) &&
        exchange_of[call->work->thunk_index] != exchange_of[first->thunk_index])
      return RH_DECLINE("a fold cannot follow permutes of different thunks");
    if (call->stream->host->device->id.value == member->device.value)
      first = call->work;
  }
  rh_key key = rh_key_of(clique, (uintptr_t)terms);
  key.high += rh_mix(exchange_of[first->thunk_index]);
  return (*price = rh_map_get(&compiled->known.prices, key))
             ? RH_OK
             : add_class_price(compiled, key, member, first->thunk, (rh_rank){0}, terms, price);
}

rh_status rh_price_collective(rh_compiled_job *compiled, const rh_compiled_clique *clique,
                              const rh_compiled_terms *terms, const rh_compiled_call *calls,
                              const rh_price **price) {
  if (clique->folded)
    return price_class(compiled, clique, terms, calls, price);
  rh_key key = rh_key_of(clique, (uintptr_t)terms);
  // A sum does not depend on the order in which the ranks came.
  for (const rh_compiled_call *call = rh_is_routed(terms->signature.kind) ? calls : NULL; call;
       call = call->next) {
    const rh_compiled_port *port = &call->port;
    const uint64_t hash =
        rh_mix((uint64_t)(port->rank.value + 1) << 32 | (uint32_t)port->target.value);
    key = (rh_key){key.high + hash, key.low + rh_mix(hash)};
  }
  if ((*price = rh_map_get(&compiled->known.prices, key)))
    return RH_OK;
  rh_arena scratch = {.budget = compiled->arena.budget};
  const rh_status status =
      add_collective(compiled, &scratch, key, clique->devices, terms, calls, price);
  rh_arena_free(&scratch);
  return status;
}

#include "mock/engine/connections.h"

#include "mock/engine/host_thread.h"
#include "runtime/thunks/classes.h"

// The connection from one rank to another.
typedef struct rh_pair_connection {
  rh_virtual_host *hosts[2]; // the first to receive, and the first to send
} pair_connection;

// The parts of a call that decide its connections.
typedef struct request {
  rh_virtual_host *host;
  rh_virtual_communicator *communicator;
  rh_thunk_kind kind;
  rh_algorithm algorithm;
  rh_rank peer;
  const rh_site *site;
} request;

static rh_status add_pending(const request *r, rh_pending_connect pending) {
  if (r->host->callbacks->must_connect)
    RH_TRY(r->host->callbacks->must_connect(r->host));
  pending.communicator = r->communicator;
  pending.site = *r->site;
  return RH_PUSH(&r->host->engine->state.arena, r->host->connects, pending);
}

static rh_rank position_of_peer(const request *r) {
  return (rh_rank){(int32_t)rh_position_of_peer(r->communicator, r->kind, r->peer)};
}

static rh_status connect_pair(const request *r) {
  rh_engine_state *state = &r->host->engine->state;
  rh_virtual_communicator *own = r->communicator;
  const bool sends = r->kind == RH_THUNK_SEND;
  own->latest_peers[sends] = r->peer.value + 1;
  if (r->peer.value == own->base.rank.value || !state->assumed.values[RH_FIRST_USE_BLOCKS_HOST])
    return RH_OK;
  const rh_route route = rh_route_of(own, r->kind, r->peer);
  pair_connection *pair;
  RH_TRY(RH_ENSURE(&state->connections.pairs, &state->arena,
                   rh_key_of(route.receiver, (uint64_t)route.sender), pair));
  if (pair->hosts[sends])
    return RH_OK;
  pair->hosts[sends] = r->host;
  if (pair->hosts[!sends]) {
    rh_host_recheck(pair->hosts[!sends], RH_WAIT_CONNECTION);
    return RH_OK;
  }
  // An all-to-all has connected every pair, and a permute perhaps this one.
  const bool is_connected = own->has_permuted || own->algorithms & 1U << RH_DIRECT;
  return is_connected ? RH_OK
                      : add_pending(r, (rh_pending_connect){RH_CONNECT_PAIR, .pair = pair,
                                                            .peer = position_of_peer(r)});
}

// Whether earlier messages may have connected the pairs that an all-to-all or a permute needs.
static bool has_pairs(const rh_virtual_communicator *own) {
  return own->has_permuted || own->latest_peers[0] || own->latest_peers[1];
}

// Where NCCL is left to choose, a call blocks only if none of the algorithms that it might take can
// have been connected. That follows from the calls so far, so ranks that agree count alike.
static rh_status connect_collective(const request *r) {
  const rh_assumptions *assumed = &r->host->engine->state.assumed;
  rh_virtual_communicator *own = r->communicator;
  const uint32_t choices = r->algorithm ? 1U << r->algorithm : rh_algorithms_for(r->kind);
  const uint32_t algorithms = choices ? choices : 1U << RH_DIRECT;
  const bool is_new = !(own->algorithms & algorithms);
  own->algorithms |= (uint8_t)algorithms;
  if (!is_new || !assumed->values[choices ? RH_RUNTIME_CONNECT : RH_FIRST_USE_BLOCKS_HOST])
    return RH_OK;
  const uint32_t round = own->connect_rounds++;
  assert(round < RH_LENGTH(own->clique->ranks_connecting));
  if (++own->clique->ranks_connecting[round] == own->clique->size) {
    rh_connections_wake(own->clique);
    return RH_OK;
  }
  return !choices && has_pairs(own)
             ? RH_OK
             : add_pending(r, (rh_pending_connect){RH_CONNECT_COLLECTIVE, .round = round});
}

// A rank does not know who sends to it, so only the sender waits, for its target's first permute.
static rh_status connect_permute(const request *r) {
  rh_virtual_communicator *own = r->communicator;
  const bool is_first = !has_pairs(own) && !(own->algorithms & 1U << RH_DIRECT);
  own->has_permuted = true;
  if (own->permute_sender)
    rh_host_recheck(own->permute_sender, RH_WAIT_CONNECTION);
  own->permute_sender = NULL;
  if (!is_first || r->peer.value < 0 ||
      !r->host->engine->state.assumed.values[RH_FIRST_USE_BLOCKS_HOST])
    return RH_OK;
  // With two senders the permute is an error, which is found when they have all come.
  rh_virtual_communicator *target = &own->clique->ranks[position_of_peer(r).value];
  if (target->has_permuted || target->permute_sender)
    return RH_OK;
  target->permute_sender = r->host;
  return add_pending(r, (rh_pending_connect){RH_CONNECT_PERMUTE, .peer = position_of_peer(r)});
}

static rh_status connect(const request *r) {
  if (r->kind == RH_THUNK_PERMUTE)
    return connect_permute(r);
  return rh_is_message(r->kind) ? connect_pair(r) : connect_collective(r);
}

rh_status rh_connect_launch(const rh_call *launch) {
  rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  for (const rh_call *call = launch; call; call = call->sibling)
    if (call->may_connect)
      RH_TRY(connect(&(request){host, call->communicator, call->signature.kind,
                                call->signature.method.algorithm, call->peer, &call->op.site}));
  return RH_OK;
}

rh_status rh_connect_captured(rh_virtual_host *host, rh_communicator *communicator,
                              const rh_operation *operation) {
  // A caller's own collectives may run on virtual GPUs too.
  if (communicator->collectives != &host->engine->collectives ||
      !host->engine->state.connections.are_lazy || rh_is_dropped(operation))
    return RH_OK;
  return connect(&(request){host, (rh_virtual_communicator *)communicator, operation->kind,
                            operation->method.algorithm, operation->peer, &operation->site});
}

// A rank that has aborted or was killed has closed its sockets, so the others' calls return.
static bool is_over(const rh_engine *engine, const rh_pending_connect *pending) {
  const rh_virtual_clique *clique = pending->communicator->clique;
  if (clique->has_aborted_rank || rh_engine_find_killed(engine, clique->key.devices))
    return true;
  if (pending->kind == RH_CONNECT_PERMUTE)
    return clique->ranks[pending->peer.value].has_permuted;
  return pending->kind == RH_CONNECT_PAIR
             ? pending->pair->hosts[0] && pending->pair->hosts[1]
             : clique->ranks_connecting[pending->round] == clique->size;
}

const rh_pending_connect *rh_connection_awaited(const rh_virtual_host *host) {
  return host->connects.count ? &host->connects.items[host->connects.count - 1] : NULL;
}

bool rh_connections_block(rh_virtual_host *host, bool is_in_group) {
  rh_engine_state *state = &host->engine->state;
  if (host->is_connecting && state->event_queue.latest > host->connecting_since)
    state->connections.latest_delay = state->event_queue.latest;
  while (host->connects.count && is_over(host->engine, rh_connection_awaited(host)))
    host->connects.count--;
  // A dry run comes to the calls of a group one by one, but they connect together.
  host->is_connecting = host->connects.count && !is_in_group;
  host->connecting_since = RH_MAX_OF(state->event_queue.latest, host->clock.time);
  return host->is_connecting;
}

void rh_connections_wake(const rh_virtual_clique *clique) {
  for (uint32_t rank = 0; rank < clique->size; rank++) {
    const rh_virtual_device *device = (const rh_virtual_device *)clique->ranks[rank].base.device;
    for (size_t i = 0; device && i < device->hosts.count; i++)
      rh_host_recheck(device->hosts.items[i], RH_WAIT_CONNECTION);
  }
}

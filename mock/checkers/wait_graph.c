#include "mock/checkers/wait_graph.h"

#include "mock/engine/barrier.h"
#include "mock/engine/comm_init.h"
#include "mock/engine/connections.h"
#include "mock/engine/fence.h"
#include "mock/engine/match.h"

// A node that is being given its needs.
typedef struct waiter {
  rh_wait_graph *graph;
  rh_wait_node *node;
} waiter;

// Adds a node like `model` under `key`, unless there is one.
static rh_status find_node(rh_wait_graph *graph, rh_key key, rh_wait_node model,
                           rh_wait_node **node, bool *is_new) {
  const uint32_t count = graph->by_object.count;
  RH_TRY(RH_ENSURE(&graph->by_object, &graph->arena, key, *node));
  *is_new = graph->by_object.count > count;
  if (!*is_new)
    return RH_OK;
  **node = model;
  return RH_PUSH(&graph->arena, graph->nodes, *node);
}

// Adds an edge to the node under `key`. If that node is new, `inner` receives it, so that the
// caller can give it edges of its own; otherwise `inner` has no node.
static rh_status need(waiter w, rh_key key, rh_wait_node model, waiter *inner) {
  rh_wait_node *needed;
  bool is_new;
  RH_TRY(find_node(w.graph, key, model, &needed, &is_new));
  if (inner)
    *inner = (waiter){w.graph, is_new ? needed : NULL};
  if (!w.node)
    return RH_OK;
  RH_TRY(RH_PUSH(&w.graph->arena, w.node->needs, needed));
  return RH_PUSH(&w.graph->arena, needed->needed_by, w.node);
}

static rh_status need_all(waiter w, const void *object, uint64_t detail, waiter *inner) {
  return need(w, rh_key_of(object, detail + 1), (rh_wait_node){.kind = RH_NODE_ALL}, inner);
}

static rh_status need_stream(waiter w, const rh_virtual_stream *stream) {
  const rh_virtual_host *host = rh_virtual_host_of(&stream->base);
  return need(w, rh_key_of(stream, 0),
              (rh_wait_node){RH_NODE_STREAM, host->base.device->id, host, .stream = stream}, NULL);
}

static rh_status need_host(waiter w, const rh_virtual_host *host) {
  return need(w, rh_key_of(host, 0),
              (rh_wait_node){RH_NODE_HOST, host->base.device->id, .host = host}, NULL);
}

static rh_status need_absent_device(waiter w, rh_device_id device, rh_absence absence) {
  return need(w, (rh_key){absence, (uint64_t)device.value},
              (rh_wait_node){RH_NODE_ABSENT_DEVICE, device, .absence = absence}, NULL);
}

static rh_status need_lost(waiter w, const rh_device *device) {
  const bool was_killed = ((const rh_virtual_device *)device)->health == RH_DEVICE_KILLED;
  return need_absent_device(w, device->id, was_killed ? RH_ABSENT_KILLED : RH_ABSENT_FROZEN);
}

static rh_status need_any(waiter w, waiter *inner) {
  return need(w, rh_key_of(NULL, (uint64_t)1 << 32 | w.graph->nodes.count),
              (rh_wait_node){.kind = RH_NODE_ANY}, inner);
}

static bool needs_stream(const rh_wait_node *node, const rh_virtual_stream *stream) {
  for (size_t i = 0; node && i < node->needs.count; i++)
    if (node->needs.items[i]->stream == stream)
      return true;
  return false;
}

// Whatever a throttled or connecting host still enqueues on a clique goes behind the work on its
// stream. So releasing the host helps only if a stream on which it uses the clique can move.
static rh_status need_launch(waiter any, const rh_virtual_host *host, const rh_clique_key *key) {
  size_t cursor = 0;
  for (const rh_virtual_stream *stream;
       (stream = host->callbacks->next_stream_for(host, key, &cursor));) {
    if (!stream->queue.first)
      return need_host(any, host);
    if (!needs_stream(any.node, stream))
      RH_TRY(need_stream(any, stream));
  }
  return RH_OK;
}

// A device has yet to arrive at a clique, which takes a host of it that still issues work.
static rh_status need_arrival(waiter w, const rh_awaited *awaited, bool on_stream) {
  const rh_virtual_device *device = rh_engine_device(w.graph->engine, awaited->device);
  rh_absence absence = RH_ABSENT_NOT_RUN;
  waiter any;
  if (device && rh_device_is_lost(&device->base))
    return need_lost(w, &device->base);
  RH_TRY(need_any(w, &any));
  for (size_t i = 0; device && i < device->hosts.count; i++) {
    const rh_virtual_host *host = device->hosts.items[i];
    const rh_wait_kind wait = host->blocked_on.kind;
    if (host->callbacks->may_arrive && !host->callbacks->may_arrive(host, awaited))
      continue;
    if (host->is_finished || host->stage == RH_HOST_ISSUED_ALL)
      absence = host->is_finished && absence != RH_ABSENT_ISSUED_ALL ? RH_ABSENT_FINISHED
                                                                     : RH_ABSENT_ISSUED_ALL;
    else if (on_stream && host->callbacks->next_stream_for && host->stage == RH_HOST_ISSUING &&
             (wait == RH_WAIT_NOTHING || wait == RH_WAIT_CONNECTION))
      RH_TRY(need_launch(any, host, awaited->key));
    else
      RH_TRY(need_host(any, host));
  }
  return any.node && any.node->needs.count ? RH_OK
                                           : need_absent_device(any, awaited->device, absence);
}

static rh_status need_rank(waiter w, const rh_clique_key *key, const rh_folded_group *folded,
                           uint32_t position, bool on_stream) {
  const rh_fold_member *member = folded ? folded->members.items[position] : NULL;
  return need_arrival(w,
                      &(rh_awaited){member ? member->device : key->devices->ids[position],
                                    .key = member ? &member->key : key},
                      on_stream);
}

// A rank has yet to start a call. Whatever is first on its communicator has to end before that.
static rh_status need_call(waiter w, const rh_virtual_clique *clique, uint32_t rank) {
  const rh_virtual_communicator *peer = &clique->ranks[rank];
  if (rh_device_is_lost(peer->base.device))
    return need_lost(w, peer->base.device);
  if (peer->is_aborted)
    return need_absent_device(w, peer->base.device->id, RH_ABSENT_ABORTED);
  if (peer->queue->first)
    return need_stream(w, peer->queue->first->launch->stream);
  return need_rank(w, &clique->key, clique->folded, rank, true);
}

static rh_status expand_started(waiter w, const rh_call *call) {
  if (call->signature.kind == RH_THUNK_WAIT)
    return call->awaited->is_passed ? RH_OK : need_stream(w, call->awaited->stream);
  if (!call->communicator || call->op.started == RH_NEVER || call->op.arrived != RH_NEVER ||
      call->communicator->is_aborted)
    return RH_OK; // it needs only time
  if (rh_call_is_message(call))
    return need_call(w, call->communicator->clique,
                     rh_position_of_peer(call->communicator, call->signature.kind, call->peer));
  waiter all;
  RH_TRY(need_all(w, call->match, 0, &all));
  for (uint32_t rank = 0; all.node && rank < call->match->size; rank++)
    if (!call->match->calls[rank])
      RH_TRY(need_call(all, call->match->clique, rank));
  return RH_OK;
}

static rh_status expand_queued(waiter w, const rh_call *call) {
  const rh_queue *const queues[] = {call->is_on_stream ? &call->stream->queue : NULL,
                                    call->is_on_communicator ? call->communicator->queue : NULL};
  for (size_t i = 0; i < RH_LENGTH(queues); i++)
    if (queues[i] && queues[i]->first->launch != call->launch)
      RH_TRY(need_stream(w, queues[i]->first->launch->stream));
  return RH_OK;
}

static rh_status expand_stream(waiter w) {
  const rh_call *launch = w.node->stream->queue.first->launch;
  for (const rh_call *call = launch; call; call = call->sibling)
    if (!call->is_finished)
      RH_TRY(launch->queues_blocking ? expand_queued(w, call) : expand_started(w, call));
  return RH_OK;
}

static rh_status expand_comm_init(waiter w, const rh_comm_init *init) {
  const rh_virtual_clique *clique = init->round ? init->parent : init->clique;
  waiter all;
  RH_TRY(need_all(w, clique, init->round, &all));
  for (uint32_t rank = 0; all.node && rank < clique->size; rank++)
    if (init->round ? clique->ranks[rank].split_count < init->round
                    : !clique->ranks[rank].base.device)
      RH_TRY(need_rank(all, &clique->key, clique->folded, rank, false));
  return RH_OK;
}

static rh_status expand_barrier(waiter w, const rh_barrier_round *round) {
  waiter all;
  RH_TRY(need_all(w, round, 0, &all));
  for (uint32_t rank = 0; all.node && rank < round->size; rank++)
    if (!round->hosts[rank])
      RH_TRY(need_rank(all, &round->key, round->folded, rank, false));
  return RH_OK;
}

static rh_status need_awaited(void *state, const rh_awaited *awaited) {
  const waiter *w = state;
  const rh_virtual_host *host = awaited->host;
  if (!host)
    return need_arrival(*w, awaited, false);
  if (rh_device_is_lost(host->base.device))
    return need_lost(*w, host->base.device);
  return host->is_finished ? need_absent_device(*w, awaited->device, RH_ABSENT_KEPT_LOCK)
                           : need_host(*w, host);
}

static rh_status expand_full_queue(waiter w) {
  const rh_virtual_device *device = (const rh_virtual_device *)w.node->host->base.device;
  waiter any;
  RH_TRY(need_any(w, &any));
  for (size_t h = 0; h < device->hosts.count; h++) {
    const rh_virtual_host *host = device->hosts.items[h];
    for (size_t s = 0; s < host->streams.count; s++)
      if (host->streams.items[s]->queue.first)
        RH_TRY(need_stream(any, host->streams.items[s]));
  }
  return RH_OK;
}

static rh_status expand_connection(waiter w, const rh_pending_connect *pending) {
  const rh_virtual_clique *clique = pending->communicator->clique;
  if (pending->kind != RH_CONNECT_COLLECTIVE)
    return need_rank(w, &clique->key, clique->folded, (uint32_t)pending->peer.value, false);
  waiter all;
  RH_TRY(need_all(w, clique->ranks_connecting, pending->round, &all));
  for (uint32_t rank = 0; all.node && rank < clique->size; rank++)
    if (clique->ranks[rank].connect_rounds <= pending->round)
      RH_TRY(need_rank(all, &clique->key, clique->folded, rank, false));
  return RH_OK;
}

static rh_status expand_host(waiter w) {
  const rh_virtual_host *host = w.node->host;
  const rh_comm_init *init = rh_comm_init_awaited(w.graph->engine, host->blocked_on.object);
  if (init)
    return expand_comm_init(w, init);
  if (host->blocked_on.kind == RH_WAIT_LAUNCH_QUEUE)
    return expand_full_queue(w);
  if (host->blocked_on.kind == RH_WAIT_CONNECTION && rh_connection_awaited(host))
    return expand_connection(w, rh_connection_awaited(host));
  if (host->blocked_on.kind == RH_WAIT_BARRIER)
    return host->barrier ? expand_barrier(w, host->barrier) : RH_OK;
  for (size_t i = 0; i < host->fences.count; i++)
    if (!host->fences.items[i]->is_passed)
      RH_TRY(need_stream(w, host->fences.items[i]->stream));
  if (host->blocked_on.kind == RH_WAIT_NOTHING || host->fences.count ||
      !host->callbacks->visit_awaited)
    return RH_OK;
  waiter all;
  RH_TRY(need_all(w, host->blocked_on.object, 0, &all));
  return all.node ? host->callbacks->visit_awaited(host, need_awaited, &all) : RH_OK;
}

// Spreads `may_move` from the hosts that are not blocked. An OR node may move if any node that it
// needs may, and every other node only if all may.
static rh_status find_movable(rh_wait_graph *graph) {
  RH_VECTOR(rh_wait_node *) moving = {0};
  bool may_abort = false;
  for (size_t i = 0; i < graph->nodes.count; i++) {
    rh_wait_node *node = graph->nodes.items[i];
    node->unmet = node->kind == RH_NODE_ANY ? 1 : node->needs.count;
    node->may_move = graph->is_running ? node->kind != RH_NODE_ABSENT_DEVICE && !node->needs.count
                                       : node->kind == RH_NODE_HOST &&
                                             node->host->blocked_on.kind == RH_WAIT_NOTHING;
    may_abort |= node->kind == RH_NODE_HOST && node->host->may_abort;
    if (node->may_move)
      RH_TRY(RH_PUSH(&graph->arena, moving, node));
  }
  for (size_t next = 0; next < moving.count; next++) {
    const rh_wait_node *node = moving.items[next];
    for (size_t i = 0; i < node->needed_by.count; i++) {
      rh_wait_node *waiting = node->needed_by.items[i];
      if (waiting->may_move || --waiting->unmet)
        continue;
      waiting->may_move = true;
      RH_TRY(RH_PUSH(&graph->arena, moving, waiting));
    }
  }
  // An abort undoes waits, so no proof holds while one may still come.
  graph->is_deadlocked = moving.count == 0 || (moving.count < graph->nodes.count && !may_abort);
  return RH_OK;
}

rh_status rh_wait_graph_build(const rh_engine *engine, rh_wait_graph *graph) {
  const waiter nobody = {graph, NULL};
  graph->engine = engine;
  for (size_t h = 0; h < engine->state.hosts.count; h++) {
    rh_virtual_host *host = engine->state.hosts.items[h];
    if (host->callbacks->refresh)
      host->callbacks->refresh(host);
    for (size_t s = 0; s < host->streams.count && !rh_device_is_lost(host->base.device); s++)
      if (host->streams.items[s]->queue.first)
        RH_TRY(need_stream(nobody, host->streams.items[s]));
    if (!host->is_finished)
      RH_TRY(need_host(nobody, host));
  }
  for (size_t i = 0, actors = graph->nodes.count; i < actors; i++) {
    const waiter w = {graph, graph->nodes.items[i]};
    RH_TRY(w.node->kind == RH_NODE_HOST ? expand_host(w) : expand_stream(w));
  }
  return find_movable(graph);
}

// Builds the set as a stubborn set: an enabled action brings in its "conflicts", which could change
// its effect, and anything that is blocked brings in its "needs", a necessary enabling set of which
// one must be taken first. Each `add_` function returns false if it gives up.
#include "mock/schedule/persistent_set.h"

#include "mock/engine/fence.h"
#include "mock/schedule/conflicts.h"
#include "mock/schedule/deferral.h"
#include "mock/schedule/teardown.h"

// Launches that wait for one another are followed this far, which the stack can take.
enum {
  DEEPEST = 1000
};

typedef struct walk {
  const rh_scheduler *scheduler;
  uint64_t visit;
  size_t size;
  size_t most;
  uint32_t depth;
} walk;

static bool add_host(walk *w, const rh_executor *executor);
static bool add_deferred(walk *w, rh_deferred *deferred);
static bool add_needs_of_end(walk *w, const rh_call *launch);

static bool is_first_visit(const walk *w, uint64_t *mark) {
  const bool is_first = *mark != w->visit;
  *mark = w->visit;
  return is_first;
}

static const rh_virtual_device *device_of(const rh_call *call) {
  return (const rh_virtual_device *)call->stream->base.host->device;
}

// Adds what could lose the device, or with `counts_aborts` also abort its calls.
static bool add_teardown_of(walk *w, const rh_virtual_device *device, bool counts_aborts) {
  const rh_job *job = w->scheduler->job;
  for (size_t i = 0; rh_faults_of(w->scheduler->faults, device->base.id) && i < job->faults.count;
       i++) {
    rh_deferred *fault = rh_deferred_of(w->scheduler, &job->faults.items[i]);
    if (fault && fault->fault->device.value == device->base.id.value && !add_deferred(w, fault))
      return false;
  }
  for (size_t i = 0; i < device->hosts.count; i++) {
    const rh_executor *executor = device->hosts.items[i]->base.executor;
    if ((rh_may_meet_fault(executor) || (counts_aborts && rh_may_abort(executor))) &&
        !add_host(w, executor))
      return false;
  }
  return true;
}

// Adds the needs of the rank's next call.
static bool add_needs_of_arrival(walk *w, const rh_virtual_communicator *rank) {
  const rh_virtual_device *device = (const rh_virtual_device *)rank->base.device;
  if (rank->is_aborted || rh_device_is_lost(&device->base))
    return true;
  if (rank->queue->first)
    return add_needs_of_end(w, rank->queue->first->launch);
  for (size_t i = 0; i < device->hosts.count; i++) {
    const rh_executor *executor = device->hosts.items[i]->base.executor;
    if (executor->phase <= RH_PHASE_EXECUTE && !add_host(w, executor))
      return false;
  }
  return true;
}

// Adds the needs of a started call's meeting a further rank, or of its transfer's beginning.
static bool add_needs_of_call(walk *w, const rh_call *call) {
  rh_deferred *deferred = rh_deferred_of_call(w->scheduler, call);
  const rh_virtual_communicator *ranks = call->communicator->clique->ranks;
  if (deferred)
    return add_deferred(w, deferred);
  if (rh_call_is_message(call))
    return add_needs_of_arrival(w, &ranks[call->peer.value]);
  rh_match *match = call->match;
  bool is_abandoned = true;
  for (uint32_t i = 0; !match->is_abandoned && i < match->size; i++) {
    if (match->calls[i])
      continue;
    is_abandoned &= ranks[i].is_aborted || rh_device_is_lost(ranks[i].base.device);
    if (!add_needs_of_arrival(w, &ranks[i]))
      return false;
  }
  match->is_abandoned = is_abandoned;
  return true;
}

// The launch that has to end before this one can start or end, or NULL.
static const rh_call *launch_ahead_of(const rh_call *launch) {
  if (!launch->queues_blocking)
    return launch->signature.kind == RH_THUNK_WAIT ? launch->awaited->stream->queue.first->launch
                                                   : NULL;
  for (const rh_call *call = launch;; call = call->sibling) {
    if (call->is_on_stream && call->stream->queue.first->launch != launch)
      return call->stream->queue.first->launch;
    if (call->is_on_communicator && call->communicator->queue->first->launch != launch)
      return call->communicator->queue->first->launch;
  }
}

static const rh_call *earliest_launch_for(const rh_call *launch) {
  for (const rh_call *ahead; (ahead = launch_ahead_of(launch));)
    launch = ahead;
  return launch;
}

// A launch ends only when all its calls have, so any one of them will do. One that is in the set
// already keeps the set small.
static const rh_call *find_call_in_set(const walk *w, const rh_call *launch) {
  for (const rh_call *call = launch; launch->op.started != RH_NEVER && call; call = call->sibling) {
    const rh_deferred *deferred =
        call->is_finished ? NULL : rh_deferred_of_call(w->scheduler, call);
    if (deferred && deferred->visit == w->visit)
      return call;
  }
  return NULL;
}

// Adds the needs of the call `only`, or of each call of the launch if that is NULL.
static bool add_needs_of_launch(walk *w, const rh_call *launch, const rh_call *only) {
  rh_deferred *start = rh_deferred_of(w->scheduler, launch);
  if (start)
    return add_deferred(w, start);
  bool is_closed = ++w->depth < DEEPEST;
  for (const rh_call *call = launch; is_closed && call; call = call->sibling)
    if (!call->is_finished && (!only || call == only))
      is_closed = add_needs_of_call(w, call);
  is_closed = is_closed && add_teardown_of(w, device_of(launch), true);
  w->depth--;
  return is_closed;
}

static bool add_needs_of_end(walk *w, const rh_call *launch) {
  launch = earliest_launch_for(launch);
  if (!is_first_visit(w, &launch->stream->mark))
    return true;
  const rh_call *call = find_call_in_set(w, launch);
  return add_needs_of_launch(w, launch, call ? call : rh_stream_current_call(launch->stream));
}

// Adds the needs of any progress on the queue.
static bool add_needs_of_progress(walk *w, const rh_queue *queue) {
  const rh_call *launch = queue->first ? queue->first->launch : NULL;
  if (!launch)
    return true;
  return launch_ahead_of(launch) ? add_needs_of_end(w, launch)
                                 : add_needs_of_launch(w, launch, NULL);
}

static bool add_needs_of_communicator(walk *w, const rh_communicator *communicator) {
  return !communicator ||
         add_needs_of_progress(w, ((const rh_virtual_communicator *)communicator)->queue);
}

// Adds the work that the loss would cut off, and the health checks that would notice a kill.
static bool add_conflicts_of_loss(walk *w, const rh_fault *fault) {
  const rh_engine_state *state = &w->scheduler->engine->state;
  const rh_virtual_device *device = rh_engine_device(w->scheduler->engine, fault->device);
  for (size_t h = 0; h < device->hosts.count; h++) {
    const rh_virtual_host *host = device->hosts.items[h];
    if (!add_host(w, host->base.executor))
      return false;
    for (size_t s = 0; s < host->streams.count; s++)
      if (!add_needs_of_progress(w, &host->streams.items[s]->queue))
        return false;
  }
  for (size_t h = 0; fault->kind == RH_FAULT_KILL && h < state->hosts.count; h++) {
    const rh_executor *executor = state->hosts.items[h]->base.executor;
    if (rh_may_check_health(executor) && !add_host(w, executor))
      return false;
  }
  return add_teardown_of(w, device, false);
}

// Whoever gets a clique's lock aborts the clique if a member was killed or has aborted.
static bool add_conflicts_of_health_check(walk *w, const rh_clique *clique) {
  const rh_job *job = w->scheduler->job;
  for (size_t i = 0; i < job->faults.count; i++) {
    const rh_fault *fault = &job->faults.items[i];
    if (fault->kind == RH_FAULT_KILL &&
        rh_device_list_find(clique->key.devices, fault->device) >= 0 &&
        !add_teardown_of(w, rh_engine_device(w->scheduler->engine, fault->device), false))
      return false;
  }
  const bool drops = rh_engine_find_killed(w->scheduler->engine, clique->key.devices);
  for (uint32_t i = 0; drops && i < clique->key.local_count; i++)
    if (!add_needs_of_communicator(w, clique->communicators[i]))
      return false;
  return true;
}

static bool add_conflicts_in_teardown(walk *w, const rh_virtual_host *host) {
  const rh_executor *executor = host->base.executor;
  const rh_host_action *action = &rh_scheduled(host)->action;
  if (action->kind == RH_ACTION_LOSS)
    return add_conflicts_of_loss(w, action->fault);
  if (rh_passes_clique_lock(executor, action) || rh_races_with_split(executor, action))
    return false;
  if (rh_checks_health(action) && !add_conflicts_of_health_check(w, action->clique))
    return false;
  if (rh_is_abort(action) &&
      !add_needs_of_communicator(
          w,
          rh_local_rank_communicator(executor->cliques.bindings[action->thunk->slot].local_rank)))
    return false;
  return add_teardown_of(w, (const rh_virtual_device *)host->base.device, false);
}

// The host waits for all its fences, so any one of them will do.
static bool add_needs_of_sync(walk *w, const rh_virtual_host *host) {
  const rh_call *chosen = NULL;
  for (size_t i = 0; i < host->fences.count; i++) {
    const rh_fence *fence = host->fences.items[i];
    const rh_call *launch =
        fence->is_passed ? NULL : earliest_launch_for(fence->stream->queue.first->launch);
    if (launch && (!chosen || find_call_in_set(w, launch)))
      chosen = launch;
  }
  return chosen && add_needs_of_end(w, chosen);
}

// Adds the needs of the host's next action, and its conflicts.
static bool add_host(walk *w, const rh_executor *executor) {
  const rh_virtual_host *host = (const rh_virtual_host *)executor->host;
  const rh_host_action *action = &rh_scheduled(host)->action;
  const bool orders_teardown = w->scheduler->orders_teardown;
  if (host->is_finished || !is_first_visit(w, &rh_scheduled(host)->visit))
    return true;
  if (executor->wait.kind == RH_WAIT_PROGRAM)
    return add_host(w, executor->wait.object);
  if (executor->wait.kind != RH_WAIT_TURN)
    return orders_teardown &&
           (executor->wait.kind == RH_WAIT_FOR_EVER || add_needs_of_sync(w, host));
  if (++w->size > w->most || rh_finds_queue_full(executor, action))
    return false;
  const rh_executor *blocker = rh_blocker_of(executor, action);
  if (blocker)
    return add_host(w, blocker);
  size_t cursor = 0;
  for (const rh_virtual_host *conflict;
       rh_may_conflict(executor, action) &&
       (conflict = rh_next_conflicting_host(host, action, &cursor));)
    if (!add_host(w, conflict->base.executor))
      return false;
  return !orders_teardown || add_conflicts_in_teardown(w, host);
}

static bool add_deferred(walk *w, rh_deferred *deferred) {
  if (!is_first_visit(w, &deferred->visit))
    return true;
  if (++w->size > w->most)
    return false;
  rh_deferred *earlier = rh_deferred_before(w->scheduler, deferred);
  if (deferred->fault)
    return earlier ? add_deferred(w, earlier) : add_conflicts_of_loss(w, deferred->fault);
  for (uint32_t i = 0; deferred->matches && i < deferred->matches->size; i++)
    if (!add_teardown_of(w, device_of(deferred->matches->calls[i]), true))
      return false;
  for (const rh_call *call = deferred->launch; call; call = call->sibling) {
    const rh_virtual_communicator *peer = rh_call_is_message(call)
                                              ? &call->communicator->clique->ranks[call->peer.value]
                                              : call->communicator;
    if (!add_teardown_of(w, device_of(call), true) ||
        !add_teardown_of(w, (const rh_virtual_device *)peer->base.device, true))
      return false;
  }
  return true;
}

size_t rh_persistent_set_mark(rh_scheduler *scheduler, const rh_enabled_action *initial,
                              size_t most) {
  walk w = {scheduler, scheduler->latest_set = ++scheduler->visits, .most = most};
  const bool is_closed =
      initial->deferred ? add_deferred(&w, initial->deferred) : add_host(&w, initial->executor);
  return is_closed ? w.size : SIZE_MAX;
}

bool rh_persistent_set_has(const rh_scheduler *scheduler, const rh_enabled_action *enabled) {
  const uint64_t visit =
      enabled->deferred ? enabled->deferred->visit
                        : rh_scheduled((const rh_virtual_host *)enabled->executor->host)->visit;
  return visit == scheduler->latest_set;
}

// What the backend does between an executor's thunks. It blocks the host for a lost device, a full
// launch queue, a connection or a schedule, and it shows the host's locks and reads to the
// checkers.
#include "mock/backend.h"
#include "mock/engine/connections.h"
#include "mock/schedule/teardown.h"

static rh_virtual_host *host_of(const rh_executor *executor) {
  return (rh_virtual_host *)executor->host;
}

static rh_status block(rh_virtual_host *host, rh_wait_kind kind) {
  rh_executor_host_block(host, kind);
  return RH_OK;
}

// These actions matter only to a schedule that orders teardown.
static bool is_for_teardown(const rh_host_action *action) {
  return action->kind == RH_ACTION_ACQUIRE || action->kind == RH_ACTION_FINISH;
}

static bool has_waited_for_clique(const rh_host_action *action) {
  return action->stage > 0 && (rh_communicates(action->thunk->info.kind) ||
                               action->thunk->info.kind == RH_THUNK_ACQUIRE);
}

static rh_status meet_fault(rh_virtual_run *run, rh_executor *executor,
                            const rh_host_action *action, const rh_fault *fault) {
  if (run->scheduler.orders_teardown)
    RH_TRY(rh_scheduler_ask(host_of(executor), &(rh_host_action){RH_ACTION_LOSS, .fault = fault}));
  if (rh_is_parked(executor))
    return RH_OK;
  RH_TRY(rh_faults_strike(&run->faults, fault, rh_executor_site(executor, action->thunk)));
  return block(host_of(executor), RH_WAIT_FOR_EVER);
}

static rh_status before(rh_executor *executor, const rh_host_action *action) {
  rh_virtual_host *host = host_of(executor);
  rh_virtual_run *run = rh_virtual_run_of(host->base.device);
  rh_scheduled_host *scheduled = rh_scheduled(host);
  const bool asks_always = rh_executor_host_of(host)->asks_always;
  const bool orders_teardown = scheduled && run->scheduler.orders_teardown;
  if (is_for_teardown(action) && !orders_teardown)
    return RH_OK;
  if (!is_for_teardown(action) && host->connects.count &&
      rh_connections_block(host, executor->group_depth > 0))
    return block(host, RH_WAIT_CONNECTION);
  executor->is_gated = asks_always || host->connects.count;
  if (!asks_always || (action->kind == RH_ACTION_END && !orders_teardown))
    return RH_OK;
  // The last rank to join a clique has its communicator at once. So must one that waited, or the
  // order of joining would decide whether another program's abort finds it.
  if (orders_teardown && has_waited_for_clique(action))
    RH_TRY(rh_cliques_collect(executor, action->thunk->slot));
  if (orders_teardown && rh_scheduler_await_time(host, action))
    return block(host, RH_WAIT_TURN);
  // Under such a schedule, only a host's sleeps say how late it is.
  if (rh_faults_have_stopped(&run->faults, host,
                             orders_teardown ? scheduled->slept : host->clock.time))
    return block(host, RH_WAIT_FOR_EVER);
  const rh_fault *fault = rh_faults_find_named(&run->faults, host, action->thunk);
  if (fault)
    return meet_fault(run, executor, action, fault);
  if (rh_finds_queue_full(executor, action))
    return block(host, RH_WAIT_LAUNCH_QUEUE);
  // A persistent set grows from the communicator that the abort would end.
  if (orders_teardown && rh_is_abort(action))
    RH_TRY(rh_cliques_bind_rank(executor, action->thunk->slot));
  if (!scheduled)
    return RH_OK;
  RH_TRY(rh_scheduler_ask(host, action));
  scheduled->was_launch = !rh_is_parked(executor) && rh_is_launch(executor, action);
  return RH_OK;
}

static rh_race_detector *races_of(const rh_executor *executor) {
  return &rh_virtual_run_of(executor->host->device)->races;
}

static void give(rh_executor *executor, const void *lock) {
  rh_status *failure = &host_of(executor)->engine->state.failure;
  if (!rh_failed(*failure))
    *failure = rh_race_detector_release(races_of(executor), host_of(executor), lock);
}

static void take(rh_executor *executor, const void *lock) {
  rh_status *failure = &host_of(executor)->engine->state.failure;
  if (!rh_failed(*failure))
    *failure = rh_race_detector_acquire(races_of(executor), host_of(executor), lock);
}

static void find_undefined(rh_device *device, rh_region *region, rh_undefined_origin *origin) {
  rh_uninitialized_find(&rh_virtual_run_of(device)->uninitialized, device, region, origin);
}

static rh_status read_predicate(rh_executor *executor, const rh_thunk *thunk,
                                const rh_region *region, bool *is_defined) {
  rh_device *device = executor->host->device;
  const rh_memory_access read = {NULL, rh_executor_site(executor, thunk), region->offset,
                                 region->offset + 1};
  rh_hazard hazard = {RH_HAZARD_UNDEFINED_READ, device->id, thunk->in->buffer->name, read, read};
  rh_region first = {.count = 1, .offset = region->offset, .use = region->use};
  find_undefined(device, &first, &hazard.origin);
  *is_defined = first.count == 0;
  if (!*is_defined)
    RH_TRY(rh_hazards_add(&rh_virtual_run_of(device)->hazards, &hazard));
  return rh_race_detector_read(races_of(executor), host_of(executor), read.site, region);
}

static rh_status connect(rh_executor *executor, rh_communicator *communicator,
                         const rh_operation *operation) {
  return rh_connect_captured(host_of(executor), communicator, operation);
}

static bool does_abort_wait(const rh_executor *executor) {
  return host_of(executor)->engine->state.assumed.values[RH_ABORT_WAITS_FOR_DEVICE];
}

static bool warm_up(rh_backend *backend) {
  rh_virtual_backend *own = (rh_virtual_backend *)backend;
  own->starts_connected = own->needs_warm_run;
  return own->starts_connected;
}

// A caller's own collectives move values where the rounding is not followed.
static rh_status find_rounding(rh_device *device, rh_region *region, rh_rounding *rounding) {
  const rh_virtual_device *own = (const rh_virtual_device *)device;
  *rounding = RH_NO_ROUNDING;
  for (size_t i = 0; i < own->hosts.count; i++)
    if (own->hosts.items[i]->base.executor->options.collectives !=
        &own->hosts.items[i]->engine->collectives)
      return RH_OK;
  return rh_roundings_find(&rh_virtual_run_of(device)->payload.rounding, device, region, rounding);
}

const rh_host_observer rh_virtual_host_observer = {before,          give,           take,
                                                   read_predicate,  find_undefined, connect,
                                                   does_abort_wait, warm_up,        find_rounding};

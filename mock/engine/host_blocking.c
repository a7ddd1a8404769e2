#include "mock/engine/host_blocking.h"

#include "mock/checkers/faults.h"
#include "mock/checkers/uninitialized.h"
#include "mock/checkers/vector_clock.h"
#include "mock/engine/teardown.h"
#include "mock/findings/race_report.h"
#include "mock/payload/rounding.h"
#include "mock/schedule/scheduler.h"
#include "runtime/executor/executor.h"
#include "runtime/job/graph.h"
#include "runtime/thunks/classes.h"

rh_status rh_gate_ensure(rh_virtual_host *host) {
  if (!host->gate)
    RH_TRY(RH_NEW(&host->engine->state.arena, host->gate, 1));
  host->base.executor->is_gated = true;
  return RH_OK;
}

rh_status rh_gates_begin(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  const bool takes_turns = rh_scheduler_is_active(engine);
  const bool is_for_all = takes_turns || state->assumed.values[RH_LAUNCH_QUEUE] != RH_UNLIMITED;
  state->turns.may_fill_queue =
      takes_turns &&
      rh_job_may_fill_queue(state->setup.job, state->assumed.values[RH_LAUNCH_QUEUE]);
  state->turns.may_abort_beside_split =
      state->turns.orders_teardown && rh_may_abort_beside_split(state->setup.job);
  for (size_t i = 0; i < state->hosts.count; i++) {
    rh_virtual_host *host = state->hosts.items[i];
    if (host->is_finished ||
        !(is_for_all || ((rh_virtual_device *)host->base.device)->has_pending_fault))
      continue;
    RH_TRY(rh_gate_ensure(host));
    host->gate->is_permanent = true;
    if (takes_turns)
      RH_TRY(rh_scheduler_join(host));
  }
  return RH_OK;
}

void rh_gate_nudge(rh_virtual_host *host, rh_wait_kind kind) {
  if (host->gate && host->base.executor->wait.kind == kind)
    rh_wake_all(&host->gate->waiters);
}

bool rh_is_launch(const rh_executor *executor, const rh_host_action *action) {
  if (!action->thunk || action->thunk->home->graph)
    return false;
  switch (action->thunk->info.kind) {
  case RH_THUNK_GRAPH:
    return action->stage == RH_GRAPH_LAUNCH;
  case RH_THUNK_GROUP:
    return action->stage > 0 && executor->group_depth == 1 && executor->is_group_begun;
  case RH_THUNK_ASYNC_START:
    return action->stage == 0;
  case RH_THUNK_WHILE:
  case RH_THUNK_CONDITIONAL:
  case RH_THUNK_RECORD:
    return false;
  default:
    return action->thunk->class->place == RH_ON_STREAM &&
           !(executor->group_depth && rh_communicates(action->thunk->info.kind));
  }
}

bool rh_finds_queue_full(const rh_executor *executor, const rh_host_action *action) {
  const rh_virtual_device *device = (const rh_virtual_device *)executor->host->device;
  return device->queue_entries >=
             rh_engine_of(executor->host)->state.assumed.values[RH_LAUNCH_QUEUE] &&
         rh_is_launch(executor, action);
}

static rh_status hold(rh_virtual_host *host, rh_wait_kind kind) {
  rh_park(host->base.executor, &host->gate->waiters, (rh_wait){kind, NULL, host->gate});
  return RH_OK;
}

// Only a schedule that orders teardown has a use for these.
static bool is_for_teardown(const rh_host_action *action) {
  return action->kind == RH_ACTION_ACQUIRE || action->kind == RH_ACTION_FINISH;
}

static bool has_waited_for_clique(const rh_host_action *action) {
  return action->stage > 0 && (rh_communicates(action->thunk->info.kind) ||
                               action->thunk->info.kind == RH_THUNK_ACQUIRE);
}

static rh_status meet_fault(rh_virtual_host *host, const rh_host_action *action,
                            const rh_fault *fault) {
  if (host->engine->state.turns.orders_teardown)
    RH_TRY(rh_scheduler_ask(host, &(rh_host_action){RH_ACTION_LOSS, .fault = fault}));
  if (rh_is_parked(host->base.executor))
    return RH_OK;
  RH_TRY(rh_faults_strike_before(host, fault, action->thunk));
  return hold(host, RH_WAIT_FOR_EVER);
}

static rh_status before(rh_executor *executor, const rh_host_action *action) {
  rh_virtual_host *host = (rh_virtual_host *)executor->host;
  const bool orders_teardown = host->engine->state.turns.orders_teardown;
  if (is_for_teardown(action) && !orders_teardown)
    return RH_OK;
  if (!is_for_teardown(action) && host->gate->connects.count && rh_connections_block(host))
    return hold(host, RH_WAIT_CONNECTION);
  executor->is_gated = host->gate->is_permanent || host->gate->connects.count;
  if (!host->gate->is_permanent || (action->kind == RH_ACTION_END && !orders_teardown))
    return RH_OK;
  // The last rank to join a clique has its communicator at once. So must one that waited, or the
  // order of joining would decide whether another program's abort finds it.
  if (orders_teardown && has_waited_for_clique(action))
    RH_TRY(rh_cliques_collect(executor, action->thunk->slot));
  if (orders_teardown && rh_scheduler_await_time(host, action))
    return hold(host, RH_WAIT_TURN);
  if (rh_faults_have_stopped(host))
    return hold(host, RH_WAIT_FOR_EVER);
  const rh_fault *fault = rh_faults_find_named(host, action->thunk);
  if (fault)
    return meet_fault(host, action, fault);
  if (rh_finds_queue_full(executor, action))
    return hold(host, RH_WAIT_LAUNCH_QUEUE);
  // A set of candidates is looked for from the communicator that the abort would end.
  if (orders_teardown && rh_is_abort(action))
    RH_TRY(rh_cliques_bind_rank(executor, action->thunk->slot));
  if (host->gate->process)
    RH_TRY(rh_scheduler_ask(host, action));
  host->gate->was_launch = !rh_is_parked(executor) && rh_is_launch(executor, action);
  return RH_OK;
}

static bool does_abort_wait(const rh_executor *executor) {
  return rh_engine_of(executor->host)->state.assumed.values[RH_ABORT_WAITS_FOR_DEVICE];
}

static rh_status look(rh_executor *executor, const rh_thunk *thunk, const rh_region *region,
                      bool *is_defined) {
  rh_virtual_host *host = (rh_virtual_host *)executor->host;
  rh_region first = {.count = 1, .offset = region->offset, .use = region->use};
  rh_short_string why;
  rh_uninitialized_find(host->base.device, &first, &why);
  *is_defined = first.count == 0;
  if (!*is_defined)
    RH_TRY(rh_report_undefined(host, thunk, region, why.text));
  return rh_races_check_look(host, thunk, region);
}

const rh_host_observer rh_virtual_watcher = {before,
                                             rh_vector_clocks_give,
                                             rh_vector_clocks_take,
                                             look,
                                             rh_uninitialized_find,
                                             rh_connect_captured,
                                             does_abort_wait,
                                             rh_connections_warm_up,
                                             rh_roundings_find};

#include "mock/gate.h"

#include "mock/faults.h"
#include "mock/hazard_report.h"
#include "mock/holes.h"
#include "mock/ordering.h"
#include "mock/rounding.h"
#include "mock/turns.h"
#include "runtime/executor.h"
#include "runtime/graph.h"

rh_status rh_gate_ensure(rh_virtual_host *host) {
  if (!host->gate)
    RH_TRY(RH_NEW(&host->world->state.arena, host->gate, 1));
  host->base.executor->is_gated = true;
  return RH_OK;
}

rh_status rh_gates_begin(rh_world *world) {
  rh_world_state *state = &world->state;
  const bool takes_turns = rh_turns_are_taken(world);
  const bool is_for_all = takes_turns || state->assumed.values[RH_LAUNCH_QUEUE] != RH_UNLIMITED;
  state->turns.may_fill_queue =
      takes_turns &&
      rh_job_may_fill_queue(state->setup.job, state->assumed.values[RH_LAUNCH_QUEUE]);
  for (size_t i = 0; i < state->hosts.count; i++) {
    rh_virtual_host *host = state->hosts.items[i];
    if (host->is_finished || !(is_for_all || ((rh_virtual_device *)host->base.device)->is_doomed))
      continue;
    RH_TRY(rh_gate_ensure(host));
    host->gate->is_permanent = true;
    if (takes_turns)
      RH_TRY(rh_turns_join(host));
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
             rh_world_of(executor->host)->state.assumed.values[RH_LAUNCH_QUEUE] &&
         rh_is_launch(executor, action);
}

static rh_status hold(rh_virtual_host *host, rh_wait_kind kind) {
  rh_park(host->base.executor, &host->gate->waiters, (rh_wait){kind, NULL, host->gate});
  return RH_OK;
}

static rh_status before(rh_executor *executor, const rh_host_action *action) {
  rh_virtual_host *host = (rh_virtual_host *)executor->host;
  if (host->gate->connects.count && rh_connections_block(host))
    return hold(host, RH_WAIT_CONNECTION);
  executor->is_gated = host->gate->is_permanent || host->gate->connects.count;
  if (!host->gate->is_permanent || action->kind == RH_ACTION_END)
    return RH_OK;
  bool stops = false;
  RH_TRY(rh_faults_stop_host(host, action, &stops));
  if (stops)
    return hold(host, RH_WAIT_FOR_EVER);
  if (rh_finds_queue_full(executor, action))
    return hold(host, RH_WAIT_LAUNCH_QUEUE);
  return host->gate->process ? rh_turns_ask(host, action) : RH_OK;
}

static bool does_abort_wait(const rh_executor *executor) {
  return rh_world_of(executor->host)->state.assumed.values[RH_ABORT_WAITS_FOR_DEVICE];
}

static rh_status look(rh_executor *executor, const rh_thunk *thunk, const rh_region *region,
                      bool *is_defined) {
  rh_virtual_host *host = (rh_virtual_host *)executor->host;
  rh_region first = {.count = 1, .offset = region->offset, .use = region->use};
  rh_phrase why;
  rh_holes_find(host->base.device, &first, &why);
  *is_defined = first.count == 0;
  if (!*is_defined)
    RH_TRY(rh_report_undefined(host, thunk, region, why.text));
  return rh_races_check_look(host, thunk, region);
}

const rh_watcher rh_virtual_watcher = {
    before,           rh_ordering_give,    rh_ordering_take, look,
    rh_holes_find,    rh_connect_captured, does_abort_wait,  rh_connections_warm_up,
    rh_roundings_find};

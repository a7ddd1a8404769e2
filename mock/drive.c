// Runs a job's hosts to their end. Whenever the event queue is empty with hosts left, the throttle
// or the scheduler lets some go on, or else the run is deadlocked.
#include "mock/backend.h"
#include "mock/findings/deadlock_report.h"
#include "mock/findings/race_report.h"
#include "mock/prefetch.h"

enum {
  MOST_HOSTS_IN_CACHE = 256,
  CHEAP_BYTES = 2 << 20
};

// Even beside a proved deadlock, what hosts have yet to enqueue may hold a mismatch, which is the
// better report. So they are released for as long as that takes little memory.
static bool is_cheap_to_widen(const rh_virtual_backend *own) {
  const rh_engine_state *state = &own->engine.state;
  const uint64_t spare = RH_MIN_OF(state->setup.budget->memory / 16, CHEAP_BYTES);
  return state->hosts.count * own->run.throttle.window * sizeof(rh_call) < spare;
}

static rh_status report_hang(rh_virtual_backend *own, rh_wait_graph *graph) {
  // A run on all devices will say who is stuck.
  if (own->engine.state.fold) {
    own->engine.state.setup.result->outcome = RH_OUTCOME_DEADLOCK;
    return RH_OK;
  }
  if (own->engine.state.disagreement)
    return rh_report_mismatch(&own->run.mismatches, own->engine.state.disagreement);
  rh_stuck_groups groups = {graph, "device"};
  RH_TRY(rh_stuck_groups_gather(&groups));
  return rh_report_deadlock(&groups);
}

// Throttling is this backend's own doing, so it is eased unless the wait graph proves that nothing
// that the hosts could still enqueue would help.
static rh_status handle_stall(rh_virtual_backend *own) {
  rh_wait_graph graph = {0};
  rh_status status = rh_wait_graph_build(&own->engine, &graph);
  if (!rh_failed(status))
    status = graph.is_deadlocked && !is_cheap_to_widen(own) ? report_hang(own, &graph)
                                                            : rh_throttle_widen(&own->run.throttle);
  rh_arena_free(&graph.arena);
  return status;
}

// Some hosts can wait for ever while others keep running, so that the event queue never empties.
static rh_status report_partial_deadlock(rh_virtual_backend *own) {
  const rh_job *job = own->run.faults.job;
  if (!job || rh_job_has_teardown(job) || own->run.scheduler.waiting.count)
    return RH_OK;
  rh_wait_graph graph = {.is_running = true};
  rh_status status = rh_wait_graph_build(&own->engine, &graph);
  if (!rh_failed(status) && graph.is_deadlocked && graph.nodes.count)
    status = report_hang(own, &graph);
  rh_arena_free(&graph.arena);
  return status;
}

// A throttled host may yet come to conflict with those that wait.
static rh_status handle_choice_point(rh_virtual_backend *own) {
  for (size_t i = 0; i < own->engine.state.hosts.count; i++)
    if (rh_is_throttled(own->engine.state.hosts.items[i]))
      return rh_throttle_widen(&own->run.throttle);
  RH_TRY(rh_engine_check_time(&own->engine));
  return rh_scheduler_grant(&own->run.scheduler);
}

static rh_status begin(rh_virtual_backend *own) {
  rh_engine_state *state = &own->engine.state;
  rh_virtual_run *run = &own->run;
  state->prefetch = state->hosts.count > MOST_HOSTS_IN_CACHE ? rh_prefetch_tasks : NULL;
  RH_TRY(rh_throttle_begin(&run->throttle));
  if (!run->faults.job)
    return RH_OK;
  if (!run->has_begun)
    RH_TRY(rh_scheduler_arm_faults(&run->scheduler));
  run->has_begun = true;
  rh_race_detector_reset(&run->races);
  const bool all_ask =
      run->scheduler.is_active || state->assumed.values[RH_LAUNCH_QUEUE] != RH_UNLIMITED;
  for (size_t i = 0; i < state->hosts.count; i++) {
    rh_virtual_host *host = state->hosts.items[i];
    if (host->is_finished || !(all_ask || rh_executor_host_of(host)->faults))
      continue;
    host->base.executor->is_gated = ((rh_executor_host *)host)->asks_always = true;
    if (run->scheduler.is_active)
      RH_TRY(rh_scheduler_add_host(&run->scheduler, host));
  }
  return RH_OK;
}

static rh_status run_hosts(rh_virtual_backend *own) {
  rh_engine *engine = &own->engine;
  RH_TRY(rh_engine_run_tasks(engine));
  while (engine->state.unfinished_hosts && !rh_engine_has_stopped(engine)) {
    RH_TRY(own->run.scheduler.waiting.count ? handle_choice_point(own) : handle_stall(own));
    RH_TRY(rh_engine_run_tasks(engine));
  }
  return RH_OK;
}

// Where hosts compete or sends are buffered, the order of events counts, and not only their times.
static bool may_connecting_have_changed_times(const rh_virtual_backend *own) {
  const rh_engine_state *state = &own->engine.state;
  return own->engine.model.clock == RH_CLOCK_SIMULATED && state->connections.latest_delay &&
         (state->connections.have_changed_times ||
          own->run.throttle.policy == RH_THROTTLE_NO_HOST ||
          state->assumed.values[RH_SEND_BUFFERING]);
}

rh_status rh_virtual_backend_drive(rh_backend *backend) {
  rh_virtual_backend *own = (rh_virtual_backend *)backend;
  rh_engine *engine = &own->engine;
  rh_engine_state *state = &engine->state;
  RH_TRY(begin(own));
  const rh_status status = run_hosts(own);
  // A race or a deadlock stays one however the run would have gone on.
  if (rh_status_reason(status) == RH_REASON_STEP_LIMIT) {
    rh_status_free(report_partial_deadlock(own));
    rh_status_free(
        rh_report_hazards(engine->context, engine->state.setup.result, &own->run.hazards));
  }
  RH_TRY(status);
  assert(!own->run.throttle.is_hang_certain || rh_engine_has_stopped(engine));
  // Programs that are started next begin when the last of these has ended.
  state->now = RH_MAX_OF(state->now, state->event_queue.latest);
  for (size_t i = 0; i < state->hosts.count; i++)
    state->now = RH_MAX_OF(state->now, state->hosts.items[i]->clock.time);
  own->needs_warm_run = may_connecting_have_changed_times(own);
  RH_TRY(rh_engine_record_unfinished(engine));
  RH_TRY(rh_report_hazards(engine->context, engine->state.setup.result, &own->run.hazards));
  return engine->model.conclude ? engine->model.conclude(engine) : RH_OK;
}

// The one loop that runs all virtual hosts and streams. A deadlock is an empty event queue with
// work left.
#include "base/units.h"
#include "mock/checkers/faults.h"
#include "mock/checkers/vector_clock.h"
#include "mock/engine/prefetch.h"
#include "mock/findings/deadlock_report.h"
#include "mock/findings/mismatch_report.h"
#include "mock/findings/race_report.h"
#include "mock/schedule/scheduler.h"
#include "mock/throttle/throttle.h"
#include "runtime/executor/executor.h"

enum {
  TASKS_PER_LOOK_AT_CLOCK = 64, // few, since a task can be a host's whole turn
  MOST_HOSTS_IN_CACHE = 256,
  CHEAP_BYTES = 2 << 20
};

rh_status rh_engine_check_time(const rh_engine *engine) {
  const rh_engine_state *state = &engine->state;
  const rh_nanoseconds limit = state->setup.time_limit;
  if (limit && rh_host_time() - state->epoch > limit)
    return RH_FAIL_BECAUSE(RH_RESOURCE_EXHAUSTED, RH_REASON_TIME_LIMIT,
                           "the time limit of %s ran out", rh_format_time((double)limit).text);
  return RH_OK;
}

// Does what must be done before time passes. That may add tasks to this moment.
static rh_status end_moment(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  RH_TRY(rh_throttle_end_moment(engine));
  rh_task *last = state->last_of_moment;
  if (!last || !rh_event_queue_is_moment_over(&state->event_queue))
    return RH_OK;
  state->last_of_moment = NULL;
  return last->run(engine, last);
}

rh_status rh_engine_run_tasks(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  for (uint64_t count = 1; !rh_engine_has_stopped(engine); count++) {
    if (rh_event_queue_is_moment_over(&state->event_queue))
      RH_TRY(end_moment(engine));
    rh_task *task = rh_event_queue_take(&state->event_queue);
    if (!task)
      break;
    state->now = task->time;
    if (state->hosts.count > MOST_HOSTS_IN_CACHE)
      rh_prefetch_tasks(engine, task);
    RH_TRY(task->run(engine, task));
    const rh_status failure = state->failure;
    state->failure = RH_OK;
    RH_TRY(failure);
    if (count % TASKS_PER_LOOK_AT_CLOCK == 0)
      RH_TRY(rh_engine_check_time(engine));
  }
  return RH_OK;
}

// Even beside a proved deadlock, what hosts have yet to enqueue may hold a mismatch, which is the
// better report. So they are let go for as long as that takes little memory.
static bool is_cheap_to_widen(const rh_engine_state *state) {
  const uint64_t spare = RH_MIN_OF(state->setup.budget->memory / 16, CHEAP_BYTES);
  return state->hosts.count * state->throttle.window * sizeof(rh_call) < spare;
}

// Holding hosts back is this loop's own doing, so it is lifted unless the wait graph proves that
// nothing they could still enqueue would help.
static rh_status handle_stall(rh_engine *engine) {
  rh_wait_graph graph = {0};
  rh_status status = rh_wait_graph_build(engine, &graph);
  if (!rh_failed(status)) {
    if (!graph.is_deadlocked || is_cheap_to_widen(&engine->state))
      status = rh_throttle_widen(engine);
    else if (engine->state.disagreement)
      status = rh_report_mismatch(engine, engine->state.disagreement);
    else
      status = rh_report_deadlock(engine, &graph);
  }
  rh_arena_free(&graph.arena);
  return status;
}

// Some hosts can wait for ever while others keep running, so that the event queue never empties.
static rh_status report_partial_deadlock(rh_engine *engine) {
  const rh_engine_state *state = &engine->state;
  if (!state->setup.job || rh_job_has_teardown(state->setup.job) || state->turns.waiting.count)
    return RH_OK;
  rh_wait_graph graph = {.is_running = true};
  rh_status status = rh_wait_graph_build(engine, &graph);
  if (!rh_failed(status) && graph.is_deadlocked && graph.nodes.count)
    status = state->disagreement ? rh_report_mismatch(engine, state->disagreement)
                                 : rh_report_deadlock(engine, &graph);
  rh_arena_free(&graph.arena);
  return status;
}

// A host that is held back may yet come to compete with those that wait.
static rh_status handle_fork(rh_engine *engine) {
  for (size_t i = 0; i < engine->state.hosts.count; i++)
    if (engine->state.hosts.items[i]->is_throttled)
      return rh_throttle_widen(engine);
  RH_TRY(rh_engine_check_time(engine));
  return rh_scheduler_grant(engine);
}

static rh_status record_stream(rh_engine *engine, const rh_virtual_stream *stream) {
  for (const rh_queue_entry *place = stream->queue.first; place; place = place->next)
    for (const rh_call *call = place->launch; call; call = call->sibling)
      if (call->stream == stream && !call->is_finished)
        RH_TRY(rh_result_add_op(engine->state.setup.result, &call->op));
  return RH_OK;
}

static rh_status record_unfinished(rh_engine *engine) {
  for (size_t h = 0; h < engine->state.hosts.count; h++)
    for (size_t s = 0; s < engine->state.hosts.items[h]->streams.count; s++)
      RH_TRY(record_stream(engine, engine->state.hosts.items[h]->streams.items[s]));
  return RH_OK;
}

static rh_status begin(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  if (!state->setup.job)
    return rh_throttle_begin(engine);
  if (!state->has_begun)
    RH_TRY(rh_faults_begin(engine));
  state->has_begun = true;
  RH_TRY(rh_throttle_begin(engine));
  for (size_t i = 0;
       state->finds_races && state->setup.job->may_race_across && i < state->hosts.count; i++)
    if (!state->hosts.items[i]->is_finished && !state->hosts.items[i]->known)
      RH_TRY(
          rh_vector_clocks_begin(engine, (rh_virtual_device *)state->hosts.items[i]->base.device));
  return rh_gates_begin(engine);
}

static rh_status run_hosts(rh_engine *engine) {
  RH_TRY(rh_engine_run_tasks(engine));
  while (engine->state.unfinished_hosts && !rh_engine_has_stopped(engine)) {
    RH_TRY(engine->state.turns.waiting.count ? handle_fork(engine) : handle_stall(engine));
    RH_TRY(rh_engine_run_tasks(engine));
  }
  return RH_OK;
}

// Where hosts compete or sends are buffered, the order of events counts, and not only their times.
static bool may_connecting_have_changed_times(const rh_engine *engine) {
  const rh_engine_state *state = &engine->state;
  return engine->model.clock == RH_CLOCK_SIMULATED && state->connections.latest_delay &&
         (state->connections.have_changed_times || state->throttle.policy == RH_THROTTLE_NO_HOST ||
          state->assumed.values[RH_SEND_BUFFERING]);
}

rh_status rh_engine_drive(rh_backend *backend) {
  rh_engine *engine = (rh_engine *)backend;
  RH_TRY(begin(engine));
  const rh_status status = run_hosts(engine);
  // A race or a deadlock stays one however the run would have gone on.
  if (rh_failed(status) && engine->state.setup.budget->steps == 0) {
    rh_status_free(report_partial_deadlock(engine));
    rh_status_free(rh_hazards_submit(engine));
  }
  RH_TRY(status);
  assert(!engine->state.throttle.is_hang_certain || rh_engine_has_stopped(engine));
  // Programs that are started next begin when the last of these has ended.
  engine->state.now = RH_MAX_OF(engine->state.now, engine->state.event_queue.latest);
  for (size_t i = 0; i < engine->state.hosts.count; i++)
    engine->state.now = RH_MAX_OF(engine->state.now, engine->state.hosts.items[i]->clock.time);
  engine->needs_warm_run = may_connecting_have_changed_times(engine);
  RH_TRY(record_unfinished(engine));
  RH_TRY(rh_hazards_submit(engine));
  return engine->model.conclude ? engine->model.conclude(engine) : RH_OK;
}

// The one loop that runs all virtual hosts and streams. A deadlock is an empty agenda with work
// left.
#include "base/units.h"
#include "mock/checkers/faults.h"
#include "mock/checkers/vector_clock.h"
#include "mock/engine/prefetch.h"
#include "mock/findings/deadlock_report.h"
#include "mock/findings/mismatch_report.h"
#include "mock/findings/race_report.h"
#include "mock/schedule/scheduler.h"
#include "mock/throttle/throttle.h"
#include "runtime/executor.h"

enum {
  TASKS_PER_LOOK_AT_CLOCK = 64, // few, since a task can be a host's whole turn
  MOST_HOSTS_IN_CACHE = 256,
  CHEAP_BYTES = 2 << 20
};

rh_status rh_world_check_time(const rh_world *world) {
  const rh_world_state *state = &world->state;
  const rh_nanoseconds limit = state->setup.time_limit;
  if (limit && rh_host_time() - state->epoch > limit)
    return RH_FAIL(RH_RESOURCE_EXHAUSTED, "the time limit of %s ran out; raise --timeout",
                   rh_time_phrase((double)limit).text);
  return RH_OK;
}

// Does what must be done before time passes. That may add tasks to this moment.
static rh_status end_moment(rh_world *world) {
  rh_world_state *state = &world->state;
  RH_TRY(rh_throttle_end_moment(world));
  rh_task *last = state->last_of_moment;
  if (!last || !rh_agenda_is_moment_over(&state->agenda))
    return RH_OK;
  state->last_of_moment = NULL;
  return last->run(world, last);
}

rh_status rh_world_run_agenda(rh_world *world) {
  rh_world_state *state = &world->state;
  for (uint64_t count = 1; !rh_world_has_stopped(world); count++) {
    if (rh_agenda_is_moment_over(&state->agenda))
      RH_TRY(end_moment(world));
    rh_task *task = rh_agenda_take(&state->agenda);
    if (!task)
      break;
    state->now = task->time;
    if (state->hosts.count > MOST_HOSTS_IN_CACHE)
      rh_foresee(world, task);
    RH_TRY(task->run(world, task));
    const rh_status failure = state->failure;
    state->failure = RH_OK;
    RH_TRY(failure);
    if (count % TASKS_PER_LOOK_AT_CLOCK == 0)
      RH_TRY(rh_world_check_time(world));
  }
  return RH_OK;
}

// Even beside a proved deadlock, what hosts have yet to enqueue may hold a mismatch, which is the
// better report. So they are let go for as long as that takes little memory.
static bool is_cheap_to_widen(const rh_world_state *state) {
  const uint64_t spare = RH_LESSER(state->setup.budget->memory / 16, CHEAP_BYTES);
  return state->hosts.count * state->throttle.window * sizeof(rh_call) < spare;
}

// Holding hosts back is this loop's own doing, so it is lifted unless the wait graph proves that
// nothing they could still enqueue would help.
static rh_status handle_stall(rh_world *world) {
  rh_wait_graph graph = {0};
  rh_status status = rh_wait_graph_build(world, &graph);
  if (!rh_failed(status)) {
    if (!graph.is_deadlocked || is_cheap_to_widen(&world->state))
      status = rh_throttle_widen(world);
    else if (world->state.disagreement)
      status = rh_report_mismatch(world, world->state.disagreement);
    else
      status = rh_report_deadlock(world, &graph);
  }
  rh_arena_free(&graph.arena);
  return status;
}

// A host that is held back may yet come to compete with those that wait.
static rh_status handle_fork(rh_world *world) {
  for (size_t i = 0; i < world->state.hosts.count; i++)
    if (world->state.hosts.items[i]->is_held_back)
      return rh_throttle_widen(world);
  RH_TRY(rh_world_check_time(world));
  return rh_turns_grant(world);
}

static rh_status record_stream(rh_world *world, const rh_virtual_stream *stream) {
  for (const rh_place *place = stream->queue.first; place; place = place->next)
    for (const rh_call *call = place->launch; call; call = call->sibling)
      if (call->stream == stream && !call->is_finished)
        RH_TRY(rh_result_add_op(world->state.setup.result, &call->op));
  return RH_OK;
}

static rh_status record_unfinished(rh_world *world) {
  for (size_t h = 0; h < world->state.hosts.count; h++)
    for (size_t s = 0; s < world->state.hosts.items[h]->streams.count; s++)
      RH_TRY(record_stream(world, world->state.hosts.items[h]->streams.items[s]));
  return RH_OK;
}

static rh_status begin(rh_world *world) {
  rh_world_state *state = &world->state;
  if (!state->setup.job)
    return rh_throttle_begin(world);
  if (!state->has_begun)
    RH_TRY(rh_faults_begin(world));
  state->has_begun = true;
  RH_TRY(rh_throttle_begin(world));
  for (size_t i = 0;
       state->finds_races && state->setup.job->may_race_across && i < state->hosts.count; i++)
    if (!state->hosts.items[i]->is_finished && !state->hosts.items[i]->known)
      RH_TRY(rh_ordering_begin(world, (rh_virtual_device *)state->hosts.items[i]->base.device));
  return rh_gates_begin(world);
}

static rh_status run_hosts(rh_world *world) {
  RH_TRY(rh_world_run_agenda(world));
  while (world->state.unfinished_hosts && !rh_world_has_stopped(world)) {
    RH_TRY(world->state.turns.waiting.count ? handle_fork(world) : handle_stall(world));
    RH_TRY(rh_world_run_agenda(world));
  }
  return RH_OK;
}

// Where hosts compete or sends are buffered, the order of events counts, and not only their times.
static bool may_connecting_have_changed_times(const rh_world *world) {
  const rh_world_state *state = &world->state;
  return world->model.clock == RH_CLOCK_SIMULATED && state->connections.latest_delay &&
         (state->connections.have_changed_times || state->throttle.policy == RH_HOLD_NO_HOST ||
          state->assumed.values[RH_SEND_BUFFERING]);
}

rh_status rh_world_drive(rh_backend *backend) {
  rh_world *world = (rh_world *)backend;
  RH_TRY(begin(world));
  const rh_status status = run_hosts(world);
  // A race stays a race however the run would have gone on.
  if (rh_failed(status) && world->state.setup.budget->steps == 0)
    rh_status_free(rh_hazards_submit(world));
  RH_TRY(status);
  assert(!world->state.throttle.is_hang_certain || rh_world_has_stopped(world));
  // Programs that are started next begin when the last of these has ended.
  world->state.now = RH_GREATER(world->state.now, world->state.agenda.latest);
  for (size_t i = 0; i < world->state.hosts.count; i++)
    world->state.now = RH_GREATER(world->state.now, world->state.hosts.items[i]->clock.time);
  world->needs_warm_run = may_connecting_have_changed_times(world);
  RH_TRY(record_unfinished(world));
  RH_TRY(rh_hazards_submit(world));
  return world->model.conclude ? world->model.conclude(world) : RH_OK;
}

#include "mock/throttle/throttle.h"

#include "mock/checkers/wait_graph.h"
#include "mock/schedule/conflicts.h"
#include "mock/throttle/lookahead.h"
#include "runtime/executor/executor.h"

// A narrow window keeps the pending calls in the processor's cache.
enum {
  NARROW_WINDOW = 2,
  LEAST_WIDE_WINDOW = 6,
  WIDEST_WITH_VALUES = 64,
  WIDEST_WINDOW = 4096,
  WIDE_BYTES = 64 << 20,
  ENDLESS_WINDOW = UINT32_MAX / 2,
  FEWEST_FOR_HANG_CHECK = 32 // pending launches, which cost about as much as the check
};

// Holding a host back changes the order in which hosts act.
static bool does_order_matter(const rh_engine_state *state) {
  for (size_t i = 0; i < state->hosts.count; i++) {
    const rh_program *program = state->hosts.items[i]->base.executor->program;
    if (program != state->hosts.items[0]->base.executor->program || program->job->faults.count ||
        program->aborts || program->locks)
      return true;
  }
  return false;
}

static bool follows(const rh_executor *later, const rh_executor *earlier) {
  for (size_t i = 0; i < later->earlier.count; i++)
    if (later->earlier.items[i] == earlier)
      return true;
  return false;
}

static bool runs_hosts_at_once(const rh_virtual_device *device) {
  const rh_executor *previous = NULL;
  for (size_t i = 0; i < device->hosts.count; i++) {
    const rh_virtual_host *host = device->hosts.items[i];
    if (host->is_finished)
      continue;
    if (previous && !follows(host->base.executor, previous))
      return true;
    previous = host->base.executor;
  }
  return false;
}

// Whether the moment at which a host acts can matter even while its streams are busy: for a lock,
// a queue that it shares or fills, an abort, or the loss of its device.
static bool do_hosts_compete(const rh_engine_state *state) {
  const rh_job *job = NULL;
  for (size_t i = 0; i < state->hosts.count; i++) {
    const rh_virtual_host *host = state->hosts.items[i];
    const rh_virtual_device *device = (const rh_virtual_device *)host->base.device;
    const rh_program *program = host->base.executor->program;
    if (program->locks || program->aborts || device->has_pending_fault ||
        (host == device->hosts.items[0] && runs_hosts_at_once(device)))
      return true;
    if (program->job == job)
      continue;
    job = program->job;
    if ((job->programs.count > 1 && job->process_count < job->assignment.devices->count) ||
        rh_job_may_fill_queue(job, state->assumed.values[RH_LAUNCH_QUEUE]))
      return true;
  }
  return false;
}

static void choose_windows(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  rh_throttle *throttle = &state->throttle;
  const uint64_t spare = RH_MIN_OF(state->setup.budget->memory / 16, WIDE_BYTES);
  const uint64_t affordable = spare / sizeof(rh_call) / RH_MAX_OF(state->unfinished_hosts, 1);
  const uint32_t widest = engine->model.holds_values ? WIDEST_WITH_VALUES : WIDEST_WINDOW;
  throttle->wide_window = (uint32_t)RH_MIN_OF(RH_MAX_OF(affordable, LEAST_WIDE_WINDOW), widest);
  throttle->window = does_order_matter(state) ? throttle->wide_window : NARROW_WINDOW;
  // A host that a full queue would block must not be held back sooner, or it would miss that.
  const uint64_t queue = state->assumed.values[RH_LAUNCH_QUEUE];
  if (queue < RH_MIN_OF(affordable, WIDEST_WINDOW) && !state->setup.run_mode)
    throttle->window = throttle->wide_window =
        RH_MAX_OF(throttle->wide_window, 2 * (uint32_t)queue + 2);
  if (engine->fixed_window)
    throttle->window = throttle->wide_window = engine->fixed_window;
}

rh_status rh_throttle_begin(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  rh_throttle *throttle = &state->throttle;
  const rh_run_mode *run_mode = state->setup.run_mode;
  choose_windows(engine);
  throttle->hang_check_at = RH_MAX_OF(2 * (uint64_t)throttle->wide_window, FEWEST_FOR_HANG_CHECK);
  if (engine->model.clock != RH_CLOCK_SIMULATED || (run_mode && run_mode->is_brief))
    throttle->policy = RH_THROTTLE_ANY_HOST;
  else
    throttle->policy = do_hosts_compete(state) ? RH_THROTTLE_NO_HOST : RH_THROTTLE_GUARDED_HOSTS;
  if (throttle->policy == RH_THROTTLE_NO_HOST)
    throttle->window = throttle->wide_window = ENDLESS_WINDOW;
  for (size_t i = 0; throttle->policy == RH_THROTTLE_GUARDED_HOSTS && i < state->hosts.count; i++)
    RH_TRY(rh_lookahead_prepare(state->hosts.items[i]));
  return RH_OK;
}

static bool may_hold(const rh_throttle *throttle, const rh_virtual_host *host) {
  return throttle->policy == RH_THROTTLE_ANY_HOST ||
         (throttle->policy == RH_THROTTLE_GUARDED_HOSTS && !throttle->is_lifted &&
          rh_lookahead_is_guarded(host));
}

static rh_status hold(rh_engine *engine, rh_virtual_host *host) {
  engine->throttle_count++;
  host->is_throttled = true;
  if (host->is_listed || engine->state.throttle.policy != RH_THROTTLE_GUARDED_HOSTS)
    return RH_OK;
  host->is_listed = true;
  return RH_PUSH(&engine->state.arena, engine->state.throttle.listed, host);
}

rh_status rh_throttle_schedule_turn(rh_engine *engine, rh_virtual_host *host) {
  rh_engine_state *state = &engine->state;
  if (state->throttle.policy != RH_THROTTLE_NO_HOST)
    return rh_engine_schedule(engine, &host->resume, host->clock.time);
  host->resume.time = host->clock.time;
  return rh_event_queue_add_last(&state->event_queue, &state->arena, &host->resume, host->number);
}

static rh_status let_go(rh_engine *engine, rh_virtual_host *host) {
  host->is_throttled = false;
  return rh_throttle_schedule_turn(engine, host);
}

static void note_if_urgent(rh_throttle *throttle, rh_virtual_host *host) {
  if (host->is_urgent || rh_lookahead_is_guarded(host))
    return;
  host->is_urgent = true;
  throttle->urgent_hosts++;
}

rh_status rh_throttle_admit(rh_engine *engine, rh_virtual_host *host, bool *is_admitted) {
  rh_throttle *throttle = &engine->state.throttle;
  if (host->is_urgent && --throttle->urgent_hosts == 0)
    throttle->is_lifted = false;
  host->is_urgent = host->awaits_hosts = host->base.should_yield = false;
  *is_admitted = !rh_host_is_far_ahead(engine, host) ||
                 host->base.executor->phase != RH_PHASE_EXECUTE || !may_hold(throttle, host);
  return *is_admitted ? RH_OK : hold(engine, host);
}

// An abort or the loss of a device can end a wait that the wait graph takes to be for ever.
static bool may_waits_be_undone(const rh_engine_state *state) {
  for (size_t i = 0; i < state->hosts.count; i++) {
    const rh_virtual_host *host = state->hosts.items[i];
    const rh_virtual_device *device = (const rh_virtual_device *)host->base.device;
    if (!host->is_finished && (host->base.executor->program->aborts || device->has_pending_fault))
      return true;
  }
  return false;
}

// Launches may pile up because the job hangs. Such a run has no time to get right, so its hosts are
// held back from then on, and the hang is reported long before the memory runs out.
static RH_COLD rh_status check_for_hang(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  state->throttle.hang_check_at *= 2;
  if (may_waits_be_undone(state))
    return RH_OK;
  rh_wait_graph graph = {.is_running = true};
  const rh_status status = rh_wait_graph_build(engine, &graph);
  if (!rh_failed(status) && graph.is_deadlocked) {
    state->throttle.policy = RH_THROTTLE_ANY_HOST;
    state->throttle.is_hang_certain = true;
    choose_windows(engine);
  }
  rh_arena_free(&graph.arena);
  return status;
}

static bool is_wait_for_hosts(rh_wait_kind kind) {
  return kind == RH_WAIT_BARRIER || kind == RH_WAIT_CREATE || kind == RH_WAIT_SPLIT ||
         kind == RH_WAIT_LOCAL_RANKS || kind == RH_WAIT_CLIQUE_LOCK;
}

rh_status rh_throttle_end_turn(rh_engine *engine, rh_virtual_host *host) {
  rh_throttle *throttle = &engine->state.throttle;
  const rh_wait_kind wait = host->base.executor->wait.kind;
  if (host->pending >= throttle->hang_check_at && throttle->policy != RH_THROTTLE_ANY_HOST &&
      !rh_engine_has_stopped(engine))
    RH_TRY(check_for_hang(engine));
  if (wait == RH_WAIT_NOTHING)
    return host->base.should_yield && may_hold(throttle, host) ? hold(engine, host)
                                                               : let_go(engine, host);
  host->awaits_hosts = throttle->policy == RH_THROTTLE_GUARDED_HOSTS && is_wait_for_hosts(wait);
  if (host->awaits_hosts)
    note_if_urgent(throttle, host);
  return RH_OK;
}

rh_status rh_throttle_reconsider(rh_engine *engine, rh_virtual_host *host) {
  rh_throttle *throttle = &engine->state.throttle;
  if (host->awaits_hosts)
    note_if_urgent(throttle, host);
  return host->is_throttled &&
                 (host->pending <= rh_host_low_water(engine, host) || !may_hold(throttle, host))
             ? let_go(engine, host)
             : RH_OK;
}

// Hosts then go on a launch at a time, in the order of their clocks, until none is urgent.
rh_status rh_throttle_end_moment(rh_engine *engine) {
  rh_throttle *throttle = &engine->state.throttle;
  if (!throttle->urgent_hosts || throttle->policy != RH_THROTTLE_GUARDED_HOSTS)
    return RH_OK;
  throttle->is_lifted = true;
  for (size_t i = 0; i < throttle->listed.count; i++) {
    rh_virtual_host *host = throttle->listed.items[i];
    host->is_listed = false;
    if (host->is_throttled)
      RH_TRY(let_go(engine, host));
  }
  throttle->listed.count = 0;
  return RH_OK;
}

rh_status rh_throttle_widen(rh_engine *engine) {
  rh_throttle *throttle = &engine->state.throttle;
  if (throttle->window > ENDLESS_WINDOW)
    return RH_OUT_OF_MEMORY;
  throttle->window *= 2;
  throttle->wide_window = RH_MAX_OF(throttle->wide_window, throttle->window);
  for (size_t i = 0; i < engine->state.hosts.count; i++)
    RH_TRY(rh_throttle_reconsider(engine, engine->state.hosts.items[i]));
  return RH_OK;
}

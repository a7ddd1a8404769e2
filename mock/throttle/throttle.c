#include "mock/throttle/throttle.h"

#include "mock/checkers/wait_graph.h"
#include "mock/throttle/lookahead.h"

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

static rh_throttled_host *own(rh_virtual_host *host) {
  return (rh_throttled_host *)host;
}

// Throttling a host changes the order in which hosts act.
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
    if (program->locks || program->aborts || rh_executor_host_of(host)->faults ||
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

static void choose_windows(rh_throttle *throttle) {
  rh_engine_state *state = &throttle->engine->state;
  const uint64_t spare = RH_MIN_OF(state->setup.budget->memory / 16, WIDE_BYTES);
  const uint64_t affordable = spare / sizeof(rh_call) / RH_MAX_OF(state->unfinished_hosts, 1);
  const uint32_t widest = throttle->engine->model.holds_values ? WIDEST_WITH_VALUES : WIDEST_WINDOW;
  throttle->wide_window = (uint32_t)RH_MIN_OF(RH_MAX_OF(affordable, LEAST_WIDE_WINDOW), widest);
  throttle->window = does_order_matter(state) ? throttle->wide_window : NARROW_WINDOW;
  // A host that a full queue would block must not be throttled sooner, or it would miss that.
  const uint64_t queue = state->assumed.values[RH_LAUNCH_QUEUE];
  if (queue < RH_MIN_OF(affordable, WIDEST_WINDOW) && !throttle->run_mode)
    throttle->window = throttle->wide_window =
        RH_MAX_OF(throttle->wide_window, 2 * (uint32_t)queue + 2);
  if (throttle->fixed_window)
    throttle->window = throttle->wide_window = throttle->fixed_window;
}

rh_status rh_throttle_begin(rh_throttle *throttle) {
  rh_engine_state *state = &throttle->engine->state;
  const rh_run_mode *run_mode = throttle->run_mode;
  choose_windows(throttle);
  throttle->hang_check_at = RH_MAX_OF(2 * (uint64_t)throttle->wide_window, FEWEST_FOR_HANG_CHECK);
  if (throttle->engine->model.clock != RH_CLOCK_SIMULATED || (run_mode && run_mode->is_brief))
    throttle->policy = RH_THROTTLE_ANY_HOST;
  else
    throttle->policy = do_hosts_compete(state) ? RH_THROTTLE_NO_HOST : RH_THROTTLE_GUARDED_HOSTS;
  state->starts_on_time = throttle->policy != RH_THROTTLE_ANY_HOST;
  if (throttle->policy == RH_THROTTLE_NO_HOST)
    throttle->window = throttle->wide_window = ENDLESS_WINDOW;
  for (size_t i = 0; throttle->policy == RH_THROTTLE_GUARDED_HOSTS && i < state->hosts.count; i++)
    RH_TRY(rh_lookahead_prepare(&throttle->lookaheads, state->hosts.items[i]));
  return RH_OK;
}

static bool may_throttle(const rh_throttle *throttle, const rh_virtual_host *host) {
  return throttle->policy == RH_THROTTLE_ANY_HOST ||
         (throttle->policy == RH_THROTTLE_GUARDED_HOSTS && !throttle->is_lifted &&
          rh_lookahead_is_guarded(host));
}

static rh_status throttle_host(rh_throttle *throttle, rh_virtual_host *host) {
  throttle->throttle_count++;
  own(host)->is_throttled = true;
  if (own(host)->is_listed || throttle->policy != RH_THROTTLE_GUARDED_HOSTS)
    return RH_OK;
  own(host)->is_listed = true;
  return RH_PUSH(&throttle->engine->state.arena, throttle->listed, host);
}

rh_status rh_throttle_schedule_turn(rh_throttle *throttle, rh_virtual_host *host) {
  rh_engine_state *state = &throttle->engine->state;
  if (throttle->policy != RH_THROTTLE_NO_HOST)
    return rh_engine_schedule(throttle->engine, &own(host)->base.resume, host->clock.time);
  own(host)->base.resume.time = host->clock.time;
  return rh_event_queue_add_last(&state->event_queue, &state->arena, &own(host)->base.resume,
                                 host->number);
}

static rh_status release(rh_throttle *throttle, rh_virtual_host *host) {
  own(host)->is_throttled = false;
  return rh_throttle_schedule_turn(throttle, host);
}

// Before time passes, all hosts are released if one that waits for them could start work. They
// then go on a launch at a time, in the order of their clocks, until none is urgent.
static rh_status lift(rh_engine *engine, rh_task *task) {
  (void)engine;
  rh_throttle *throttle = RH_CONTAINER(task, rh_throttle, lift);
  if (!throttle->urgent_hosts || throttle->policy != RH_THROTTLE_GUARDED_HOSTS)
    return RH_OK;
  throttle->is_lifted = true;
  for (size_t i = 0; i < throttle->listed.count; i++) {
    rh_virtual_host *host = throttle->listed.items[i];
    own(host)->is_listed = false;
    if (rh_is_throttled(host))
      RH_TRY(release(throttle, host));
  }
  throttle->listed.count = 0;
  return RH_OK;
}

static void note_if_urgent(rh_throttle *throttle, rh_virtual_host *host) {
  if (own(host)->is_urgent || rh_lookahead_is_guarded(host))
    return;
  own(host)->is_urgent = true;
  throttle->urgent_hosts++;
  throttle->lift.run = lift;
  throttle->engine->state.before_time_passes = &throttle->lift;
}

rh_status rh_throttle_admit(rh_throttle *throttle, rh_virtual_host *host, bool *is_admitted) {
  if (own(host)->is_urgent && --throttle->urgent_hosts == 0)
    throttle->is_lifted = false;
  own(host)->is_urgent = own(host)->awaits_hosts = host->base.should_yield = false;
  *is_admitted = host->pending < rh_throttle_window(throttle, host) ||
                 host->base.executor->phase != RH_PHASE_EXECUTE || !may_throttle(throttle, host);
  return *is_admitted ? RH_OK : throttle_host(throttle, host);
}

// An abort or the loss of a device can end a wait that the wait graph takes to be for ever.
static bool may_waits_be_undone(const rh_engine_state *state) {
  for (size_t i = 0; i < state->hosts.count; i++) {
    const rh_virtual_host *host = state->hosts.items[i];
    if (!host->is_finished &&
        (host->base.executor->program->aborts || rh_executor_host_of(host)->faults))
      return true;
  }
  return false;
}

// Launches may pile up because the job hangs. Such a run has no time to get right, so its hosts are
// throttled from then on, and the hang is reported long before the memory runs out.
static RH_COLD rh_status check_for_hang(rh_throttle *throttle) {
  rh_engine_state *state = &throttle->engine->state;
  throttle->hang_check_at *= 2;
  if (may_waits_be_undone(state))
    return RH_OK;
  rh_wait_graph graph = {.is_running = true};
  const rh_status status = rh_wait_graph_build(throttle->engine, &graph);
  if (!rh_failed(status) && graph.is_deadlocked) {
    throttle->policy = RH_THROTTLE_ANY_HOST;
    throttle->is_hang_certain = true;
    state->starts_on_time = false;
    choose_windows(throttle);
  }
  rh_arena_free(&graph.arena);
  return status;
}

static bool is_wait_for_hosts(rh_wait_kind kind) {
  return kind == RH_WAIT_BARRIER || kind == RH_WAIT_CREATE || kind == RH_WAIT_SPLIT ||
         kind == RH_WAIT_LOCAL_RANKS || kind == RH_WAIT_CLIQUE_LOCK;
}

rh_status rh_throttle_end_turn(rh_throttle *throttle, rh_virtual_host *host) {
  const rh_wait_kind wait = host->base.executor->wait.kind;
  if (host->pending >= throttle->hang_check_at && throttle->policy != RH_THROTTLE_ANY_HOST &&
      !rh_engine_has_stopped(throttle->engine))
    RH_TRY(check_for_hang(throttle));
  if (wait == RH_WAIT_NOTHING)
    return host->base.should_yield && may_throttle(throttle, host) ? throttle_host(throttle, host)
                                                                   : release(throttle, host);
  own(host)->awaits_hosts =
      throttle->policy == RH_THROTTLE_GUARDED_HOSTS && is_wait_for_hosts(wait);
  if (own(host)->awaits_hosts)
    note_if_urgent(throttle, host);
  return RH_OK;
}

rh_status rh_throttle_reconsider(rh_throttle *throttle, rh_virtual_host *host) {
  if (own(host)->awaits_hosts)
    note_if_urgent(throttle, host);
  return rh_is_throttled(host) && (host->pending <= rh_throttle_low_water(throttle, host) ||
                                   !may_throttle(throttle, host))
             ? release(throttle, host)
             : RH_OK;
}

rh_status rh_throttle_widen(rh_throttle *throttle) {
  if (throttle->window > ENDLESS_WINDOW)
    return RH_OUT_OF_MEMORY;
  throttle->window *= 2;
  throttle->wide_window = RH_MAX_OF(throttle->wide_window, throttle->window);
  for (size_t i = 0; i < throttle->engine->state.hosts.count; i++)
    RH_TRY(rh_throttle_reconsider(throttle, throttle->engine->state.hosts.items[i]));
  return RH_OK;
}

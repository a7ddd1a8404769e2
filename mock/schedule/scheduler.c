#include "mock/schedule/scheduler.h"

#include "mock/schedule/conflicts.h"
#include "mock/schedule/deferral.h"
#include "mock/schedule/persistent_set.h"
#include "mock/schedule/teardown.h"

// The smallest persistent set is sought from this many starting actions.
enum {
  MOST_STARTS = 16
};

bool rh_scheduler_await_time(rh_virtual_host *host, const rh_host_action *action) {
  rh_scheduled_host *scheduled = rh_scheduled(host);
  // A call that comes again has only waited for its clique to be made.
  const bool comes_again = action->stage > 0 && rh_communicates(action->thunk->info.kind);
  scheduled->has_spent_time |= (scheduled->was_launch && !comes_again) || scheduled->slept;
  // Nothing may come between the launches of a graph, and timing decides who asks for a clique.
  return scheduled->has_spent_time && !rh_scheduled(host)->scheduler->has_time_passed &&
         !host->is_in_graph && action->kind != RH_ACTION_CLIQUE_LOCK;
}

rh_status rh_scheduler_add_host(rh_scheduler *scheduler, rh_virtual_host *host) {
  rh_arena *arena = &scheduler->engine->state.arena;
  rh_scheduled_host *added;
  RH_TRY(RH_NEW(arena, added, 1));
  *added = (rh_scheduled_host){scheduler, host};
  ((rh_executor_host *)host)->scheduled = added;
  RH_TRY(RH_ENSURE(&scheduler->processes, arena, rh_key_of(host->base.executor->process, 0),
                   added->process));
  return RH_PUSH(arena, added->process->hosts, host);
}

static bool has_conflict(const rh_virtual_host *host, const rh_host_action *action) {
  size_t cursor = 0;
  return rh_may_conflict(host->base.executor, action) &&
         rh_next_conflicting_host(host, action, &cursor);
}

static uint64_t progress_of(const rh_virtual_host *host) {
  const uint64_t who = rh_executor_identity(host->base.executor);
  return rh_mix(rh_mix(who + 1) + rh_scheduled(host)->actions);
}

// The state is a sum of hashes, so the order of independent actions does not change it.
static void hash_into_state(rh_scheduler *scheduler, uint64_t who, uint64_t tag, uint64_t detail) {
  const uint64_t signature[] = {who, tag, detail};
  const rh_key added = rh_key_of_bytes(signature, sizeof signature, 0);
  rh_key *state = &scheduler->state;
  *state = (rh_key){state->high + added.high, state->low + added.low};
}

static void hash_host_into_state(rh_virtual_host *host, uint64_t tag, uint64_t detail) {
  hash_into_state(rh_scheduled(host)->scheduler, progress_of(host), tag, detail);
}

// How far a communicator got before its abort is part of the state.
static rh_status on_aborted(rh_observer *self, const rh_virtual_communicator *communicator) {
  rh_scheduler *scheduler = (rh_scheduler *)self;
  const rh_virtual_host *running = scheduler->engine->state.running;
  if (running)
    hash_into_state(scheduler, progress_of(running) + scheduler->launches,
                    rh_clique_key_hash(&communicator->base.key),
                    (uint64_t)communicator->base.rank.value << 32 | communicator->transfers);
  return RH_OK;
}

void rh_scheduler_attach(rh_scheduler *scheduler, rh_faults *faults, const rh_run_mode *run_mode) {
  static const rh_observer_hooks hooks = {
      .launch_ready = rh_defer_launch, .match_ready = rh_defer_match, .aborted = on_aborted};
  rh_engine_state *state = &faults->engine->state;
  const rh_job *job = faults->job;
  const rh_run_mode *chooser = run_mode && run_mode->choose ? run_mode : NULL;
  *scheduler = (rh_scheduler){{0}, faults->engine, job, faults, chooser, .has_time_passed = true};
  scheduler->orders_teardown = chooser && chooser->orders_teardown && rh_job_has_teardown(job);
  scheduler->is_active = (chooser && chooser->no_reduction) || scheduler->orders_teardown ||
                         ((chooser || state->setup.seed) && rh_job_has_contention(job));
  scheduler->may_fill_queue =
      scheduler->is_active && rh_job_may_fill_queue(job, state->assumed.values[RH_LAUNCH_QUEUE]);
  scheduler->may_abort_beside_split = scheduler->orders_teardown && rh_may_abort_beside_split(job);
  state->defers_work = scheduler->orders_teardown;
  if (scheduler->orders_teardown)
    rh_engine_observe(faults->engine, &scheduler->observer, &hooks);
}

rh_status rh_scheduler_arm_faults(rh_scheduler *scheduler) {
  for (size_t i = 0; i < scheduler->job->faults.count; i++) {
    const rh_fault *fault = &scheduler->job->faults.items[i];
    if (!rh_fault_is_timed(scheduler->faults, fault))
      continue;
    const bool is_deferred = scheduler->orders_teardown && fault->at > 0;
    scheduler->has_time_passed &= !is_deferred;
    RH_TRY(is_deferred ? rh_defer_fault(scheduler, fault)
                       : rh_faults_set_timer(scheduler->faults, fault));
  }
  return RH_OK;
}

// A state is known by the actions so far, and for each that was chosen, by how far the other hosts
// of its device had got. Who had a mutex first leaves no trace on another device, so n devices that
// take one make 2^n states, and not n! of them.
static void record_action(rh_virtual_host *host, const rh_host_action *action, bool was_chosen) {
  const rh_virtual_device *device = (const rh_virtual_device *)host->base.device;
  uint64_t others = was_chosen ? rh_scheduled(host)->process->clique_locks : 0;
  for (size_t i = 0; was_chosen && i < device->hosts.count; i++)
    if (device->hosts.items[i] != host && rh_scheduled(device->hosts.items[i]))
      others += progress_of(device->hosts.items[i]);
  // A mutex whose owner has finished has no conflict, and yet is not taken.
  hash_host_into_state(host, rh_blocker_of(host->base.executor, action) ? UINT64_MAX : 0, others);
  rh_scheduled(host)->actions++;
  rh_scheduled(host)->process->clique_locks += was_chosen && action->kind == RH_ACTION_CLIQUE_LOCK;
}

static rh_status reenter(rh_engine *engine, rh_task *task) {
  (void)engine;
  rh_scheduled_host *scheduled = RH_CONTAINER(task, rh_scheduled_host, reentry);
  scheduled->has_turn = true;
  rh_executor_host_recheck(scheduled->host, RH_WAIT_TURN);
  return RH_OK;
}

rh_status rh_scheduler_ask(rh_virtual_host *host, const rh_host_action *action) {
  rh_scheduler *scheduler = rh_scheduled(host)->scheduler;
  rh_executor *executor = host->base.executor;
  const rh_run_mode *chooser = scheduler->chooser;
  const bool no_reduction = chooser && chooser->no_reduction;
  if (rh_scheduled(host)->has_turn) {
    rh_scheduled(host)->has_turn = false;
    return RH_OK;
  }
  const bool races = scheduler->orders_teardown && rh_races_with_teardown(host, action);
  if (!races && !rh_may_conflict(executor, action) &&
      !(no_reduction && rh_is_launch(executor, action)))
    return RH_OK;
  // Counting actions does not tell where a host is: a call that finds its clique not yet made takes
  // two, and whether it does depends on other devices.
  if (action->thunk)
    hash_host_into_state(host, (uint64_t)action->thunk->info.index + 1, action->stage);
  // Even with no reduction, the job is set up before a timed fault can strike.
  if (!races && !(no_reduction && scheduler->has_time_passed) && !has_conflict(host, action)) {
    record_action(host, action, false);
    return RH_OK;
  }
  rh_scheduled(host)->action = *action;
  rh_executor_host_block(host, RH_WAIT_TURN);
  if (chooser)
    return RH_PUSH(
        &scheduler->engine->state.arena, scheduler->waiting,
        (rh_enabled_action){executor, *action, {host->base.device->id, executor->program->index}});
  rh_scheduled(host)->reentry.run = reenter;
  return rh_engine_schedule(host->engine, &rh_scheduled(host)->reentry, host->clock.time);
}

static rh_virtual_host *host_of(const rh_executor *executor) {
  return (rh_virtual_host *)executor->host;
}

static rh_status release_deferred(rh_scheduler *scheduler, const rh_enabled_action *enabled) {
  const rh_turn *turn = &enabled->turn;
  uint64_t *launches = &scheduler->launches;
  const uint64_t what =
      rh_mix(rh_mix((uint64_t)turn->device.value << 32 | turn->number) + turn->peer + 1);
  // What a buffered send has done by the time of a fault depends on which launches came before.
  if (!rh_deferred_is_obsolete(scheduler, enabled->deferred)) {
    hash_into_state(scheduler, what, turn->kind, turn->kind == RH_TURN_FAULT ? *launches : 0);
    *launches += turn->kind == RH_TURN_LAUNCH ? what : 0;
  }
  return rh_deferred_release(scheduler, enabled->deferred);
}

static rh_status release(rh_scheduler *scheduler, const rh_enabled_action *enabled,
                         bool was_chosen) {
  if (enabled->deferred)
    return release_deferred(scheduler, enabled);
  rh_virtual_host *host = host_of(enabled->executor);
  if (rh_scheduled(host)->action.kind == RH_ACTION_LOSS)
    hash_host_into_state(host, RH_ACTION_LOSS, scheduler->launches);
  record_action(host, &rh_scheduled(host)->action,
                was_chosen && has_conflict(host, &rh_scheduled(host)->action));
  rh_scheduled(host)->has_turn = true;
  rh_executor_host_recheck(host, RH_WAIT_TURN);
  return RH_OK;
}

typedef bool predicate(rh_scheduler *scheduler, const rh_enabled_action *enabled);

// Moves those of the first `count` that pass the test to the front, in their order, and counts
// them.
static size_t partition(rh_scheduler *scheduler, size_t count, predicate *is_wanted) {
  rh_enabled_action *actions = scheduler->waiting.items;
  size_t wanted = 0;
  for (size_t i = 0; i < count; i++) {
    const rh_enabled_action enabled = actions[i];
    if (!is_wanted(scheduler, &enabled))
      continue;
    memmove(&actions[wanted + 1], &actions[wanted], (i - wanted) * sizeof enabled);
    actions[wanted++] = enabled;
  }
  return wanted;
}

static bool is_in_set(rh_scheduler *scheduler, const rh_enabled_action *enabled) {
  return rh_persistent_set_has(scheduler, enabled);
}

static bool can_act(rh_scheduler *scheduler, const rh_enabled_action *enabled) {
  if (enabled->deferred)
    return !rh_deferred_before(scheduler, enabled->deferred);
  return !rh_blocker_of(enabled->executor, &enabled->action) &&
         !rh_finds_queue_full(enabled->executor, &enabled->action);
}

// Moves a persistent set to the front, and returns its size. Among hosts alone the first set will
// do, but a fault comes first in the list, and its set is often the largest.
static size_t find_persistent_set(rh_scheduler *scheduler, size_t count) {
  const rh_enabled_action *actions = scheduler->waiting.items;
  const rh_enabled_action *best = NULL;
  size_t least = SIZE_MAX;
  for (size_t i = 0; i < RH_MIN_OF(count, MOST_STARTS); i++) {
    const size_t size = rh_persistent_set_mark(scheduler, &actions[i], least - 1);
    best = size < least ? &actions[i] : best;
    least = RH_MIN_OF(least, size);
    if (best && !scheduler->orders_teardown)
      return partition(scheduler, count, is_in_set);
  }
  if (!best)
    return count;
  rh_persistent_set_mark(scheduler, best, least);
  return partition(scheduler, count, is_in_set);
}

static bool is_obsolete(rh_scheduler *scheduler, const rh_enabled_action *enabled) {
  return enabled->deferred ? rh_deferred_is_obsolete(scheduler, enabled->deferred)
                           : enabled->executor->is_lost;
}

// Conflicting hosts may have finished since this one blocked. Releasing it with no choice makes the
// choices the same whatever the timing was.
static bool is_independent(rh_scheduler *scheduler, const rh_enabled_action *enabled) {
  if (enabled->executor && has_conflict(host_of(enabled->executor), &enabled->action))
    return false;
  return !scheduler->orders_teardown || rh_persistent_set_mark(scheduler, enabled, 1) == 1;
}

// All are tested before any is released, and what they then defer joins the end of the list.
static rh_status release_all(rh_scheduler *scheduler, predicate *is_due, bool *has_released) {
  const size_t count = scheduler->waiting.count;
  scheduler->waiting.count = scheduler->due.count = 0;
  for (size_t i = 0; i < count; i++) {
    const rh_enabled_action enabled = scheduler->waiting.items[i];
    if (is_due(scheduler, &enabled))
      RH_TRY(RH_PUSH(&scheduler->engine->state.arena, scheduler->due, enabled));
    else
      scheduler->waiting.items[scheduler->waiting.count++] = enabled;
  }
  for (size_t i = 0; i < scheduler->due.count; i++) {
    const rh_enabled_action *enabled = &scheduler->due.items[i];
    if (enabled->deferred || !enabled->executor->is_lost)
      RH_TRY(release(scheduler, enabled, false));
  }
  *has_released = scheduler->due.count;
  return RH_OK;
}

// The hosts that wait for this are not in `waiting`, and ask again.
static void let_time_pass(rh_scheduler *scheduler) {
  const rh_engine_state *state = &scheduler->engine->state;
  scheduler->has_time_passed = true;
  for (size_t i = 0; i < state->hosts.count; i++) {
    rh_virtual_host *host = state->hosts.items[i];
    if (rh_scheduled(host) && rh_scheduled(host)->has_spent_time)
      rh_executor_host_recheck(host, RH_WAIT_TURN);
  }
}

rh_status rh_scheduler_grant(rh_scheduler *scheduler) {
  const rh_run_mode *chooser = scheduler->chooser;
  rh_engine_state *state = &scheduler->engine->state;
  state->now = RH_MAX_OF(state->now, state->event_queue.latest);
  if (!scheduler->has_time_passed) {
    let_time_pass(scheduler);
    return RH_OK;
  }
  bool has_released;
  RH_TRY(release_all(scheduler, is_obsolete, &has_released));
  if (!has_released && !chooser->no_reduction)
    RH_TRY(release_all(scheduler, is_independent, &has_released));
  if (has_released)
    return RH_OK;
  rh_enabled_action *actions = scheduler->waiting.items;
  const size_t count = partition(scheduler, scheduler->waiting.count, can_act);
  if (count == 0) {
    // They go on to wait for the locks or the queue, where the wait graph can see them.
    while (scheduler->waiting.count)
      RH_TRY(release(scheduler, &actions[--scheduler->waiting.count], false));
    return RH_OK;
  }
  const rh_choice_point point = {
      actions, count, chooser->no_reduction ? count : find_persistent_set(scheduler, count),
      scheduler->depth++, scheduler->state};
  size_t choice = 0;
  RH_TRY(chooser->choose(chooser, &point, &choice));
  const rh_enabled_action chosen = actions[choice];
  memmove(&actions[choice], &actions[choice + 1],
          (--scheduler->waiting.count - choice) * sizeof *actions);
  return release(scheduler, &chosen, true);
}

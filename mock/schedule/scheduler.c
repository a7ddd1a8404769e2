#include "mock/schedule/scheduler.h"

#include "mock/engine/teardown.h"
#include "mock/schedule/conflicts.h"
#include "mock/schedule/deferral.h"
#include "mock/schedule/persistent_set.h"
#include "runtime/executor/executor.h"
#include "runtime/thunks/classes.h"

// A smaller set of candidates is looked for from this many.
enum {
  MOST_SEEDS = 16
};

static const rh_run_mode *chooser_of(const rh_engine *engine) {
  const rh_run_mode *run_mode = engine->state.setup.run_mode;
  return run_mode && run_mode->choose ? run_mode : NULL;
}

bool rh_scheduler_is_active(const rh_engine *engine) {
  const rh_run_mode *chooser = chooser_of(engine);
  return (chooser && chooser->is_plain) || engine->state.turns.orders_teardown ||
         ((chooser || engine->state.setup.seed) && rh_job_has_contention(engine->state.setup.job));
}

bool rh_scheduler_order_teardown(const rh_engine *engine) {
  const rh_run_mode *chooser = chooser_of(engine);
  return chooser && chooser->orders_teardown && rh_job_has_teardown(engine->state.setup.job);
}

bool rh_scheduler_await_time(rh_virtual_host *host, const rh_host_action *action) {
  rh_gate *gate = host->gate;
  // A call that comes again has only waited for its clique to be made.
  const bool comes_again = action->stage > 0 && rh_communicates(action->thunk->info.kind);
  gate->has_spent_time |= (gate->was_launch && !comes_again) || gate->slept;
  // Nothing may come between the launches of a graph, and timing decides who asks for a clique.
  return gate->has_spent_time && !host->engine->state.turns.has_time_passed && !host->is_in_graph &&
         action->kind != RH_ACTION_CLIQUE_LOCK;
}

rh_status rh_scheduler_join(rh_virtual_host *host) {
  rh_engine_state *state = &host->engine->state;
  RH_TRY(RH_ENSURE(&state->turns.processes, &state->arena,
                   rh_key_of(host->base.executor->process, 0), host->gate->process));
  return RH_PUSH(&state->arena, host->gate->process->hosts, host);
}

static bool has_conflict(const rh_virtual_host *host, const rh_host_action *action) {
  size_t cursor = 0;
  return rh_may_conflict(host->base.executor, action) &&
         rh_next_conflicting_host(host, action, &cursor);
}

static uint64_t progress_of(const rh_virtual_host *host) {
  const uint64_t who = rh_executor_identity(host->base.executor);
  return rh_mix(rh_mix(who + 1) + host->gate->actions);
}

static void add_signature(rh_engine *engine, uint64_t who, uint64_t tag, uint64_t detail) {
  const uint64_t signature[] = {who, tag, detail};
  const rh_key added = rh_key_of_bytes(signature, sizeof signature, 0);
  rh_key *state = &engine->state.turns.state;
  *state = (rh_key){state->high + added.high, state->low + added.low};
}

static void mix_in(rh_virtual_host *host, uint64_t tag, uint64_t detail) {
  add_signature(host->engine, progress_of(host), tag, detail);
}

void rh_scheduler_note_abort(const rh_virtual_communicator *communicator) {
  rh_engine *engine = (rh_engine *)communicator->base.device->backend;
  if (engine->state.turns.orders_teardown && engine->state.running)
    add_signature(engine, progress_of(engine->state.running) + engine->state.turns.launches,
                  rh_clique_key_hash(&communicator->base.key),
                  (uint64_t)communicator->base.rank.value << 32 | communicator->transfers);
}

// A state is known by the actions so far, and for each that was chosen, by how far the other hosts
// of its device had got. Who had a mutex first leaves no trace on another device, so n devices that
// take one make 2^n states, and not n! of them.
static void add_to_state(rh_virtual_host *host, const rh_host_action *action, bool was_chosen) {
  const rh_virtual_device *device = (const rh_virtual_device *)host->base.device;
  uint64_t others = was_chosen ? host->gate->process->clique_locks : 0;
  for (size_t i = 0; was_chosen && i < device->hosts.count; i++)
    if (device->hosts.items[i] != host && device->hosts.items[i]->gate)
      others += progress_of(device->hosts.items[i]);
  // A mutex whose owner has finished has no rival, and yet is not taken.
  mix_in(host, rh_blocker_of(host->base.executor, action) ? UINT64_MAX : 0, others);
  host->gate->actions++;
  host->gate->process->clique_locks += was_chosen && action->kind == RH_ACTION_CLIQUE_LOCK;
}

static rh_status reenter(rh_engine *engine, rh_task *task) {
  (void)engine;
  rh_gate *gate = RH_CONTAINER(task, rh_gate, reentry);
  gate->has_turn = true;
  rh_wake_all(&gate->waiters);
  return RH_OK;
}

rh_status rh_scheduler_ask(rh_virtual_host *host, const rh_host_action *action) {
  rh_engine_state *state = &host->engine->state;
  rh_executor *executor = host->base.executor;
  const rh_run_mode *chooser = chooser_of(host->engine);
  const bool is_plain = chooser && chooser->is_plain;
  if (host->gate->has_turn) {
    host->gate->has_turn = false;
    return RH_OK;
  }
  const bool races = state->turns.orders_teardown && rh_races_with_teardown(host, action);
  if (!races && !rh_may_conflict(executor, action) && !(is_plain && rh_is_launch(executor, action)))
    return RH_OK;
  // Counting actions does not tell where a host is: a call that finds its clique not yet made takes
  // two, and whether it does depends on other devices.
  if (action->thunk)
    mix_in(host, (uint64_t)action->thunk->info.index + 1, action->stage);
  // Even a plain search lets the job be set up before a fault that has a time can strike.
  if (!races && !(is_plain && state->turns.has_time_passed) && !has_conflict(host, action)) {
    add_to_state(host, action, false);
    return RH_OK;
  }
  host->gate->action = *action;
  rh_park(executor, &host->gate->waiters, (rh_wait){RH_WAIT_TURN, NULL, host->gate});
  if (chooser)
    return RH_PUSH(
        &state->arena, state->turns.waiting,
        (rh_enabled_action){executor, *action, {host->base.device->id, executor->program->index}});
  host->gate->reentry.run = reenter;
  return rh_engine_schedule(host->engine, &host->gate->reentry, host->clock.time);
}

static rh_virtual_host *host_of(const rh_executor *executor) {
  return (rh_virtual_host *)executor->host;
}

static rh_status release_deferred(rh_engine *engine, const rh_enabled_action *candidate) {
  const rh_turn *turn = &candidate->turn;
  uint64_t *launches = &engine->state.turns.launches;
  const uint64_t what =
      rh_mix(rh_mix((uint64_t)turn->device.value << 32 | turn->number) + turn->peer + 1);
  // What a buffered send has done by the time of a fault depends on which launches came before.
  if (!rh_deferred_is_void(engine, candidate->deferred)) {
    add_signature(engine, what, turn->kind, turn->kind == RH_TURN_FAULT ? *launches : 0);
    *launches += turn->kind == RH_TURN_LAUNCH ? what : 0;
  }
  return rh_deferred_release(engine, candidate->deferred);
}

static rh_status release(rh_engine *engine, const rh_enabled_action *candidate, bool was_chosen) {
  if (candidate->deferred)
    return release_deferred(engine, candidate);
  rh_virtual_host *host = host_of(candidate->executor);
  if (host->gate->action.kind == RH_ACTION_LOSS)
    mix_in(host, RH_ACTION_LOSS, engine->state.turns.launches);
  add_to_state(host, &host->gate->action, was_chosen && has_conflict(host, &host->gate->action));
  host->gate->has_turn = true;
  rh_wake_all(&host->gate->waiters);
  return RH_OK;
}

typedef bool test(rh_engine *engine, const rh_enabled_action *candidate);

// Moves those of the first `count` that pass the test to the front, in their order, and counts
// them.
static size_t sift(rh_engine *engine, size_t count, test *is_wanted) {
  rh_enabled_action *candidates = engine->state.turns.waiting.items;
  size_t wanted = 0;
  for (size_t i = 0; i < count; i++) {
    const rh_enabled_action candidate = candidates[i];
    if (!is_wanted(engine, &candidate))
      continue;
    memmove(&candidates[wanted + 1], &candidates[wanted], (i - wanted) * sizeof candidate);
    candidates[wanted++] = candidate;
  }
  return wanted;
}

static bool is_in_set(rh_engine *engine, const rh_enabled_action *candidate) {
  return rh_persistent_set_has(engine, candidate);
}

static bool can_act(rh_engine *engine, const rh_enabled_action *candidate) {
  if (candidate->deferred)
    return !rh_deferred_before(engine, candidate->deferred);
  return !rh_blocker_of(candidate->executor, &candidate->action) &&
         !rh_finds_queue_full(candidate->executor, &candidate->action);
}

// Among hosts alone the first set will do. A fault comes first, and its set is often the largest.
static size_t find_needed(rh_engine *engine, size_t count) {
  const rh_enabled_action *candidates = engine->state.turns.waiting.items;
  const rh_enabled_action *best = NULL;
  size_t least = SIZE_MAX;
  for (size_t i = 0; i < RH_MIN_OF(count, MOST_SEEDS); i++) {
    const size_t size = rh_persistent_set_mark(engine, &candidates[i], least - 1);
    best = size < least ? &candidates[i] : best;
    least = RH_MIN_OF(least, size);
    if (best && !engine->state.turns.orders_teardown)
      return sift(engine, count, is_in_set);
  }
  if (!best)
    return count;
  rh_persistent_set_mark(engine, best, least);
  return sift(engine, count, is_in_set);
}

static bool is_void(rh_engine *engine, const rh_enabled_action *candidate) {
  return candidate->deferred ? rh_deferred_is_void(engine, candidate->deferred)
                             : candidate->executor->is_lost;
}

// Rivals may have finished since a host came. Letting it go unasked makes the choices the same
// whatever the timing was.
static bool is_unrivalled(rh_engine *engine, const rh_enabled_action *candidate) {
  if (candidate->executor && has_conflict(host_of(candidate->executor), &candidate->action))
    return false;
  return !engine->state.turns.orders_teardown || rh_persistent_set_mark(engine, candidate, 1) == 1;
}

// All are tested before any is let go, and what they then defer joins the end of the list.
static rh_status release_all(rh_engine *engine, test *is_due, bool *has_released) {
  rh_engine_state *state = &engine->state;
  const size_t count = state->turns.waiting.count;
  state->turns.waiting.count = state->turns.due.count = 0;
  for (size_t i = 0; i < count; i++) {
    const rh_enabled_action candidate = state->turns.waiting.items[i];
    if (is_due(engine, &candidate))
      RH_TRY(RH_PUSH(&state->arena, state->turns.due, candidate));
    else
      state->turns.waiting.items[state->turns.waiting.count++] = candidate;
  }
  for (size_t i = 0; i < state->turns.due.count; i++) {
    const rh_enabled_action *candidate = &state->turns.due.items[i];
    if (candidate->deferred || !candidate->executor->is_lost)
      RH_TRY(release(engine, candidate, false));
  }
  *has_released = state->turns.due.count;
  return RH_OK;
}

// The hosts that wait for this are no candidates, and ask again.
static void let_time_pass(rh_engine_state *state) {
  state->turns.has_time_passed = true;
  for (size_t i = 0; i < state->hosts.count; i++) {
    rh_virtual_host *host = state->hosts.items[i];
    if (host->gate && host->gate->has_spent_time)
      rh_gate_nudge(host, RH_WAIT_TURN);
  }
}

rh_status rh_scheduler_grant(rh_engine *engine) {
  rh_engine_state *state = &engine->state;
  const rh_run_mode *chooser = chooser_of(engine);
  state->now = RH_MAX_OF(state->now, state->event_queue.latest);
  if (!state->turns.has_time_passed) {
    let_time_pass(state);
    return RH_OK;
  }
  bool has_released;
  RH_TRY(release_all(engine, is_void, &has_released));
  if (!has_released && !chooser->is_plain)
    RH_TRY(release_all(engine, is_unrivalled, &has_released));
  if (has_released)
    return RH_OK;
  rh_enabled_action *candidates = state->turns.waiting.items;
  const size_t count = sift(engine, state->turns.waiting.count, can_act);
  if (count == 0) {
    // They go on to wait for the locks or the queue, where the wait graph can see them.
    while (state->turns.waiting.count)
      RH_TRY(release(engine, &candidates[--state->turns.waiting.count], false));
    return RH_OK;
  }
  const rh_choice_point fork = {candidates, count,
                                chooser->is_plain ? count : find_needed(engine, count),
                                state->turns.forks++, state->turns.state};
  size_t choice = 0;
  RH_TRY(chooser->choose(chooser, &fork, &choice));
  const rh_enabled_action chosen = candidates[choice];
  memmove(&candidates[choice], &candidates[choice + 1],
          (--state->turns.waiting.count - choice) * sizeof *candidates);
  return release(engine, &chosen, true);
}

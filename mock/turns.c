#include "mock/turns.h"

#include "mock/rivals.h"
#include "runtime/executor.h"

// A smaller set of candidates is looked for from this many.
enum {
  MOST_SEEDS = 16
};

static const rh_experiment *chooser_of(const rh_world *world) {
  const rh_experiment *experiment = world->state.setup.experiment;
  return experiment && experiment->choose ? experiment : NULL;
}

bool rh_turns_are_taken(const rh_world *world) {
  const rh_experiment *chooser = chooser_of(world);
  return (chooser && chooser->is_plain) ||
         ((chooser || world->state.setup.seed) && rh_job_has_contention(world->state.setup.job));
}

rh_status rh_turns_join(rh_virtual_host *host) {
  rh_world_state *state = &host->world->state;
  RH_TRY(RH_ENSURE(&state->turns.processes, &state->arena,
                   rh_key_of(host->base.executor->process, 0), host->gate->process));
  return RH_PUSH(&state->arena, host->gate->process->hosts, host);
}

static bool has_rival(const rh_virtual_host *host, const rh_host_action *action) {
  size_t cursor = 0;
  return rh_is_contestable(host->base.executor, action) && rh_next_rival(host, action, &cursor);
}

static uint64_t progress_of(const rh_virtual_host *host) {
  const uint64_t who = rh_executor_identity(host->base.executor);
  return rh_mix(rh_mix(who + 1) + host->gate->actions);
}

// Who has to move before the action can be taken, or NULL.
static const rh_executor *blocker_of(const rh_executor *executor, const rh_host_action *action) {
  if (action->kind == RH_ACTION_GPU_LOCK)
    return rh_gpu_lock_blocker(executor);
  const bool is_mutex = action->thunk && action->thunk->info.kind == RH_THUNK_LOCK;
  return is_mutex ? rh_mutex_owner(executor, action->thunk->subject) : NULL;
}

static void mix_in(rh_virtual_host *host, uint64_t tag, uint64_t detail) {
  const uint64_t signature[] = {progress_of(host), tag, detail};
  const rh_key added = rh_key_of_bytes(signature, sizeof signature, 0);
  rh_key *state = &host->world->state.turns.state;
  *state = (rh_key){state->high + added.high, state->low + added.low};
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
  mix_in(host, blocker_of(host->base.executor, action) ? UINT64_MAX : 0, others);
  host->gate->actions++;
  host->gate->process->clique_locks += was_chosen && action->kind == RH_ACTION_CLIQUE_LOCK;
}

static rh_status reenter(rh_world *world, rh_task *task) {
  (void)world;
  rh_gate *gate = RH_CONTAINER(task, rh_gate, reentry);
  gate->has_turn = true;
  rh_wake_all(&gate->waiters);
  return RH_OK;
}

rh_status rh_turns_ask(rh_virtual_host *host, const rh_host_action *action) {
  rh_world_state *state = &host->world->state;
  rh_executor *executor = host->base.executor;
  const rh_experiment *chooser = chooser_of(host->world);
  const bool is_plain = chooser && chooser->is_plain;
  if (host->gate->has_turn) {
    host->gate->has_turn = false;
    return RH_OK;
  }
  if (!rh_is_contestable(executor, action) && !(is_plain && rh_is_launch(executor, action)))
    return RH_OK;
  // Counting actions does not tell where a host is: a call that finds its clique not yet made takes
  // two, and whether it does depends on other devices.
  if (action->thunk)
    mix_in(host, (uint64_t)action->thunk->info.index + 1, action->stage);
  if (!is_plain && !has_rival(host, action)) {
    add_to_state(host, action, false);
    return RH_OK;
  }
  host->gate->action = *action;
  rh_park(executor, &host->gate->waiters, (rh_wait){RH_WAIT_TURN, NULL, host->gate});
  if (chooser)
    return RH_PUSH(&state->arena, state->turns.waiting, (rh_candidate){executor, *action});
  host->gate->reentry.run = reenter;
  return rh_world_schedule(host->world, &host->gate->reentry, host->clock.time);
}

static rh_virtual_host *host_of(const rh_executor *executor) {
  return (rh_virtual_host *)executor->host;
}

static void release(const rh_executor *executor, bool was_chosen) {
  rh_virtual_host *host = host_of(executor);
  add_to_state(host, &host->gate->action, was_chosen);
  host->gate->has_turn = true;
  rh_wake_all(&host->gate->waiters);
}

// Marks the candidates without one of which the host cannot act, and those that could then come
// between. False if it waits for something that any host might bring about.
static bool gather(const rh_executor *executor, uint64_t visit) {
  rh_virtual_host *host = host_of(executor);
  if (host->is_finished || host->gate->visit == visit)
    return true;
  host->gate->visit = visit;
  if (executor->wait.kind == RH_WAIT_PROGRAM)
    return gather(executor->wait.object, visit);
  if (executor->wait.kind != RH_WAIT_TURN || rh_finds_queue_full(executor, &host->gate->action))
    return false;
  const rh_executor *blocker = blocker_of(executor, &host->gate->action);
  if (blocker)
    return gather(blocker, visit);
  size_t cursor = 0;
  for (const rh_virtual_host *rival; (rival = rh_next_rival(host, &host->gate->action, &cursor));)
    if (!gather(rival->base.executor, visit))
      return false;
  return true;
}

// Moves those for which `is_wanted` holds to the front, in their order, and counts them.
static size_t sift(rh_candidate *candidates, size_t count,
                   bool (*is_wanted)(const rh_candidate *candidate, uint64_t visit),
                   uint64_t visit) {
  size_t wanted = 0;
  for (size_t i = 0; i < count; i++) {
    const rh_candidate candidate = candidates[i];
    if (!is_wanted(&candidate, visit))
      continue;
    memmove(&candidates[wanted + 1], &candidates[wanted], (i - wanted) * sizeof candidate);
    candidates[wanted++] = candidate;
  }
  return wanted;
}

static bool was_visited(const rh_candidate *candidate, uint64_t visit) {
  return host_of(candidate->executor)->gate->visit == visit;
}

static bool can_act(const rh_candidate *candidate, uint64_t visit) {
  (void)visit;
  return !blocker_of(candidate->executor, &candidate->action) &&
         !rh_finds_queue_full(candidate->executor, &candidate->action);
}

// A persistent set: no run of the other hosts alone can get in the way of any of its actions, so
// every ending is reached by taking one of them first.
static size_t find_needed(rh_world_state *state, size_t count) {
  rh_candidate *candidates = state->turns.waiting.items;
  for (size_t seed = 0; seed < RH_LESSER(count, MOST_SEEDS); seed++) {
    const uint64_t visit = ++state->turns.visits;
    if (gather(candidates[seed].executor, visit))
      return sift(candidates, count, was_visited, visit);
  }
  return count;
}

// Rivals may have finished since a host came. Letting it go unasked makes the choices the same
// whatever the timing was.
static bool release_unrivalled(rh_world_state *state, bool is_plain) {
  const size_t count = state->turns.waiting.count;
  state->turns.waiting.count = 0;
  for (size_t i = 0; i < count; i++) {
    const rh_candidate candidate = state->turns.waiting.items[i];
    if (candidate.executor->is_lost)
      continue;
    if (is_plain || has_rival(host_of(candidate.executor), &candidate.action))
      state->turns.waiting.items[state->turns.waiting.count++] = candidate;
    else
      release(candidate.executor, false);
  }
  return state->turns.waiting.count < count;
}

rh_status rh_turns_grant(rh_world *world) {
  rh_world_state *state = &world->state;
  const rh_experiment *chooser = chooser_of(world);
  state->now = RH_GREATER(state->now, state->agenda.latest);
  if (release_unrivalled(state, chooser->is_plain))
    return RH_OK;
  rh_candidate *candidates = state->turns.waiting.items;
  const size_t count = sift(candidates, state->turns.waiting.count, can_act, 0);
  if (count == 0) {
    // They go on to wait for the locks or the queue, where the wait graph can see them.
    for (; state->turns.waiting.count; state->turns.waiting.count--)
      release(candidates[state->turns.waiting.count - 1].executor, false);
    return RH_OK;
  }
  const rh_fork fork = {candidates, count, chooser->is_plain ? count : find_needed(state, count),
                        state->turns.forks++, state->turns.state};
  size_t choice = 0;
  RH_TRY(chooser->choose(chooser, &fork, &choice));
  release(candidates[choice].executor, true);
  memmove(&candidates[choice], &candidates[choice + 1],
          (--state->turns.waiting.count - choice) * sizeof *candidates);
  return RH_OK;
}

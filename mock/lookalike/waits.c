#include "mock/lookalike/waits.h"

#include "base/units.h"
#include "mock/lookalike/diagnosis.h"
#include "mock/lookalike/recorder.h"

#define LONGEST_IDLE_WAIT (30 * RH_SECOND)

enum {
  MOST_NOTED_THREADS = 12
};

static bool has_gate_to_pass(const rh_waiter *waiter) {
  const rh_client_process *process = waiter->caller->process;
  return process->reached_gates && process->compute && !process->is_computing &&
         waiter->role <= RH_WAITS_FOR_VALUE;
}

static bool may_return(const rh_waiter *waiter) {
  return waiter->is_released || waiter->is_over(waiter);
}

bool rh_is_stuck(const rh_waiter *waiter) {
  return !waiter->caller->process->is_gone && !may_return(waiter) && !has_gate_to_pass(waiter);
}

void rh_wake_waiters(rh_lookalike *state) {
  for (const rh_waiter *waiter = state->waiters; waiter; waiter = waiter->next)
    if (state->is_over || !rh_is_stuck(waiter))
      pthread_cond_signal(&waiter->caller->wakeup);
}

static void sleep_once(rh_lookalike *state, rh_waiter *waiter) {
  waiter->next = state->waiters;
  state->waiters = waiter->caller->waiter = waiter;
  while (!state->is_over && rh_is_stuck(waiter))
    pthread_cond_wait(&waiter->caller->wakeup, &state->lock);
  rh_waiter **link = &state->waiters;
  while (*link != waiter)
    link = &(*link)->next;
  *link = waiter->next;
  waiter->caller->waiter = NULL;
}

void rh_block_thread(rh_lookalike *state, rh_waiter waiter) {
  waiter.since = rh_lookalike_time(state);
  waiter.caller = rh_this_caller;
  rh_lookalike_advance(state);
  while (!may_return(&waiter)) {
    if (has_gate_to_pass(&waiter))
      rh_this_process()->pass_gate(state);
    else
      sleep_once(state, &waiter);
    rh_resume_call(state);
  }
  if (waiter.role == RH_WAITS_AS_HOST && waiter.gpu->connecting_calls)
    rh_recorder_assume_connected(state);
  if (waiter.record)
    waiter.record(state, &waiter);
}

static void note_waiter(rh_lookalike *state, const rh_waiter *waiter) {
  const rh_call_origin *origin = &waiter->caller->origin;
  rh_recorder_note(state, "a thread %s %s on device %d%s%s",
                   waiter->is_over ? "waits in" : "polls with",
                   origin->name ? origin->name : waiter->call, waiter->gpu->ordinal,
                   origin->source ? ", from " : "", origin->source ? origin->source : "");
}

static int compare_waiters(const void *a, const void *b) {
  return RH_ORDER((*(const rh_waiter *const *)a)->gpu->ordinal,
                  (*(const rh_waiter *const *)b)->gpu->ordinal);
}

// They are taken by device, since the order in which they came is chance.
static void record_waiters(rh_lookalike *state, const rh_waiter *waiters) {
  RH_VECTOR(const rh_waiter *) sorted = {0};
  for (const rh_waiter *waiter = waiters; waiter; waiter = waiter->next)
    if ((waiter->role == RH_WAITS_AS_HOST || waiter->role == RH_WAITS_TO_EXIT) &&
        !waiter->caller->process->is_gone)
      RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, sorted, waiter));
  RH_SORT(sorted, compare_waiters);
  for (size_t i = 0; i < RH_MIN_OF(sorted.count, MOST_NOTED_THREADS); i++)
    note_waiter(state, sorted.items[i]);
  if (sorted.count > MOST_NOTED_THREADS)
    rh_recorder_note(state, "and %zu more", sorted.count - MOST_NOTED_THREADS);
  for (size_t i = 0; i < sorted.count; i++) {
    state->origin = sorted.items[i]->caller->origin;
    if (sorted.items[i]->record)
      sorted.items[i]->record(state, sorted.items[i]);
  }
  state->origin = (rh_call_origin){0};
}

bool rh_has_callbacks(const rh_lookalike *state) {
  bool has_callbacks = state->running_callbacks;
  for (size_t i = 0; i < state->live_processes.count; i++)
    has_callbacks |= state->live_processes.items[i]->callbacks ||
                     state->live_processes.items[i]->runs_host_function;
  return has_callbacks;
}

void rh_end_as_deadlock(rh_lookalike *state, const char *why) {
  record_waiters(state, state->waiters);
  const bool differs = rh_diagnosis_conclude(state) == RH_OUTCOME_MISMATCH;
  rh_lookalike_end(state, differs ? RH_OUTCOME_MISMATCH : RH_OUTCOME_DEADLOCK, "%s", why);
}

bool rh_release_value_waiters(rh_lookalike *state) {
  bool has_released = false;
  for (rh_waiter *waiter = state->waiters; waiter; waiter = waiter->next)
    if (waiter->role == RH_WAITS_FOR_VALUE)
      has_released = waiter->is_released = true;
  if (has_released)
    rh_lookalike_advance(state);
  return has_released;
}

rh_nanoseconds rh_idle_time(rh_lookalike *state) {
  const rh_nanoseconds now = rh_monotonic_time();
  if (!state->idle_since || state->idle_activity != state->activity || rh_has_callbacks(state))
    state->idle_since = now;
  state->idle_activity = state->activity;
  return now - state->idle_since;
}

// With no deadline, time runs only while no call changes anything.
void rh_check_time(rh_lookalike *state, rh_waiter *poller) {
  const rh_nanoseconds deadline = state->options.deadline;
  const bool is_up =
      deadline ? rh_monotonic_time() >= deadline : rh_idle_time(state) >= LONGEST_IDLE_WAIT;
  if (!is_up || rh_release_value_waiters(state))
    return;
  if (poller)
    poller->next = state->waiters;
  record_waiters(state, poller ? poller : state->waiters);
  if (!rh_has_callbacks(state))
    rh_diagnosis_conclude(state);
  if (deadline)
    rh_lookalike_end(state, RH_OUTCOME_TIMEOUT,
                     "the program was still waiting when --timeout passed");
  rh_lookalike_end(
      state, RH_OUTCOME_TIMEOUT,
      "the program waited for %s with no progress; if it is only slow, give a longer --timeout",
      rh_format_time((double)LONGEST_IDLE_WAIT).text);
}

void rh_note_poll(rh_lookalike *state, rh_waiter poller) {
  poller.caller = rh_this_caller;
  poller.since = rh_lookalike_time(state);
  rh_this_process()->latest_poll = rh_monotonic_time();
  if (has_gate_to_pass(&poller))
    rh_this_process()->pass_gate(state);
  else if (rh_recorder_is_on(state))
    rh_check_time(state, &poller);
}

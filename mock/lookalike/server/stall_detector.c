#include "mock/lookalike/server/stall_detector.h"

#include <unistd.h>

#include "base/units.h"
#include "mock/lookalike/recorder.h"
#include "mock/lookalike/server/endings.h"
#include "mock/lookalike/server/process_files.h"
#include "mock/lookalike/waits.h"

#define SAMPLE_PERIOD (20000 * RH_MICROSECOND)

// A rank that has this much CPU time in a second is computing.
#define LEAST_COMPUTING (RH_SECOND / 50)

enum {
  // The threads are read one by one, so one sample could find each asleep in turn.
  SAMPLES_FOR_PROOF = 4,

  // A thread in MPI never sleeps, and may be about to return.
  SAMPLES_WITH_MPI = 75
};

typedef struct sample {
  const rh_lookalike *state;
  rh_arena arena;
  uint64_t history;
  bool needs_relatives; // a process that makes no calls could end some wait
  bool has_mpi_wait;
} sample;

// A thread has a second caller during a call from within a call, which is the later.
static const rh_caller *caller_of(const rh_client_process *process, int thread) {
  const rh_caller *found = NULL;
  for (size_t i = 0; i < process->callers.count; i++)
    if (process->callers.items[i]->thread == thread && !(found && found->waiter))
      found = process->callers.items[i];
  return found;
}

static bool is_thread_stalled(sample *s, const rh_client_process *process, int thread) {
  const rh_caller *caller = caller_of(process, thread);
  if (caller && caller->waiter)
    return rh_is_stuck(caller->waiter);
  if (!caller && process->is_attached)
    return true;
  const rh_thread_sample seen = rh_sample_thread(process->pid, thread);
  if (caller && caller->mpi_call) {
    s->has_mpi_wait = true;
    s->history += caller->mpi_calls;
    return seen.activity != RH_THREAD_IS_STOPPED && rh_have_all_ranks_come(s->state);
  }
  // MPI starts threads that watch its sockets, and that never call CUDA.
  if (!caller && process->is_under_mpi && thread != process->pid &&
      (seen.activity == RH_THREAD_POLLS || seen.activity == RH_THREAD_AWAITS_DESCRIPTOR))
    return true;
  s->history += seen.history;
  s->needs_relatives |= seen.activity == RH_THREAD_AWAITS_RELATIVE || seen.awaits_children;
  return seen.activity >= RH_THREAD_AWAITS_RELATIVE && !seen.awaits_signals;
}

static bool takes_part(const rh_client_process *process) {
  return process->has_called || process->rank >= 0;
}

// An adapter's rank that waits anywhere else may be woken by a thread that is ignored.
static bool is_process_stalled(sample *s, const rh_client_process *process) {
  rh_process_ids threads = {0};
  bool is_waiting = !process->is_attached;
  for (size_t i = 0; i < process->callers.count; i++)
    is_waiting |= process->callers.items[i]->waiter != NULL;
  bool is_stalled = is_waiting && rh_list_threads(&s->arena, process->pid, &threads);
  for (size_t i = 0; is_stalled && i < threads.count; i++)
    is_stalled = is_thread_stalled(s, process, threads.items[i]);
  return is_stalled;
}

// This is for a shell, a launcher, or a process that has yet to make a call.
static bool is_relative_stalled(sample *s, int pid) {
  for (size_t i = 0; i < s->state->live_processes.count; i++)
    if (s->state->live_processes.items[i]->pid == pid &&
        takes_part(s->state->live_processes.items[i]))
      return true;
  rh_process_ids threads = {0};
  bool is_stalled = rh_list_threads(&s->arena, pid, &threads);
  for (size_t i = 0; is_stalled && i < threads.count; i++) {
    const rh_thread_sample seen = rh_sample_thread(pid, threads.items[i]);
    s->history += seen.history;
    is_stalled = seen.activity >= RH_THREAD_AWAITS_DESCRIPTOR;
  }
  return is_stalled;
}

static bool are_relatives_stalled(sample *s) {
  rh_process_ids all = {0};
  bool is_stalled = rh_list_children(&s->arena, s->state->options.ancestor, &all);
  for (size_t i = 0; is_stalled && i < all.count; i++)
    is_stalled =
        is_relative_stalled(s, all.items[i]) && rh_list_children(&s->arena, all.items[i], &all);
  return is_stalled;
}

// Returns a fingerprint of the program if none of its threads can go on, and otherwise 0. A process
// that has made no call yet could still join a communicator that is being made.
static uint64_t take_sample(const rh_lookalike *state, bool *has_mpi_wait) {
  sample s = {state, .history = state->activity + 1,
              .needs_relatives = state->open_meetings && !rh_have_all_ranks_come(state)};
  bool is_stalled = !rh_has_callbacks(state);
  for (size_t i = 0; is_stalled && i < state->live_processes.count; i++)
    is_stalled = !takes_part(state->live_processes.items[i]) ||
                 is_process_stalled(&s, state->live_processes.items[i]);
  is_stalled = is_stalled && (!s.needs_relatives || are_relatives_stalled(&s));
  rh_arena_free(&s.arena);
  *has_mpi_wait = s.has_mpi_wait;
  return is_stalled ? s.history : 0;
}

static bool has_stuck_waiter(const rh_lookalike *state) {
  for (const rh_waiter *waiter = state->waiters; waiter; waiter = waiter->next)
    if (waiter->role != RH_WAITS_FOR_WORK && rh_is_stuck(waiter))
      return true;
  return false;
}

// An adapter's ranks compute on the CPU what a GPU would, which may take long. That is progress.
static void note_computing(rh_lookalike *state, rh_nanoseconds since) {
  for (size_t i = 0; i < state->live_processes.count; i++) {
    rh_client_process *process = state->live_processes.items[i];
    clockid_t clock;
    struct timespec used;
    if (!process->is_attached || clock_getcpuclockid(process->pid, &clock) != 0 ||
        clock_gettime(clock, &used) != 0)
      continue;
    bool is_waiting = process->latest_poll >= since;
    for (size_t k = 0; k < process->callers.count; k++)
      is_waiting |= process->callers.items[k]->waiter != NULL;
    const rh_nanoseconds time = used.tv_sec * RH_SECOND + used.tv_nsec;
    state->activity += !is_waiting && time - process->cpu_time >= LEAST_COMPUTING;
    process->cpu_time = time;
  }
}

static void note_mpi_waits(rh_lookalike *state) {
  for (size_t i = 0; i < state->live_processes.count; i++) {
    const rh_client_process *process = state->live_processes.items[i];
    for (size_t k = 0; k < process->callers.count; k++)
      if (process->callers.items[k]->mpi_call)
        rh_recorder_note(state, "%s waits in %s", rh_format_process(process).text,
                         process->callers.items[k]->mpi_call);
  }
}

typedef struct watch {
  uint64_t activity;
  uint64_t stall;
  int samples;
  rh_nanoseconds second; // the start of the one over which CPU time is summed
} watch;

static void look(rh_lookalike *state, watch *w) {
  const rh_nanoseconds now = rh_monotonic_time();
  const bool ends_second = now - w->second >= RH_SECOND;
  if (ends_second) {
    note_computing(state, w->second);
    w->second = now;
  }
  const bool is_quiet = w->activity == state->activity;
  w->activity = state->activity;
  if (!has_stuck_waiter(state))
    return;
  bool has_mpi_wait = false;
  const uint64_t previous = w->stall;
  w->stall = is_quiet ? take_sample(state, &has_mpi_wait) : 0;
  w->samples = w->stall && w->stall == previous ? w->samples + 1 : 0;
  const bool is_proved = w->samples >= (has_mpi_wait ? SAMPLES_WITH_MPI : SAMPLES_FOR_PROOF);
  const bool is_idle = rh_idle_time(state) >= RH_SECOND && ends_second;
  if ((is_proved || is_idle) && rh_release_value_waiters(state))
    return;
  if (is_proved) {
    note_mpi_waits(state);
    rh_end_as_deadlock(state, "every thread of the program waits, so it was stopped");
  }
  rh_check_time(state, NULL);
}

void *rh_watch_for_stalls(void *argument) {
  rh_lookalike *state = argument;
  watch w = {0};
  for (;;) {
    usleep(SAMPLE_PERIOD / RH_MICROSECOND);
    pthread_mutex_lock(&state->lock);
    if (state->is_over)
      rh_lookalike_stop_thread(state);
    look(state, &w);
    pthread_mutex_unlock(&state->lock);
  }
}

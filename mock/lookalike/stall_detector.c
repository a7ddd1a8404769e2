#include "mock/lookalike/stall_detector.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "mock/lookalike/diagnosis.h"
#include "mock/lookalike/recorder.h"

#define SAMPLE_PERIOD (20000 * RH_MICROSECOND)
#define LONGEST_IDLE_WAIT (30 * RH_SECOND)

// The threads are read one by one, so one sample could find each asleep in turn.
enum {
  SAMPLES_FOR_PROOF = 4
};

static void read_thread_file(int thread, const char *name, char *text, size_t size) {
  FILE *file = fopen(rh_format("/proc/self/task/%d/%s", thread, name).text, "r");
  text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
  if (file)
    fclose(file);
}

// Returns whether the address is in memory that other processes may have mapped. Unreadable maps
// prove nothing.
static bool is_shared(unsigned long long address) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char *line = NULL;
  size_t room = 0;
  bool is_private = false;
  while (maps && !is_private && getline(&line, &room, maps) > 0) {
    char *at = line; // "START-END rwxp ..."
    const unsigned long long start = strtoull(at, &at, 16);
    const unsigned long long end = strtoull(at + 1, &at, 16);
    is_private = start <= address && address < end && at[4] == 'p';
  }
  free(line);
  if (maps)
    fclose(maps);
  return !is_private;
}

static bool has_handler(int signal) {
  struct sigaction action;
  return sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
         action.sa_handler != SIG_IGN;
}

// Returns whether the program handles a signal by which timers or other processes report, and so
// may post a semaphore. The signals that end a program are no part of a healthy run.
static bool awaits_signals(void) {
  bool awaits = has_handler(SIGALRM) || has_handler(SIGCHLD) || has_handler(SIGIO) ||
                has_handler(SIGUSR1) || has_handler(SIGUSR2);
  for (int signal = SIGRTMIN; !awaits && signal <= SIGRTMAX; signal++)
    awaits = has_handler(signal);
  return awaits;
}

// Returns whether the thread sleeps until another of this process wakes it, as in pthread_join, a
// mutex or a barrier. `*history` changes whenever it has run.
static bool is_parked(int thread, uint64_t *history) {
  enum {
    ADDRESS_ARGUMENT = 0,
    TIMEOUT_ARGUMENT = 3
  };
  char text[4096];
  read_thread_file(thread, "status", text, sizeof text);
  const char *switches = strstr(text, "voluntary_ctxt_switches");
  *history += rh_mix(rh_key_of_text(switches ? switches : "").low + (uint64_t)thread);
  if (strstr(text, "\nState:\tZ")) // the first thread stays listed after pthread_exit
    return true;
  read_thread_file(thread, "syscall", text, sizeof text);
  char *at = text;
  const long call = strtol(at, &at, 10);
  unsigned long long arguments[TIMEOUT_ARGUMENT + 1];
  for (size_t i = 0; i < RH_LENGTH(arguments); i++)
    arguments[i] = strtoull(at, &at, 16);
  return call == SYS_futex && arguments[TIMEOUT_ARGUMENT] == 0 &&
         !is_shared(arguments[ADDRESS_ARGUMENT]) && !awaits_signals();
}

static bool is_waiting(const rh_lookalike *state, int thread) {
  const rh_waiter *waiter = state->waiters;
  while (waiter && waiter->thread != thread)
    waiter = waiter->next;
  return waiter && !waiter->is_over(waiter);
}

// Returns a fingerprint of the process if none of its threads can go on, and otherwise 0.
static uint64_t sample_threads(const rh_lookalike *state) {
  uint64_t history = state->activity + 1;
  DIR *threads = opendir("/proc/self/task");
  bool is_stalled = threads != NULL;
  for (const struct dirent *entry; is_stalled && (entry = readdir(threads));) {
    const int thread = (int)strtol(entry->d_name, NULL, 10);
    is_stalled = thread == 0 || is_waiting(state, thread) || is_parked(thread, &history);
  }
  if (threads)
    closedir(threads);
  return is_stalled ? history : 0;
}

static void record_waiters(rh_lookalike *state, const rh_waiter *waiters) {
  for (const rh_waiter *waiter = waiters; waiter; waiter = waiter->next) {
    rh_recorder_note(state, "a thread %s %s on device %d",
                     waiter->is_over ? "waits in" : "polls with", waiter->call,
                     waiter->gpu->ordinal);
    if (waiter->record)
      waiter->record(state, waiter);
  }
}

// To the engine, a stream whose callback is still running looks stuck.
static bool has_callbacks(const rh_lookalike *state) {
  return state->callbacks || state->running_callbacks;
}

static _Noreturn void end_as_deadlock(rh_lookalike *state) {
  record_waiters(state, state->waiters);
  const bool differs = rh_diagnosis_conclude(state) == RH_OUTCOME_MISMATCH;
  rh_lookalike_end(state, differs ? RH_OUTCOME_MISMATCH : RH_OUTCOME_DEADLOCK,
                   "every thread of the program waits, so it was stopped");
}

static _Noreturn void end_as_timeout(rh_lookalike *state, const rh_waiter *waiters,
                                     const char *why) {
  record_waiters(state, waiters);
  if (!has_callbacks(state))
    rh_diagnosis_conclude(state);
  rh_lookalike_end(state, RH_OUTCOME_TIMEOUT, "%s", why);
}

void rh_check_unfinished_work(rh_lookalike *state) {
  bool is_idle = true;
  for (int i = 0; i < state->gpu_count; i++)
    is_idle &= !((const rh_virtual_host *)state->gpus[i].host)->pending;
  for (const rh_waiter *waiter = state->waiters; waiter; waiter = waiter->next)
    is_idle &= waiter->is_over(waiter);
  if (is_idle || has_callbacks(state))
    return;
  record_waiters(state, state->waiters);
  const rh_outcome outcome = rh_diagnosis_conclude(state);
  rh_lookalike_end(state, outcome == RH_OUTCOME_MISMATCH ? outcome : RH_OUTCOME_DEADLOCK,
                   "the program exited, and left calls that could never finish");
}

// Returns why to stop waiting, which is empty while there is time. With no deadline, time runs only
// while no call changes anything.
static rh_short_string check_time(const rh_lookalike *state) {
  static _Thread_local uint64_t activity;
  static _Thread_local rh_nanoseconds since;
  const rh_nanoseconds now = rh_monotonic_time();
  if (state->deadline)
    return rh_format(
        "%s", now < state->deadline ? "" : "the program was still waiting when --timeout passed");
  if (!since || activity != state->activity || state->running_callbacks)
    since = now;
  activity = state->activity;
  if (now - since < LONGEST_IDLE_WAIT)
    return (rh_short_string){""};
  return rh_format(
      "the program waited for %s with no progress; if it is only slow, give a longer --timeout",
      rh_format_time((double)LONGEST_IDLE_WAIT).text);
}

void rh_note_poll(rh_lookalike *state, rh_waiter poller) {
  if (!rh_recorder_is_on(state))
    return;
  const rh_short_string why = check_time(state);
  if (!*why.text)
    return;
  poller.next = state->waiters;
  poller.since = rh_lookalike_time(state);
  end_as_timeout(state, &poller, why.text);
}

static void wait_until_over(rh_lookalike *state, const rh_waiter *waiter) {
  uint64_t stall = 0;
  for (int samples = 0; !waiter->is_over(waiter);) {
    const struct timespec until = rh_wall_time_after(SAMPLE_PERIOD);
    // One waiter samples the threads for all.
    if (pthread_cond_timedwait(&state->change, &state->lock, &until) == 0 ||
        !rh_recorder_is_on(state) || state->waiters != waiter)
      continue;
    const uint64_t previous = stall;
    stall = sample_threads(state);
    samples = stall && stall == previous ? samples + 1 : 0;
    if (samples == SAMPLES_FOR_PROOF)
      end_as_deadlock(state);
    const rh_short_string why = check_time(state);
    if (*why.text && !waiter->is_over(waiter))
      end_as_timeout(state, state->waiters, why.text);
  }
}

void rh_block_thread(rh_lookalike *state, rh_waiter waiter) {
  waiter.since = rh_lookalike_time(state);
  rh_lookalike_advance(state);
  waiter.thread = gettid();
  waiter.next = state->waiters;
  state->waiters = &waiter;
  wait_until_over(state, &waiter);
  rh_waiter **link = &state->waiters;
  while (*link != &waiter)
    link = &(*link)->next;
  *link = waiter.next;
  if (waiter.gpu->connecting_calls)
    rh_recorder_assume_connected(state);
  if (waiter.record)
    waiter.record(state, &waiter);
}

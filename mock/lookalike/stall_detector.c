#include "mock/lookalike/stall_detector.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "mock/lookalike/journal.h"

#define LOOK_EVERY (20000 * RH_MICROSECOND)
#define PATIENCE (30 * RH_SECOND)

// The threads are read one by one, so one look could find each asleep in turn.
enum {
  LOOKS_FOR_PROOF = 4
};

static void read_thread_file(int thread, const char *name, char *text, size_t size) {
  FILE *file = fopen(rh_format("/proc/self/task/%d/%s", thread, name).text, "r");
  text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
  if (file)
    fclose(file);
}

// Whether the thread sleeps until another wakes it, as in pthread_join, a mutex or a barrier.
// `*history` changes whenever it has run.
static bool is_parked(int thread, uint64_t *history) {
  enum {
    TIMEOUT_ARGUMENT = 4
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
  unsigned long long argument = 0;
  for (int i = 0; i < TIMEOUT_ARGUMENT; i++)
    argument = strtoull(at, &at, 16);
  return call == SYS_futex && argument == 0;
}

static bool is_waiting(const rh_lookalike *state, int thread) {
  const rh_waiter *waiter = state->waiters;
  while (waiter && waiter->thread != thread)
    waiter = waiter->next;
  return waiter && !waiter->is_over(waiter);
}

// A fingerprint of the process if none of its threads can go on; else 0.
static uint64_t look_for_stall(const rh_lookalike *state) {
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

static _Noreturn void give_up(rh_lookalike *state, const rh_waiter *waiters, rh_outcome outcome,
                              const char *why) {
  for (const rh_waiter *waiter = waiters; waiter; waiter = waiter->next) {
    rh_journal_write(state, "note\ta thread %s %s on device %d",
                     waiter->is_over ? "waits in" : "polls with", waiter->call,
                     waiter->gpu->ordinal);
    if (waiter->journal)
      waiter->journal(state, waiter);
  }
  rh_lookalike_end(state, outcome, "%s", why);
}

// Why to stop waiting; empty while there is time. With no deadline, time runs only while no call
// changes anything.
static rh_short_string check_time(const rh_lookalike *state) {
  static _Thread_local uint64_t activity;
  static _Thread_local rh_nanoseconds since;
  const rh_nanoseconds now = rh_host_time();
  if (state->deadline)
    return rh_format(
        "%s", now < state->deadline ? "" : "the program was still waiting when --timeout passed");
  if (!since || activity != state->activity || state->running_actions)
    since = now;
  activity = state->activity;
  if (now - since < PATIENCE)
    return (rh_short_string){""};
  return rh_format(
      "the program waited for %s with no progress; if it is only slow, give a longer --timeout",
      rh_format_time((double)PATIENCE).text);
}

void rh_note_poll(rh_lookalike *state, rh_waiter poller) {
  if (state->journal < 0)
    return;
  const rh_short_string why = check_time(state);
  if (!*why.text)
    return;
  poller.next = state->waiters;
  give_up(state, &poller, RH_OUTCOME_TIMEOUT, why.text);
}

static void wait_until_over(rh_lookalike *state, const rh_waiter *waiter) {
  uint64_t stall = 0;
  for (int looks = 0; !waiter->is_over(waiter);) {
    const struct timespec until = rh_wall_time_after(LOOK_EVERY);
    // One waiter looks for all.
    if (pthread_cond_timedwait(&state->change, &state->lock, &until) == 0 || state->journal < 0 ||
        state->waiters != waiter)
      continue;
    const uint64_t previous = stall;
    stall = look_for_stall(state);
    looks = stall && stall == previous ? looks + 1 : 0;
    if (looks == LOOKS_FOR_PROOF)
      give_up(state, state->waiters, RH_OUTCOME_DEADLOCK,
              "every thread of the program waits, so it was stopped");
    const rh_short_string why = check_time(state);
    if (*why.text && !waiter->is_over(waiter))
      give_up(state, state->waiters, RH_OUTCOME_TIMEOUT, why.text);
  }
}

void rh_block_thread(rh_lookalike *state, rh_waiter waiter) {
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
    rh_journal_connected(state);
  if (waiter.journal)
    waiter.journal(state, &waiter);
}

// Blocks the calls that wait, and ends a run in which they are stuck.
#ifndef RH_MOCK_LOOKALIKE_WAITS_H
#define RH_MOCK_LOOKALIKE_WAITS_H

#include "mock/lookalike/process.h"

typedef enum rh_waiter_role {
  RH_WAITS_AS_HOST,   // as it would on a GPU
  RH_WAITS_FOR_VALUE, // only because the CPU computes; it is released before any verdict
  RH_WAITS_TO_EXIT,
  RH_WAITS_FOR_WORK // the thread of the host functions has none
} rh_waiter_role;

typedef struct rh_waiter {
  const char *call;
  const rh_gpu *gpu;
  void *object;
  bool (*is_over)(const struct rh_waiter *waiter);

  // Records the wait once it is over or never will be, and then tells the diagnosis what it is
  // still for. It may be NULL.
  void (*record)(rh_lookalike *state, const struct rh_waiter *waiter);

  rh_waiter_role role;
  bool is_released;
  rh_nanoseconds since;
  rh_caller *caller;
  struct rh_waiter *next;
} rh_waiter;

// Returns when the wait is over, or is released. Meanwhile other threads have the lock.
void rh_block_thread(rh_lookalike *state, rh_waiter waiter);

// Wakes the threads that can go on.
void rh_wake_waiters(rh_lookalike *state);

// Returns whether the waiter's thread can do nothing until another has acted.
bool rh_is_stuck(const rh_waiter *waiter);

// Notes that a poll found its work unfinished. Polling proves no deadlock, so this ends the run
// only when time is up. A poller has no `is_over`.
void rh_note_poll(rh_lookalike *state, rh_waiter poller);

// Returns for how long no call has changed anything, since this was first asked.
rh_nanoseconds rh_idle_time(rh_lookalike *state);

// Ends the run as a timeout if threads have waited for too long. `poller` may be NULL.
void rh_check_time(rh_lookalike *state, rh_waiter *poller);

// Releases the threads that wait for values, and returns whether there were any.
bool rh_release_value_waiters(rh_lookalike *state);

// Returns whether some host function or kernel is ready or running. To the engine, its stream looks
// stuck.
bool rh_has_callbacks(const rh_lookalike *state);

// Ends the run as the deadlock, or the mismatch, that the waiters are in.
_Noreturn void rh_end_as_deadlock(rh_lookalike *state, const char *why);

#endif

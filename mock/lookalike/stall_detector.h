// Blocks the threads that wait, and tells a hang from a thread that is merely late.
#ifndef RH_MOCK_LOOKALIKE_STALL_DETECTOR_H
#define RH_MOCK_LOOKALIKE_STALL_DETECTOR_H

#include "mock/lookalike/state.h"

typedef struct rh_waiter {
  const char *call;
  const rh_gpu *gpu;
  void *object;
  bool (*is_over)(const struct rh_waiter *waiter);

  // Records the wait once it is over or never will be, and then tells the diagnosis what it is
  // still for. It may be NULL.
  void (*record)(rh_lookalike *state, const struct rh_waiter *waiter);

  rh_nanoseconds since;
  int thread;
  struct rh_waiter *next;
} rh_waiter;

// Returns when the wait is over. Under `rehearse exec` it ends the process if that can never be.
void rh_block_thread(rh_lookalike *state, rh_waiter waiter);

// Notes that a poll found its work unfinished. Polling proves no deadlock, so this ends
// the process only when time is up. A poller has no `is_over`.
void rh_note_poll(rh_lookalike *state, rh_waiter poller);

// Ends a process that is exiting as a deadlock or a mismatch, if it leaves work that is stuck.
void rh_check_unfinished_work(rh_lookalike *state);

#endif

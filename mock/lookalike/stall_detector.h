// Threads that wait, and how a hang is told from a thread that is merely late.
#ifndef RH_MOCK_LOOKALIKE_STALL_DETECTOR_H
#define RH_MOCK_LOOKALIKE_STALL_DETECTOR_H

#include "mock/lookalike/state.h"

typedef struct rh_waiter {
  const char *call;
  const rh_gpu *gpu;
  void *object;
  bool (*is_over)(const struct rh_waiter *waiter);

  // Writes the wait into the journal, once it is over or never will be. May be NULL.
  void (*journal)(rh_lookalike *state, const struct rh_waiter *waiter);

  int thread;
  struct rh_waiter *next;
} rh_waiter;

// Returns when the wait is over. Under `rehearse exec` it ends the process if that can never be.
void rh_block_thread(rh_lookalike *state, rh_waiter waiter);

// The same for a thread that polls, and has been told "not yet". Polling proves nothing, so it ends
// the process only when time is up. A poller has no `is_over`.
void rh_note_poll(rh_lookalike *state, rh_waiter poller);

#endif

// How an executor blocks, and how it is woken.
#ifndef RH_RUNTIME_EXECUTOR_COMPLETION_H
#define RH_RUNTIME_EXECUTOR_COMPLETION_H

#include "base/arena.h"
#include "rehearse/executor.h"

// First come, first woken.
typedef struct rh_waiters {
  rh_executor *first;
  rh_executor *last;
} rh_waiters;

// Start with `{.arena = arena}`, which takes the message of a failure.
struct rh_completion {
  rh_arena *arena;
  bool is_done;
  rh_code code;
  rh_reason reason;
  const char *message;
  rh_waiters waiters;
};

// Blocks the executor. Its current step returns, and is run again once it has been woken.
void rh_park(rh_executor *executor, rh_waiters *waiters, rh_wait wait);

void rh_wake_first(rh_waiters *waiters);
void rh_wake_all(rh_waiters *waiters);

// The executor's own completion, made ready for one more call into the backend.
rh_completion *rh_begin_call(rh_executor *executor);

// Parks the executor unless that call is done.
rh_status rh_await_call(rh_executor *executor, rh_wait_kind kind, const char *name);

#endif

#include "runtime/executor/completion.h"

#include <assert.h>

#include "runtime/context/context.h"
#include "runtime/executor/executor.h"

void rh_park(rh_executor *executor, rh_waiters *waiters, rh_wait wait) {
  // An executor has one link, so it can be in only one list of waiters.
  assert(!rh_is_parked(executor) && wait.kind != RH_WAIT_NOTHING);
  executor->wait = wait;
  executor->next_waiter = NULL;
  *(waiters->last ? &waiters->last->next_waiter : &waiters->first) = executor;
  waiters->last = executor;
}

void rh_wake_first(rh_waiters *waiters) {
  rh_executor *executor = waiters->first;
  if (!executor)
    return;
  waiters->first = executor->next_waiter;
  if (!waiters->first)
    waiters->last = NULL;
  executor->wait = (rh_wait){.kind = RH_WAIT_NOTHING};
  executor->backend->wake(executor->host);
}

void rh_wake_all(rh_waiters *waiters) {
  while (waiters->first)
    rh_wake_first(waiters);
}

rh_status rh_completion_create(rh_context *context, rh_completion **completion) {
  RH_TRY(RH_NEW(&context->arena, *completion, 1));
  (*completion)->arena = &context->arena;
  return RH_OK;
}

bool rh_completion_is_done(const rh_completion *completion) {
  return completion->is_done;
}

void rh_completion_finish(rh_completion *completion, rh_status status) {
  completion->is_done = true;
  completion->code = status.code;
  completion->reason = rh_status_reason(status);
  if (rh_failed(status) &&
      rh_failed(rh_arena_copy_string(completion->arena, rh_status_message(status),
                                     &completion->message))) {
    completion->reason = RH_REASON_OUT_OF_MEMORY;
    completion->message = rh_status_message(RH_OUT_OF_MEMORY);
  }
  rh_status_free(status);
  rh_wake_all(&completion->waiters);
}

rh_status rh_completion_status(const rh_completion *completion) {
  return completion->code == RH_CODE_OK
             ? RH_OK
             : RH_FAIL_BECAUSE(completion->code, completion->reason, "%s", completion->message);
}

rh_completion *rh_begin_call(rh_executor *executor) {
  executor->call = (rh_completion){.arena = executor->arena};
  return &executor->call;
}

rh_status rh_await_call(rh_executor *executor, rh_wait_kind kind, const char *name) {
  if (!executor->call.is_done)
    rh_park(executor, &executor->call.waiters, (rh_wait){kind, name, &executor->call});
  return rh_completion_status(&executor->call);
}

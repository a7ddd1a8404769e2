// A point in a stream: "when all that is on it now has finished". Events and syncs are made of
// these.
#ifndef RH_MOCK_ENGINE_FENCE_H
#define RH_MOCK_ENGINE_FENCE_H

#include "mock/engine/engine.h"

struct rh_fence {
  const rh_virtual_stream *stream;
  uint32_t references;
  bool is_passed;
  rh_caused_time passed;
  rh_task *first_waiter;
  rh_task *last_waiter;
};

// The caller releases the fence.
rh_status rh_fence_insert(rh_engine *engine, rh_virtual_stream *stream, rh_fence **fence);

// Accepts NULL.
void rh_fence_release(rh_engine *engine, rh_fence *fence);

// Runs the task once the fence is passed, and no sooner than `earliest`.
rh_status rh_fence_await(rh_engine *engine, rh_fence *fence, rh_task *task,
                         rh_nanoseconds earliest);

// The stream has reached the fence, and releases its reference.
rh_status rh_fence_pass(rh_engine *engine, rh_fence *fence, rh_caused_time when);

#endif

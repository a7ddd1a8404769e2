#include "mock/prefetch.h"

#include "mock/backend.h"

enum {
  CACHE_LINE = 64,
  MOST_CALLS = 16,     // of one match; more would push the first out again
  MODEL_BYTES = 128,   // that a model is taken to use of what it keeps for a device or match
  WORKING_BYTES = 256, // of the arrays that follow an executor
};

// Each stage follows the pointers in what the one before it fetched, a task earlier.
typedef enum stage {
  EXECUTORS,
  HOSTS,
  QUEUES,
  CALLS,
} stage;

// A function that only prefetches seems to GCC to do nothing, so none may be left as a call.
#define INLINE static inline __attribute__((always_inline))

INLINE void fetch(const void *object, size_t size) {
  for (size_t offset = 0; offset < size; offset += CACHE_LINE)
    __builtin_prefetch((const char *)object + offset);
  __builtin_prefetch((const char *)object + size - 1);
}

INLINE void fetch_for_call(const rh_engine *engine, const rh_call *call, stage s) {
  if (s == CALLS) {
    fetch(call, offsetof(rh_call, end));
    return;
  }
  if (!call->is_on_stream)
    return;
  const rh_queue_entry *behind = call->on_stream.next;
  if (s == QUEUES) {
    fetch(call->stream, sizeof *call->stream);
    if (call->communicator)
      fetch(call->communicator, sizeof *call->communicator);
    if (behind)
      fetch((const char *)behind - offsetof(rh_call, on_stream), sizeof *call);
    return;
  }
  const rh_virtual_host *host = rh_virtual_host_of(&call->stream->base);
  if (s == HOSTS) {
    fetch(host, offsetof(rh_virtual_host, barrier));
    fetch(&rh_executor_host_of(host)->resume, sizeof(rh_throttled_host) - sizeof *host);
    if (call->stream->model)
      fetch(call->stream->model, MODEL_BYTES);
    if (behind && behind->launch->communicator)
      fetch(behind->launch->communicator, sizeof *call->communicator);
    if (behind && behind->launch->sibling)
      fetch(behind->launch->sibling, offsetof(rh_call, on_stream));
  } else if (rh_is_throttled(host) &&
             host->pending <=
                 rh_throttle_low_water(&((const rh_virtual_backend *)engine)->run.throttle, host) +
                     1) {
    fetch(host->base.executor, offsetof(rh_executor, cliques.requests));
    fetch(host->base.executor + 1, WORKING_BYTES);
  }
}

INLINE void fetch_for_task(const rh_engine *engine, const rh_task *task, stage s) {
  if (task->owner == RH_OWNED_BY_CALL)
    fetch_for_call(engine, (const void *)((const char *)task - offsetof(rh_call, end)), s);
  if (task->owner != RH_OWNED_BY_MATCH)
    return;
  const rh_match *match = (const rh_match *)task;
  if (s == CALLS && match->model)
    fetch(match->model, MODEL_BYTES);
  for (uint32_t i = 0; i < RH_MIN_OF(match->size, MOST_CALLS); i++)
    fetch_for_call(engine, match->calls[i], s);
}

void rh_prefetch_tasks(const rh_engine *engine, const rh_task *task) {
#pragma GCC unroll 4
  for (stage s = EXECUTORS; s <= CALLS; s++) {
    task = task->next;
    if (!task)
      return;
    fetch_for_task(engine, task, s);
  }
  if (task->next)
    fetch(task->next, sizeof(rh_match) + 2 * sizeof(rh_call *));
}

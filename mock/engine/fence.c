#include "mock/engine/fence.h"

#include "mock/engine/call.h"

rh_status rh_fence_insert(rh_engine *engine, rh_virtual_stream *stream, rh_fence **fence) {
  rh_call *last = stream->queue.last ? RH_CONTAINER(stream->queue.last, rh_call, on_stream) : NULL;
  *fence = last ? last->fence_after : NULL;
  if (!*fence) {
    RH_TRY(RH_TAKE(&engine->state.pools.fences, &engine->state.arena, *fence));
    **fence = (rh_fence){.stream = stream, .references = last ? 1 : 0, .is_passed = !last};
    if (!last)
      rh_caused_time_advance(&engine->state.critical_path, &(*fence)->passed,
                             stream->queue.free_since);
  }
  if (last)
    last->fence_after = *fence;
  (*fence)->references++;
  return RH_OK;
}

void rh_fence_release(rh_engine *engine, rh_fence *fence) {
  RH_INVARIANT(4, !fence || fence->references > 0);
  if (!fence || --fence->references)
    return;
  rh_critical_path_refer(&engine->state.critical_path, &fence->passed.cause, NULL);
  rh_pool_give(&engine->state.pools.fences, fence);
}

rh_status rh_fence_await(rh_engine *engine, rh_fence *fence, rh_task *task,
                         rh_nanoseconds earliest) {
  if (fence->is_passed)
    return rh_engine_schedule(engine, task, RH_MAX_OF(earliest, fence->passed.time));
  task->time = earliest;
  task->next = NULL;
  *(fence->last_waiter ? &fence->last_waiter->next : &fence->first_waiter) = task;
  fence->last_waiter = task;
  return RH_OK;
}

rh_status rh_fence_pass(rh_engine *engine, rh_fence *fence, rh_caused_time when) {
  RH_INVARIANT(4, !fence->is_passed && fence->references > 0);
  fence->is_passed = true;
  rh_caused_time_advance(&engine->state.critical_path, &fence->passed, when);
  for (rh_task *task = fence->first_waiter, *next; task; task = next) {
    next = task->next;
    RH_TRY(rh_fence_await(engine, fence, task, task->time));
  }
  rh_fence_release(engine, fence);
  return RH_OK;
}

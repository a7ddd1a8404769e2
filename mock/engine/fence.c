#include "mock/engine/fence.h"

#include "mock/engine/call.h"

rh_status rh_fence_insert(rh_world *world, rh_virtual_stream *stream, rh_fence **fence) {
  rh_call *last = stream->queue.last ? RH_CONTAINER(stream->queue.last, rh_call, on_stream) : NULL;
  *fence = last ? last->fence_after : NULL;
  if (!*fence) {
    RH_TRY(RH_TAKE(&world->state.fences, &world->state.arena, *fence));
    **fence = (rh_fence){.stream = stream, .references = last ? 1 : 0, .is_passed = !last};
    if (!last)
      rh_moment_reach(&world->state.trail, &(*fence)->passed, stream->queue.free_since);
  }
  if (last)
    last->fence_after = *fence;
  (*fence)->references++;
  return RH_OK;
}

void rh_fence_release(rh_world *world, rh_fence *fence) {
  if (!fence || --fence->references)
    return;
  rh_trail_refer(&world->state.trail, &fence->passed.cause, NULL);
  rh_pool_give(&world->state.fences, fence);
}

rh_status rh_fence_await(rh_world *world, rh_fence *fence, rh_task *task, rh_nanoseconds earliest) {
  if (fence->is_passed)
    return rh_world_schedule(world, task, RH_GREATER(earliest, fence->passed.time));
  task->time = earliest;
  task->next = NULL;
  *(fence->last_waiter ? &fence->last_waiter->next : &fence->first_waiter) = task;
  fence->last_waiter = task;
  return RH_OK;
}

rh_status rh_fence_pass(rh_world *world, rh_fence *fence, rh_moment moment) {
  fence->is_passed = true;
  rh_moment_reach(&world->state.trail, &fence->passed, moment);
  for (rh_task *task = fence->first_waiter, *next; task; task = next) {
    next = task->next;
    RH_TRY(rh_fence_await(world, fence, task, task->time));
  }
  rh_fence_release(world, fence);
  return RH_OK;
}

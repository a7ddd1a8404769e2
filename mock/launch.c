// The life of a launch on its queues.
#include "base/units.h"
#include "mock/call.h"
#include "mock/fence.h"
#include "mock/host.h"
#include "mock/match.h"

static rh_status start(rh_world *world, rh_call *launch) {
  const rh_nanoseconds stamp = rh_world_stamp(world, launch->time);
  for (rh_call *call = launch; call; call = call->sibling) {
    call->op.started = stamp;
    call->end.time = launch->time;
  }
  if (launch->signature.kind == RH_THUNK_WAIT)
    return rh_fence_await(world, launch->awaited, &launch->end, launch->time);
  if (!launch->communicator) {
    launch->op.arrived = stamp;
    return rh_world_schedule(world, &launch->end, rh_time_after(launch->time, launch->duration));
  }
  for (rh_call *call = launch; call; call = call->sibling)
    RH_TRY(call->communicator->is_aborted ? rh_world_schedule(world, &call->end, launch->time)
                                          : rh_match_arrive(world, call));
  return RH_OK;
}

static void take_place(rh_call *launch, rh_place *place, rh_queue *queue) {
  if (queue->last && queue->last->launch == launch)
    return;
  *place = (rh_place){.queue = queue, .launch = launch};
  if (queue->last)
    launch->places_behind++;
  launch->time = RH_GREATER(launch->time, queue->free_since);
  *(queue->last ? &queue->last->next : &queue->first) = place;
  queue->last = place;
}

rh_status rh_launch_enqueue(rh_world *world, rh_call *launch) {
  rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  rh_host_note_launch(host);
  launch->time = host->clock;
  const rh_nanoseconds stamp = rh_world_stamp(world, host->clock);
  for (rh_call *call = launch; call; call = call->sibling) {
    call->op.enqueued = stamp;
    launch->unfinished++;
    take_place(launch, &call->on_stream, &call->stream->queue);
    if (call->communicator)
      take_place(launch, &call->on_communicator, &call->communicator->queue);
  }
  return launch->places_behind ? RH_OK : start(world, launch);
}

static rh_status leave_place(rh_world *world, const rh_place *place, rh_nanoseconds time) {
  rh_queue *queue = place->queue;
  if (!queue)
    return RH_OK;
  queue->free_since = time;
  queue->first = place->next;
  if (!queue->first) {
    queue->last = NULL;
    return RH_OK;
  }
  rh_call *next = queue->first->launch;
  next->time = RH_GREATER(next->time, time);
  return --next->places_behind ? RH_OK : start(world, next);
}

static rh_status retire(rh_world *world, rh_call *launch) {
  rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  const rh_nanoseconds time = launch->time;
  if (launch->signature.kind == RH_THUNK_WAIT)
    rh_fence_release(world, launch->awaited);
  for (rh_call *call = launch, *sibling; call; call = sibling) {
    sibling = call->sibling;
    if (call->fence_after)
      RH_TRY(rh_fence_pass(world, call->fence_after, time));
    RH_TRY(leave_place(world, &call->on_stream, time));
    RH_TRY(leave_place(world, &call->on_communicator, time));
    if (call->attachment)
      rh_pool_give(&world->state.attachments, call->attachment);
    rh_pool_give(&world->state.calls, call);
  }
  host->pending--;
  return rh_host_relieve(host);
}

rh_status rh_call_finish(rh_world *world, rh_call *call) {
  rh_call *launch = call->launch;
  call->is_finished = true;
  call->op.finished = rh_world_stamp(world, world->state.now);
  if (call->signature.kind == RH_THUNK_WAIT)
    call->op.arrived = call->op.finished;
  RH_TRY(rh_result_add_op(world->state.setup.result, &call->op));
  launch->time = RH_GREATER(launch->time, world->state.now);
  return --launch->unfinished ? RH_OK : retire(world, launch);
}

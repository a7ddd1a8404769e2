// The life of a launch on its queues.
#include <assert.h>

#include "base/units.h"
#include "mock/checkers/faults.h"
#include "mock/checkers/race_detector.h"
#include "mock/checkers/uninitialized.h"
#include "mock/engine/call.h"
#include "mock/engine/fence.h"
#include "mock/engine/host_blocking.h"
#include "mock/engine/match.h"
#include "mock/payload/payload.h"
#include "mock/schedule/deferral.h"
#include "mock/throttle/throttle.h"

static bool is_lost(const rh_world *world, const rh_call *call) {
  return world->state.has_losses && rh_is_lost(call->stream->base.host->device);
}

static rh_status end_wait(rh_world *world, rh_task *task) {
  rh_call *call = RH_CONTAINER(task, rh_call, end);
  const rh_moment *passed = &call->awaited->passed;
  return rh_call_finish(world, call,
                        passed->time > call->start.time ? passed->cause : call->start.cause);
}

static rh_status end_short(rh_world *world, rh_task *task) {
  rh_call *call = RH_CONTAINER(task, rh_call, end);
  if (call->communicator->is_aborted)
    RH_TRY(rh_holes_abandon(world, call));
  return rh_call_finish(world, call, call->launch->start.cause);
}

rh_status rh_call_cut_short(rh_world *world, rh_call *call, rh_nanoseconds time) {
  call->end = (rh_task){.run = end_short};
  return rh_world_schedule(world, &call->end, time);
}

rh_status rh_kernel_end(rh_world *world, rh_task *task) {
  rh_call *call = RH_CONTAINER(task, rh_call, end);
  rh_step *step;
  if (is_lost(world, call))
    return RH_OK;
  if (call->operands != &rh_no_operands) {
    RH_TRY(rh_payload_run_kernel(call));
    RH_TRY(rh_holes_run_kernel(world, call));
  }
  RH_TRY(rh_call_add_step(world, call, &step));
  return rh_call_finish(world, call, step);
}

static inline rh_status start_calls(rh_world *world, rh_call *launch, rh_nanoseconds stamp) {
  for (rh_call *call = launch; call; call = call->sibling) {
    call->op.started = stamp;
    RH_TRY(call->communicator->is_aborted ? rh_call_cut_short(world, call, launch->start.time)
                                          : rh_match_arrive(world, call));
  }
  return RH_OK;
}

rh_status rh_launch_start_calls(rh_world *world, rh_call *launch) {
  return is_lost(world, launch)
             ? RH_OK
             : start_calls(world, launch, rh_world_stamp(world, launch->start.time));
}

static rh_status start(rh_world *world, rh_task *task) {
  rh_call *launch = RH_CONTAINER(task, rh_call, end);
  const rh_nanoseconds time = launch->start.time;
  const rh_nanoseconds stamp = rh_world_stamp(world, time);
  if (is_lost(world, launch))
    return RH_OK;
  if (world->state.turns.orders_teardown && rh_defers_launch(world, launch))
    return rh_defer_launch(world, launch);
  launch->op.started = stamp;
  if (launch->signature.kind == RH_THUNK_WAIT) {
    task->run = end_wait;
    return rh_fence_await(world, launch->awaited, task, time);
  }
  if (!launch->communicator) {
    launch->op.arrived = stamp;
    return world->model.begin_kernel(world, launch);
  }
  return start_calls(world, launch, stamp);
}

// A host's clock runs ahead of the agenda, but work begins in order of time, or it would take links
// from work that comes before it.
static rh_status start_when_due(rh_world *world, rh_call *launch) {
  if (launch->start.time <= world->state.agenda.latest)
    return start(world, &launch->end);
  launch->end.run = start;
  return rh_world_schedule(world, &launch->end, launch->start.time);
}

// False if a sibling has taken it.
static inline bool take_place(rh_trail *trail, rh_call *launch, rh_place *place, rh_queue *queue) {
  if (queue->last && queue->last->launch == launch)
    return false;
  *place = (rh_place){.launch = launch};
  if (queue->last) {
    launch->places_behind++;
    queue->last->next = place;
  } else {
    rh_moment_reach(trail, &launch->start, queue->free_since);
    queue->first = place;
  }
  queue->last = place;
  return true;
}

static inline void take_queue_entry(rh_virtual_host *host, rh_call *launch) {
  launch->has_queue_entry = true;
  ((rh_virtual_device *)host->base.device)->queue_entries++;
}

static inline void free_queue_entry(const rh_virtual_host *host) {
  rh_virtual_device *device = (rh_virtual_device *)host->base.device;
  if (device->queue_entries-- != host->world->state.assumed.values[RH_LAUNCH_QUEUE])
    return;
  for (size_t i = 0; i < device->hosts.count; i++)
    rh_gate_nudge(device->hosts.items[i], RH_WAIT_LAUNCH_QUEUE);
}

// Virtual GPUs keep no copy of a graph. They take its block each time, at the cost of one launch.
rh_status rh_begin_graph(rh_stream *stream, const rh_site *site, bool may_replay,
                         bool *has_launched) {
  (void)site;
  (void)may_replay;
  rh_virtual_host *host = rh_virtual_host_of(stream);
  assert(!host->is_in_graph && !host->group_end);
  host->is_in_graph = true;
  host->clock.time =
      rh_time_after(host->clock.time, host->world->model.launch_time(host->world, NULL));
  *has_launched = false;
  return RH_OK;
}

// The side streams have joined, so the graph ends when the last launch on its own stream does.
rh_status rh_end_graph(rh_stream *stream) {
  rh_virtual_host *host = rh_virtual_host_of(stream);
  const rh_place *last = ((rh_virtual_stream *)stream)->queue.last;
  assert(host->is_in_graph && !host->group_end);
  host->is_in_graph = false;
  if (last && !last->launch->has_queue_entry)
    take_queue_entry(host, last->launch);
  rh_throttle_note_launch(host->world, host);
  return RH_OK;
}

rh_status rh_launch_enqueue(rh_world *world, rh_call *launch) {
  rh_trail *trail = &world->state.trail;
  rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  if (!host->is_in_graph) {
    host->clock.time = rh_time_after(host->clock.time, world->model.launch_time(world, launch));
    take_queue_entry(host, launch);
  }
  world->state.now = host->clock.time;
  launch->end.owner = RH_OWNED_BY_CALL;
  launch->places_behind = launch->unfinished = 0;
  launch->start = launch->latest_end = (rh_moment){0};
  rh_moment_reach(trail, &launch->start, host->clock);
  const rh_nanoseconds stamp = rh_world_stamp(world, host->clock.time);
  bool is_watched = false;
  bool may_connect = false;
  for (rh_call *call = launch; call; call = call->sibling) {
    is_watched |= call->is_watched;
    may_connect |= call->may_connect;
    call->op.enqueued = stamp;
    launch->unfinished++;
    host->busy_streams += !call->stream->queue.last;
    call->is_on_stream = take_place(trail, launch, &call->on_stream, &call->stream->queue);
    if (call->is_on_stream)
      call->fence_after = NULL;
    if (call->communicator)
      call->is_on_communicator =
          take_place(trail, launch, &call->on_communicator, call->communicator->queue);
  }
  if (is_watched)
    RH_TRY(rh_races_check_launch(launch));
  if (may_connect)
    RH_TRY(rh_connect_launch(launch));
  host->pending++;
  rh_throttle_note_launch(world, host);
  return launch->places_behind ? RH_OK : start_when_due(world, launch);
}

static inline rh_status leave_place(rh_world *world, rh_queue *queue, rh_moment end) {
  queue->first = queue->first->next;
  if (!queue->first) {
    queue->last = NULL;
    rh_moment_reach(&world->state.trail, &queue->free_since, end);
    return RH_OK;
  }
  rh_call *next = queue->first->launch;
  rh_moment_reach(&world->state.trail, &next->start, end);
  return --next->places_behind ? RH_OK : start_when_due(world, next);
}

static rh_status retire(rh_world *world, rh_call *launch, rh_moment end) {
  rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  for (rh_call *call = launch; call; call = call->sibling) {
    if (call->is_on_stream) {
      if (call->fence_after)
        RH_TRY(rh_fence_pass(world, call->fence_after, end));
      host->busy_streams -= !call->on_stream.next;
      RH_TRY(leave_place(world, &call->stream->queue, end));
    }
    if (call->is_on_communicator)
      RH_TRY(leave_place(world, call->communicator->queue, end));
  }
  if (launch->has_queue_entry)
    free_queue_entry(host);
  if (launch->signature.kind == RH_THUNK_WAIT)
    rh_fence_release(world, launch->awaited);
  rh_trail_refer(&world->state.trail, &launch->start.cause, NULL);
  rh_trail_refer(&world->state.trail, &launch->latest_end.cause, NULL);
  for (rh_call *call = launch, *sibling; call; call = sibling) {
    sibling = call->sibling;
    if (call->operands != &rh_no_operands)
      rh_call_release_operands(world, call);
    rh_pool_give(&world->state.calls, call);
  }
  host->pending--;
  return host->is_held_back || host->awaits_hosts ? rh_throttle_reconsider(world, host) : RH_OK;
}

rh_status rh_call_finish(rh_world *world, rh_call *call, rh_step *cause) {
  rh_call *launch = call->launch;
  const rh_moment end = {world->state.now, cause};
  call->is_finished = true;
  call->op.finished = rh_world_stamp(world, end.time);
  if (call->signature.kind == RH_THUNK_WAIT)
    call->op.arrived = call->op.finished;
  RH_TRY(rh_result_add_op(world->state.setup.result, &call->op));
  if (--launch->unfinished == 0)
    return retire(world, launch, launch->latest_end.time > end.time ? launch->latest_end : end);
  rh_moment_reach(&world->state.trail, &launch->latest_end, end);
  return RH_OK;
}

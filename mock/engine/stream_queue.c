// The life of a launch on its queues.
#include "mock/engine/call.h"
#include "mock/engine/connections.h"
#include "mock/engine/fence.h"
#include "mock/engine/host_thread.h"
#include "mock/engine/match.h"

static bool is_lost(const rh_engine *engine, const rh_call *call) {
  return engine->state.lost_devices.count && rh_device_is_lost(call->stream->base.host->device);
}

static rh_status end_wait(rh_engine *engine, rh_task *task) {
  rh_call *call = RH_CONTAINER(task, rh_call, end);
  const rh_caused_time *passed = &call->awaited->passed;
  return rh_call_finish(engine, call,
                        passed->time > call->start.time ? passed->cause : call->start.cause);
}

static rh_status end_short(rh_engine *engine, rh_task *task) {
  rh_call *call = RH_CONTAINER(task, rh_call, end);
  if (call->communicator->is_aborted)
    RH_NOTIFY(engine, call_abandoned, call);
  return rh_call_finish(engine, call, call->launch->start.cause);
}

rh_status rh_call_cut_short(rh_engine *engine, rh_call *call, rh_nanoseconds time) {
  call->end = (rh_task){.run = end_short};
  return rh_engine_schedule(engine, &call->end, time);
}

rh_status rh_kernel_end(rh_engine *engine, rh_task *task) {
  rh_call *call = RH_CONTAINER(task, rh_call, end);
  rh_path_node *node;
  if (is_lost(engine, call))
    return RH_OK;
  if (call->operands != &rh_no_operands)
    RH_NOTIFY(engine, kernel_ended, call);
  RH_TRY(rh_call_add_path_node(engine, call, &node));
  return rh_call_finish(engine, call, node);
}

static inline rh_status start_calls(rh_engine *engine, rh_call *launch, rh_nanoseconds stamp) {
  if (engine->state.calls_started)
    RH_TRY(engine->state.calls_started(engine, launch));
  for (rh_call *call = launch; call; call = call->sibling) {
    call->op.started = stamp;
    RH_TRY(call->communicator->is_aborted ? rh_call_cut_short(engine, call, launch->start.time)
                                          : rh_match_arrive(engine, call));
  }
  return RH_OK;
}

rh_status rh_launch_start_calls(rh_engine *engine, rh_call *launch) {
  return is_lost(engine, launch)
             ? RH_OK
             : start_calls(engine, launch, rh_engine_stamp(engine, launch->start.time));
}

static RH_COLD rh_status start_unless_deferred(rh_engine *engine, rh_call *launch) {
  bool is_deferred = false;
  RH_NOTIFY(engine, launch_ready, launch, &is_deferred);
  return is_deferred ? RH_OK : rh_launch_start_calls(engine, launch);
}

static rh_status start(rh_engine *engine, rh_task *task) {
  rh_call *launch = RH_CONTAINER(task, rh_call, end);
  const rh_nanoseconds time = launch->start.time;
  const rh_nanoseconds stamp = rh_engine_stamp(engine, time);
  if (is_lost(engine, launch))
    return RH_OK;
  RH_INVARIANT(1, launch->queues_blocking == 0);
  if (engine->state.defers_work && launch->communicator)
    return start_unless_deferred(engine, launch);
  launch->op.started = stamp;
  if (launch->signature.kind == RH_THUNK_WAIT) {
    task->run = end_wait;
    return rh_fence_await(engine, launch->awaited, task, time);
  }
  if (!launch->communicator) {
    launch->op.arrived = stamp;
    rh_engine_note_start(engine, time);
    return engine->model.begin_kernel(engine, launch);
  }
  return start_calls(engine, launch, stamp);
}

// A host's clock runs ahead of the event queue, but work begins in order of time, or it would take
// links from work that comes before it.
static rh_status start_when_due(rh_engine *engine, rh_call *launch) {
  if (launch->start.time <= engine->state.event_queue.latest)
    return start(engine, &launch->end);
  launch->end.run = start;
  return rh_engine_schedule(engine, &launch->end, launch->start.time);
}

// Returns false if another call of the launch has already joined the queue.
static inline bool join_queue(rh_critical_path *critical_path, rh_call *launch,
                              rh_queue_entry *entry, rh_queue *queue) {
  if (queue->last && queue->last->launch == launch)
    return false;
  *entry = (rh_queue_entry){.launch = launch};
  if (queue->last) {
    launch->queues_blocking++;
    queue->last->next = entry;
  } else {
    rh_caused_time_advance(critical_path, &launch->start, queue->free_since);
    queue->first = entry;
  }
  queue->last = entry;
  return true;
}

static inline void take_queue_entry(rh_virtual_host *host, rh_call *launch) {
  launch->has_queue_entry = true;
  ((rh_virtual_device *)host->base.device)->queue_entries++;
}

static inline void free_queue_entry(const rh_virtual_host *host) {
  rh_virtual_device *device = (rh_virtual_device *)host->base.device;
  if (device->queue_entries-- != host->engine->state.assumed.values[RH_LAUNCH_QUEUE])
    return;
  for (size_t i = 0; i < device->hosts.count; i++)
    rh_host_recheck(device->hosts.items[i], RH_WAIT_LAUNCH_QUEUE);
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
      rh_time_after(host->clock.time, host->engine->model.launch_time(host->engine, NULL));
  *has_launched = false;
  return RH_OK;
}

// The side streams have joined, so the graph ends when the last launch on its own stream does.
rh_status rh_end_graph(rh_stream *stream) {
  rh_virtual_host *host = rh_virtual_host_of(stream);
  const rh_queue_entry *last = ((rh_virtual_stream *)stream)->queue.last;
  assert(host->is_in_graph && !host->group_end);
  host->is_in_graph = false;
  if (last && !last->launch->has_queue_entry)
    take_queue_entry(host, last->launch);
  rh_host_note_launch(host);
  return RH_OK;
}

rh_status rh_launch_enqueue(rh_engine *engine, rh_call *launch) {
  if (engine->state.take_launch)
    return engine->state.take_launch(engine, launch);
  rh_critical_path *critical_path = &engine->state.critical_path;
  rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  if (!host->is_in_graph) {
    host->clock.time = rh_time_after(host->clock.time, engine->model.launch_time(engine, launch));
    take_queue_entry(host, launch);
  }
  engine->state.now = host->clock.time;
  launch->end.owner = RH_OWNED_BY_CALL;
  launch->queues_blocking = launch->unfinished = 0;
  launch->start = launch->latest_end = (rh_caused_time){0};
  rh_caused_time_advance(critical_path, &launch->start, host->clock);
  const rh_nanoseconds stamp = rh_engine_stamp(engine, host->clock.time);
  bool is_watched = false;
  bool may_connect = false;
  for (rh_call *call = launch; call; call = call->sibling) {
    is_watched |= call->is_watched;
    may_connect |= call->may_connect;
    call->op.enqueued = stamp;
    launch->unfinished++;
    host->busy_streams += !call->stream->queue.last;
    call->is_on_stream = join_queue(critical_path, launch, &call->on_stream, &call->stream->queue);
    if (call->is_on_stream)
      call->fence_after = NULL;
    if (call->communicator)
      call->is_on_communicator =
          join_queue(critical_path, launch, &call->on_communicator, call->communicator->queue);
  }
  if (is_watched)
    RH_NOTIFY(engine, launch_enqueued, launch);
  if (may_connect)
    RH_TRY(rh_connect_launch(launch));
  host->pending++;
  rh_host_note_launch(host);
  return launch->queues_blocking ? RH_OK : start_when_due(engine, launch);
}

static inline rh_status leave_queue(rh_engine *engine, rh_queue *queue, rh_caused_time end) {
  queue->first = queue->first->next;
  if (!queue->first) {
    queue->last = NULL;
    if (end.time >= queue->free_since.time)
      rh_caused_time_set(&engine->state.critical_path, &queue->free_since, end);
    return RH_OK;
  }
  rh_call *next = queue->first->launch;
  rh_caused_time_advance(&engine->state.critical_path, &next->start, end);
  return --next->queues_blocking ? RH_OK : start_when_due(engine, next);
}

void rh_launch_free(rh_engine *engine, rh_call *launch) {
  if (launch->signature.kind == RH_THUNK_WAIT)
    rh_fence_release(engine, launch->awaited);
  for (rh_call *call = launch, *sibling; call; call = sibling) {
    sibling = call->sibling;
    if (call->operands != &rh_no_operands)
      rh_call_release_operands(engine, call);
    rh_pool_give(&engine->state.pools.calls, call);
  }
}

static rh_status retire(rh_engine *engine, rh_call *launch, rh_caused_time end) {
  rh_virtual_host *host = rh_virtual_host_of(&launch->stream->base);
  if (engine->state.calls_finished && launch->communicator)
    RH_TRY(engine->state.calls_finished(engine, launch));
  for (rh_call *call = launch; call; call = call->sibling) {
    if (call->is_on_stream) {
      RH_INVARIANT(1, call->stream->queue.first == &call->on_stream);
      if (call->fence_after)
        RH_TRY(rh_fence_pass(engine, call->fence_after, end));
      host->busy_streams -= !call->on_stream.next;
      RH_TRY(leave_queue(engine, &call->stream->queue, end));
    }
    assert(call->communicator || !call->is_on_communicator);
    if (call->is_on_communicator)
      RH_TRY(leave_queue(engine, call->communicator->queue, end));
  }
  if (launch->has_queue_entry)
    free_queue_entry(host);
  rh_critical_path_refer(&engine->state.critical_path, &launch->start.cause, NULL);
  rh_critical_path_refer(&engine->state.critical_path, &launch->latest_end.cause, NULL);
  rh_launch_free(engine, launch);
  host->pending--;
  return host->callbacks->retired ? host->callbacks->retired(host) : RH_OK;
}

rh_status rh_call_finish(rh_engine *engine, rh_call *call, rh_path_node *cause) {
  rh_call *launch = call->launch;
  const rh_caused_time end = {engine->state.now, cause};
  RH_INVARIANT(2, !call->is_finished && call->op.started != RH_NEVER);
  call->is_finished = true;
  call->op.finished = rh_engine_stamp(engine, end.time);
  if (call->signature.kind == RH_THUNK_WAIT)
    call->op.arrived = call->op.finished;
  RH_TRY(rh_result_add_op(engine->state.setup.result, &call->op));
  if (--launch->unfinished == 0)
    return retire(engine, launch,
                  rh_caused_time_is_later(launch->latest_end, end) ? launch->latest_end : end);
  rh_caused_time_advance(&engine->state.critical_path, &launch->latest_end, end);
  return RH_OK;
}

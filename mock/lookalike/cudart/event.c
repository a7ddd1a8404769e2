// CUDA's events.
#include "base/units.h"
#include "mock/lookalike/cudart/capture.h"
#include "mock/lookalike/diagnosis.h"
#include "mock/lookalike/waits.h"

struct CUevent_st {
  rh_gpu *gpu;
  uint32_t number;
  uint64_t records; // only the latest sets the time
  rh_fence *fence;
  rh_nanoseconds time;
  bool is_timed;
  bool is_destroyed;
  bool is_known_to_hosts; // one of them has seen its latest record finish

  // If its latest record was captured, it stands only for an edge in that graph.
  rh_capture *capture;
  cudaEvent_t edge;
};

static bool exists(cudaEvent_t event) {
  return event && !event->is_destroyed;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  rh_lookalike *state = rh_lookalike_state();
  const unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
  if (!event || flags & ~known ||
      (flags & cudaEventInterprocess && !(flags & cudaEventDisableTiming)))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, *event, 1));
  rh_add_handle(state, RH_HANDLE_EVENT, *event);
  (*event)->gpu = rh_current_gpu(state);
  (*event)->is_timed = !(flags & cudaEventDisableTiming);
  (*event)->number = (*event)->gpu->device->event_count++;
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  return cudaEventCreateWithFlags(event, 0);
}

// The event's memory is kept, since a stream may have yet to reach it.
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  rh_lookalike *state = rh_lookalike_state();
  if (!exists(event))
    return rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
  event->is_destroyed = true;
  return rh_cuda_leave(state, cudaSuccess);
}

static void stamp(rh_stream_callback *callback) {
  cudaEvent_t event = callback->to;
  if (callback->size == event->records)
    event->time = rh_monotonic_time();
}

static rh_recorded_event use_of(cudaEvent_t event, rh_thunk_kind kind, uint32_t stream) {
  rh_recorded_event use = rh_plain_event(kind, event->gpu->ordinal, stream);
  use.cuda_event = event->number;
  return use;
}

static void record(rh_lookalike *state, cudaEvent_t event, cudaStream_t stream) {
  if (event->is_timed)
    rh_stream_callback_enqueue(state, stream,
                               (rh_stream_callback){stamp, .to = event, .size = ++event->records});
  else
    rh_stream_order(state, stream);
  rh_fence_release(state->engine, event->fence);
  event->fence = rh_stream_fence(state, stream);
  event->capture = NULL;
  event->is_known_to_hosts = false;
  rh_snapshot_order(state, stream->queue, event);
  rh_recorder_add_event(state, use_of(event, RH_THUNK_RECORD, stream->number), NULL);
}

static void wait_for(rh_lookalike *state, cudaEvent_t event, cudaStream_t stream) {
  if (!event->fence)
    return;
  rh_stream_order(state, stream);
  rh_recorded_event wait = rh_stream_event(stream, RH_THUNK_WAIT);
  const bool is_local = stream->gpu == event->gpu;
  if (is_local)
    wait.cuda_event = event->number;
  else
    wait.awaited_device = (uint32_t)event->gpu->ordinal;
  rh_stream_wait(state, stream, event->fence,
                 rh_recorder_add_event(state, wait, is_local ? NULL : "cudaStreamWaitEvent"));
  rh_happens_before(state, event, stream->queue);
}

static void check_replayed(rh_lookalike *state, cudaEvent_t event) {
  if (event->is_destroyed)
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "cudaGraphLaunch: the graph uses an external event that was destroyed");
}

static void replay_record(rh_lookalike *state, const rh_graph_node *node,
                          const cudaStream_t *streams) {
  check_replayed(state, node->object);
  record(state, node->object, streams[node->branch]);
}

static void replay_wait(rh_lookalike *state, const rh_graph_node *node,
                        const cudaStream_t *streams) {
  check_replayed(state, node->object);
  wait_for(state, node->object, streams[node->branch]);
}

static void release_edge(rh_lookalike *state, const rh_graph_node *node) {
  rh_fence_release(state->engine, ((cudaEvent_t)node->object)->fence);
}

// The graph gets an event of its own, so that its launches leave the program's alone.
static void capture_record(rh_lookalike *state, cudaEvent_t event, cudaStream_t stream) {
  event->capture = stream->capture;
  RH_CHECK_OR_EXIT(state, RH_NEW(&stream->capture->graph->arena, event->edge, 1));
  *event->edge = (struct CUevent_st){event->gpu, .number = event->gpu->device->event_count++};
  rh_capture_add(state, stream,
                 (rh_graph_node){RH_GRAPH_NODE_RECORD, event->edge, replay_record, release_edge,
                                 .link = event->edge});
}

void rh_capture_private_record(rh_lookalike *state, cudaStream_t stream, const void *link) {
  cudaEvent_t event;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, event, 1));
  event->gpu = stream->gpu;
  rh_capture_add(state, stream,
                 (rh_graph_node){RH_GRAPH_NODE_WORK, event, .link = link,
                                 .type = cudaGraphNodeTypeEventRecord});
}

bool rh_event_can_replace(cudaEvent_t event, cudaEvent_t recorded) {
  return exists(event) && event->gpu == recorded->gpu;
}

// The flags of a record and of a wait have one bit, `external`, which is valid only in a capture.
static cudaError_t check_use(rh_lookalike *state, cudaEvent_t event, cudaStream_t stream,
                             unsigned flags) {
  if (!exists(event) || !stream)
    return cudaErrorInvalidResourceHandle;
  if (flags > cudaEventRecordExternal)
    return cudaErrorInvalidValue;
  return flags && !stream->capture ? cudaErrorIllegalState : rh_stream_check(state, stream);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  const cudaError_t error = check_use(state, event, stream, flags);
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  if (stream->gpu != event->gpu)
    return rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
  if (flags)
    rh_capture_add(state, stream,
                   (rh_graph_node){RH_GRAPH_NODE_WORK, event, replay_record,
                                   .type = cudaGraphNodeTypeEventRecord});
  else if (stream->capture)
    capture_record(state, event, stream);
  else
    record(state, event, stream);
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}

// A stream that waits for a captured event joins its capture.
static cudaError_t capture_wait(rh_lookalike *state, cudaEvent_t event, cudaStream_t stream) {
  rh_capture *capture = event->capture;
  if (!capture->graph)
    return cudaErrorInvalidValue;
  if (capture->is_invalid)
    return cudaErrorStreamCaptureInvalidated;
  if (stream->number == 0)
    return rh_capture_fail(capture, cudaErrorStreamCaptureImplicit);
  if (stream->capture && stream->capture != capture)
    return rh_capture_fail(capture, rh_capture_fail(stream->capture, cudaErrorStreamCaptureMerge));
  if (!stream->capture)
    rh_capture_join(state, capture, stream);
  rh_capture_add(
      state, stream,
      (rh_graph_node){RH_GRAPH_NODE_WAIT, event->edge, replay_wait, .link = event->edge});
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  cudaError_t error = check_use(state, event, stream, flags);
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  if (flags)
    rh_capture_add(state, stream,
                   (rh_graph_node){RH_GRAPH_NODE_WORK, event, replay_wait,
                                   .type = cudaGraphNodeTypeWaitEvent});
  else if (event->capture)
    error = capture_wait(state, event, stream);
  else if (stream->capture && event->fence)
    error = rh_capture_fail(stream->capture, cudaErrorStreamCaptureIsolation);
  else
    wait_for(state, event, stream);
  return rh_cuda_leave(state, error);
}

static bool has_passed(cudaEvent_t event) {
  return !event->fence || event->fence->is_passed;
}

// Checks an event that the host is about to query or wait for.
static cudaError_t check_readable(cudaEvent_t event) {
  if (!exists(event))
    return cudaErrorInvalidResourceHandle;
  if (!event->capture)
    return cudaSuccess;
  return event->capture->graph ? rh_capture_fail(event->capture, cudaErrorCapturedEvent)
                               : cudaErrorInvalidValue;
}

static cudaError_t check_host_wait(cudaEvent_t event) {
  const cudaError_t error = check_readable(event);
  return error == cudaSuccess ? rh_check_unsafe_call() : error;
}

static bool is_over(const rh_waiter *waiter) {
  return has_passed(waiter->object);
}

// A scenario's host waits for an event through a stream that does nothing else.
static void record_wait(rh_lookalike *state, const rh_waiter *waiter) {
  cudaEvent_t event = waiter->object;
  rh_recorder_add_event(state, use_of(event, RH_THUNK_WAIT, RH_EVENTS_STREAM), NULL);
  const rh_site site = rh_recorder_add_host_wait(
      state, rh_plain_event(RH_THUNK_SYNC, event->gpu->ordinal, RH_EVENTS_STREAM), waiter->call,
      waiter->since, has_passed(event));
  rh_diagnosis_await_fences(state, event->gpu, site, &event->fence, 1);
}

static void synchronize(rh_lookalike *state, cudaEvent_t event, const char *call) {
  if (!event->fence || event->is_known_to_hosts)
    return;
  rh_block_thread(state, (rh_waiter){call, event->gpu, event, is_over, .record = record_wait});
  rh_hosts_learn(state, event);
  event->is_known_to_hosts = true;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  rh_lookalike *state = rh_lookalike_state();
  const cudaError_t error = check_host_wait(event);
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  if (has_passed(event))
    synchronize(state, event, __func__);
  else
    rh_note_poll(state, (rh_waiter){__func__, .gpu = event->gpu});
  return has_passed(event) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  rh_lookalike *state = rh_lookalike_state();
  const cudaError_t error = check_host_wait(event);
  if (error == cudaSuccess)
    synchronize(state, event, __func__);
  return rh_cuda_leave(state, error);
}

int rh_await_event(cudaEvent_t event) {
  const cudaError_t error = check_host_wait(event);
  if (error != cudaSuccess || has_passed(event))
    return (int)error;
  rh_block_thread(rh_lookalike_state(),
                  (rh_waiter){__func__, event->gpu, event, is_over, .role = RH_WAITS_FOR_VALUE});
  return has_passed(event) ? cudaSuccess : cudaErrorNotReady;
}

static cudaError_t check_timed(cudaEvent_t event) {
  const cudaError_t error = check_readable(event);
  return error != cudaSuccess || (event->fence && event->is_timed) ? error
                                                                   : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  rh_lookalike *state = rh_lookalike_state();
  cudaError_t error = milliseconds ? check_timed(start) : cudaErrorInvalidValue;
  if (error == cudaSuccess)
    error = check_timed(end);
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  *milliseconds = (float)(end->time - start->time) / 1e6F;
  if (!has_passed(start) || !has_passed(end))
    return cudaErrorNotReady;
  synchronize(state, end, __func__);
  rh_hosts_learn(state, start);
  return cudaSuccess;
}

// CUDA's events.
#include "base/units.h"
#include "lookalike/blocking.h"
#include "lookalike/journal.h"
#include "lookalike/streams.h"

struct CUevent_st {
  rh_gpu *gpu;
  uint32_t number;
  uint64_t records; // only the latest sets the time
  rh_fence *fence;
  rh_nanoseconds time;
  bool is_timed;
};

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  rh_lookalike *state = rh_lookalike_enter();
  if (!event)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  RH_INSIST(state, RH_NEW(&state->arena, *event, 1));
  (*event)->gpu = rh_current_gpu(state);
  (*event)->is_timed = !(flags & cudaEventDisableTiming);
  (*event)->number = (*event)->gpu->event_count++;
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  return cudaEventCreateWithFlags(event, 0);
}

// Its memory stays, since a stream may have yet to reach it.
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return rh_cuda_leave(rh_lookalike_enter(), event ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

static void stamp(rh_action *action) {
  cudaEvent_t event = action->to;
  if (action->size == event->records)
    event->time = rh_host_time();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!event || !stream || stream->gpu != event->gpu)
    return rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
  rh_stream_act(state, stream, (rh_action){stamp, .to = event, .size = ++event->records});
  rh_fence_release(state->world, event->fence);
  event->fence = rh_stream_fence(state, stream);
  rh_journal_write(state, "thunk\t%d\trecord: {stream: %s, event: e%u}", stream->gpu->ordinal,
                   rh_stream_name(stream).text, event->number);
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  (void)flags;
  return cudaEventRecord(event, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  (void)flags;
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!event || !stream)
    return rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
  if (!event->fence)
    return rh_cuda_leave(state, cudaSuccess);
  rh_stream_order(state, stream);
  rh_stream_wait(state, stream, event->fence);
  // A scenario's events do not cross devices.
  if (stream->gpu == event->gpu)
    rh_journal_write(state, "thunk\t%d\twait: {stream: %s, event: e%u}", stream->gpu->ordinal,
                     rh_stream_name(stream).text, event->number);
  return rh_cuda_leave(state, cudaSuccess);
}

static bool has_passed(cudaEvent_t event) {
  return !event->fence || event->fence->is_passed;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  rh_lookalike *state = rh_lookalike_enter();
  if (!event)
    return rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
  if (!has_passed(event))
    rh_note_poll(state, (rh_waiter){__func__, .gpu = event->gpu});
  return (cudaError_t)rh_lookalike_leave_unchanged(state, has_passed(event) ? cudaSuccess
                                                                            : cudaErrorNotReady);
}

static bool is_over(const rh_waiter *waiter) {
  return has_passed(waiter->object);
}

// A scenario's host waits for an event through a stream that does nothing else.
static void journal_wait(rh_lookalike *state, const rh_waiter *waiter) {
  const int device = waiter->gpu->ordinal;
  rh_journal_write(state, "thunk\t%d\twait: {stream: events, event: e%u}", device,
                   ((cudaEvent_t)waiter->object)->number);
  rh_journal_write(state, "thunk\t%d\tsync: {name: %s, stream: events}", device, waiter->call);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  rh_lookalike *state = rh_lookalike_enter();
  if (event && event->fence)
    rh_block_thread(state,
                    (rh_waiter){__func__, event->gpu, event, is_over, .journal = journal_wait});
  return rh_cuda_leave(state, event ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  rh_lookalike *state = rh_lookalike_enter();
  if (!start || !end || !start->fence || !end->fence || !start->is_timed || !end->is_timed ||
      !milliseconds)
    return rh_cuda_leave(state,
                         milliseconds ? cudaErrorInvalidResourceHandle : cudaErrorInvalidValue);
  *milliseconds = (float)(end->time - start->time) / 1e6F;
  return (cudaError_t)rh_lookalike_leave_unchanged(
      state, has_passed(start) && has_passed(end) ? cudaSuccess : cudaErrorNotReady);
}

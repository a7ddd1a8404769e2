#include "mock/lookalike/cudart/stream.h"

#include "mock/engine/call.h"
#include "mock/lookalike/cudart/capture.h"
#include "mock/lookalike/diagnosis.h"
#include "mock/lookalike/waits.h"

static bool is_busy(cudaStream_t stream) {
  return stream->queue->queue.first != NULL;
}

cudaStream_t rh_stream_of(rh_lookalike *state, rh_gpu *gpu, cudaStream_t handle) {
  if ((uintptr_t)handle < RH_PER_THREAD_HANDLE)
    return gpu->streams.items[0];
  if ((uintptr_t)handle > RH_PER_THREAD_HANDLE)
    return handle->is_destroyed ? NULL : handle;
  cudaStream_t *own;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->streams_of_threads, &state->arena,
                                    rh_key_of(gpu, (uint64_t)rh_this_caller->thread), own));
  if (!*own)
    *own = rh_stream_open(state, gpu, true);
  return *own;
}

void rh_check_polled(rh_lookalike *state, cudaStream_t stream) {
  if (stream->unpolled_group && *stream->unpolled_group == stream->group &&
      pthread_equal(stream->thread, pthread_self()))
    rh_lookalike_misuse(state,
                        "a stream of device %d is used while a nonblocking NCCL call may not be on "
                        "it yet; first poll ncclCommGetAsyncError until it gives ncclSuccess",
                        stream->gpu->ordinal);
}

rh_fence *rh_stream_fence(rh_lookalike *state, cudaStream_t stream) {
  rh_fence *fence;
  RH_CHECK_OR_EXIT(state, rh_fence_insert(state->engine, stream->queue, &fence));
  return fence;
}

void rh_stream_wait(rh_lookalike *state, cudaStream_t stream, rh_fence *fence, rh_site site) {
  rh_virtual_event event = {.fence = fence};
  RH_CHECK_OR_EXIT(state, rh_launch_wait(&stream->queue->base, &event.base, &site));
}

void rh_stream_follow(rh_lookalike *state, cudaStream_t stream, cudaStream_t other) {
  rh_recorded_event event = rh_stream_event(stream, RH_THUNK_WAIT);
  if (stream->gpu == other->gpu)
    event.awaited_stream = other->number;
  else
    event.awaited_device = (uint32_t)other->gpu->ordinal;
  rh_fence *fence = rh_stream_fence(state, other);
  rh_stream_wait(state, stream, fence, rh_recorder_add_event(state, event, NULL));
  rh_fence_release(state->engine, fence);
  rh_happens_before(state, other->queue, stream->queue);
}

// One of the two is the legacy default stream. It waits even for work that has finished, since on a
// GPU that might still be running. Returns whether there was new work to wait for.
static bool follow_if_blocking(rh_lookalike *state, cudaStream_t stream, cudaStream_t other) {
  uint64_t *awaited =
      stream->number ? &stream->legacy_work_awaited : &other->work_awaited_by_legacy;
  if (other == stream || !stream->is_blocking || !other->is_blocking || *awaited == other->work)
    return false;
  *awaited = other->work;
  rh_stream_follow(state, stream, other);
  return true;
}

static bool follow_implicitly(rh_lookalike *state, cudaStream_t stream) {
  const rh_gpu *gpu = stream->gpu;
  bool has_waited = false;
  for (size_t i = 0; i < (stream->number ? 1 : gpu->streams.count); i++)
    has_waited |= follow_if_blocking(state, stream, gpu->streams.items[i]);
  return has_waited;
}

void rh_stream_order(rh_lookalike *state, cudaStream_t stream) {
  rh_happens_before(state, stream->gpu->process, stream->queue);
  stream->work++;
  if (!state->is_launching_graph)
    follow_implicitly(state, stream);
}

typedef struct stream_position {
  cudaStream_t stream;
  uint64_t work;
} stream_position;

// The streams that a thread waits for, each up to where it was.
typedef struct synchronization {
  rh_arena arena;
  RH_VECTOR(rh_fence *) fences;
  RH_VECTOR(stream_position) positions;
  cudaStream_t only; // NULL for a whole GPU
} synchronization;

static bool have_passed(const rh_waiter *waiter) {
  const synchronization *sync = waiter->object;
  for (size_t i = 0; i < sync->fences.count; i++)
    if (!sync->fences.items[i]->is_passed)
      return false;
  return true;
}

// Another thread may have enqueued more meanwhile, which a sync written here would wrongly wait
// for.
static void record_sync(rh_lookalike *state, const rh_waiter *waiter) {
  const synchronization *sync = waiter->object;
  const bool is_over = have_passed(waiter);
  for (size_t i = 0; is_over && i < sync->positions.count; i++)
    if (is_busy(sync->positions.items[i].stream))
      return;
  const rh_recorded_event event = rh_plain_event(RH_THUNK_SYNC, waiter->gpu->ordinal,
                                                 sync->only ? sync->only->number : RH_NONE);
  const rh_site site =
      rh_recorder_add_host_wait(state, event, waiter->call, waiter->since, is_over);
  rh_diagnosis_await_fences(state, waiter->gpu, site, sync->fences.items, sync->fences.count);
}

static void synchronize(rh_lookalike *state, rh_gpu *gpu, cudaStream_t only, const char *call) {
  static _Thread_local char end; // its address names the end of this wait to the race detector
  synchronization sync = {.only = only};
  if (!only)
    rh_happens_before(state, gpu, &end);
  for (size_t i = 0; i < (only ? 1 : gpu->streams.count); i++) {
    cudaStream_t stream = only ? only : gpu->streams.items[i];
    RH_CHECK_OR_EXIT(state, RH_PUSH(&sync.arena, sync.fences, rh_stream_fence(state, stream)));
    RH_CHECK_OR_EXIT(state,
                     RH_PUSH(&sync.arena, sync.positions, (stream_position){stream, stream->work}));
    rh_happens_before(state, stream->queue, &end);
  }
  rh_block_thread(state, (rh_waiter){call, gpu, &sync, have_passed, .record = record_sync});
  rh_hosts_learn(state, &end);
  for (size_t i = 0; i < sync.fences.count; i++) {
    sync.positions.items[i].stream->work_known_to_hosts = sync.positions.items[i].work;
    rh_fence_release(state->engine, sync.fences.items[i]);
  }
  rh_arena_free(&sync.arena);
}

void rh_stream_synchronize(rh_lookalike *state, cudaStream_t stream, const char *call) {
  if (stream->number == 0)
    follow_implicitly(state, stream);
  synchronize(state, stream->gpu, stream, call);
}

void rh_gpu_synchronize(rh_lookalike *state, rh_gpu *gpu, const char *call) {
  synchronize(state, gpu, NULL, call);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  rh_lookalike *state = rh_lookalike_state();
  if (!stream || flags > cudaStreamNonBlocking)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  *stream = rh_stream_open(state, rh_current_gpu(state), !(flags & cudaStreamNonBlocking));
  rh_add_handle(state, RH_HANDLE_STREAM, *stream);
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
  return cudaStreamCreateWithFlags(stream, 0);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
  (void)priority;
  return cudaStreamCreateWithFlags(stream, flags);
}

// A stream leaves its GPU's list once it is idle. The legacy default stream and a sync of the GPU
// still come after its work.
void rh_stream_close(rh_lookalike *state, cudaStream_t stream) {
  rh_gpu *gpu = stream->gpu;
  stream->is_destroyed = true;
  for (size_t i = gpu->streams.count; i-- > 0;) {
    cudaStream_t closed = gpu->streams.items[i];
    if (!closed->is_destroyed || is_busy(closed))
      continue;
    if (closed->work_known_to_hosts != closed->work &&
        follow_if_blocking(state, gpu->streams.items[0], closed))
      gpu->streams.items[0]->work_known_to_hosts = UINT64_MAX; // hosts have not seen that wait
    rh_happens_before(state, closed->queue, gpu);
    gpu->streams.items[i] = gpu->streams.items[--gpu->streams.count];
  }
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_state();
  if ((uintptr_t)stream <= RH_PER_THREAD_HANDLE || stream->is_destroyed)
    return rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
  if (stream->capture && stream->branch == 0)
    rh_graph_release(state, rh_capture_end(stream->capture));
  rh_stream_close(state, stream);
  return rh_cuda_leave(state, cudaSuccess);
}

// The legacy default stream is not ready until all the blocking ones are.
static bool has_work_ahead(cudaStream_t stream) {
  const rh_gpu *gpu = stream->gpu;
  for (size_t i = 0; stream->number == 0 && i < gpu->streams.count; i++)
    if (gpu->streams.items[i]->is_blocking && is_busy(gpu->streams.items[i]))
      return true;
  return is_busy(stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  const cudaError_t error = rh_check_stream_wait(state, stream);
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  if (has_work_ahead(stream)) {
    rh_note_poll(state, (rh_waiter){__func__, .gpu = stream->gpu});
    return cudaErrorNotReady;
  }
  // A success tells the host what a sync would.
  if ((stream->number == 0 && follow_implicitly(state, stream)) ||
      stream->work_known_to_hosts != stream->work)
    synchronize(state, stream->gpu, stream, __func__);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  const cudaError_t error = rh_check_stream_wait(state, stream);
  if (error == cudaSuccess)
    rh_stream_synchronize(state, stream, __func__);
  return rh_cuda_leave(state, error);
}

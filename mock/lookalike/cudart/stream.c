#include "mock/lookalike/cudart/stream.h"

#include <unistd.h>

#include "mock/engine/call.h"
#include "mock/lookalike/cudart/capture.h"
#include "mock/lookalike/journal.h"
#include "mock/lookalike/stall_detector.h"

// The last of the constant handles, after NULL and cudaStreamLegacy.
enum {
  PER_THREAD_HANDLE = 2
};

static bool is_busy(cudaStream_t stream) {
  return stream->queue->queue.first != NULL;
}

cudaStream_t rh_stream_open(rh_lookalike *state, rh_gpu *gpu, bool is_blocking) {
  cudaStream_t stream;
  rh_stream *queue;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, stream, 1));
  RH_CHECK_OR_EXIT(state, rh_stream_create(gpu->host, "", &queue));
  *stream = (struct CUstream_st){(rh_virtual_stream *)queue, gpu, gpu->stream_count++,
                                 .is_blocking = is_blocking};
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, gpu->streams, stream));
  return stream;
}

cudaStream_t rh_stream_of(rh_lookalike *state, rh_gpu *gpu, cudaStream_t handle) {
  if ((uintptr_t)handle < PER_THREAD_HANDLE)
    return gpu->streams.items[0];
  if ((uintptr_t)handle > PER_THREAD_HANDLE)
    return handle->is_destroyed ? NULL : handle;
  cudaStream_t *own;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&state->streams_of_threads, &state->arena,
                                    rh_key_of(gpu, (uint64_t)gettid()), own));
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

void rh_stream_wait(rh_lookalike *state, cudaStream_t stream, rh_fence *fence) {
  rh_virtual_event event = {.fence = fence};
  RH_CHECK_OR_EXIT(state,
                   rh_launch_wait(&stream->queue->base, &event.base, &state->sites[RH_THUNK_WAIT]));
}

void rh_stream_order(rh_lookalike *state, cudaStream_t stream) {
  const rh_gpu *gpu = stream->gpu;
  if (state->is_launching_graph)
    return;
  for (size_t i = 0; stream->is_blocking && i < (stream->number ? 1 : gpu->streams.count); i++) {
    cudaStream_t other = gpu->streams.items[i];
    if (other == stream || !other->is_blocking || !is_busy(other))
      continue;
    rh_fence *fence = rh_stream_fence(state, other);
    rh_stream_wait(state, stream, fence);
    rh_fence_release(state->engine, fence);
    rh_journal_wait(state, stream, other);
  }
}

// Streams that a thread waits for, each up to where it was.
typedef struct awaited {
  rh_arena arena;
  RH_VECTOR(rh_fence *) fences;
  cudaStream_t only; // NULL for a whole GPU
} awaited;

static bool have_passed(const rh_waiter *waiter) {
  const awaited *a = waiter->object;
  for (size_t i = 0; i < a->fences.count; i++)
    if (!a->fences.items[i]->is_passed)
      return false;
  return true;
}

// Another thread may have enqueued more meanwhile, which a sync written here would wrongly wait
// for.
static void journal_sync(rh_lookalike *state, const rh_waiter *waiter) {
  const awaited *a = waiter->object;
  for (size_t i = 0; have_passed(waiter) && i < a->fences.count; i++)
    if (a->fences.items[i]->stream->queue.first)
      return;
  rh_journal_write(state, "thunk\t%d\tsync\tname\t%s%s%s", waiter->gpu->ordinal, waiter->call,
                   a->only ? "\tstream\t" : "", a->only ? rh_stream_name(a->only).text : "");
}

static void synchronize(rh_lookalike *state, rh_gpu *gpu, cudaStream_t only, const char *call) {
  awaited a = {.only = only};
  for (size_t i = 0; i < (only ? 1 : gpu->streams.count); i++)
    RH_CHECK_OR_EXIT(state, RH_PUSH(&a.arena, a.fences,
                                    rh_stream_fence(state, only ? only : gpu->streams.items[i])));
  rh_block_thread(state, (rh_waiter){call, gpu, &a, have_passed, .journal = journal_sync});
  for (size_t i = 0; i < a.fences.count; i++)
    rh_fence_release(state->engine, a.fences.items[i]);
  rh_arena_free(&a.arena);
}

void rh_stream_synchronize(rh_lookalike *state, cudaStream_t stream, const char *call) {
  if (stream->number == 0)
    rh_stream_order(state, stream);
  synchronize(state, stream->gpu, stream, call);
}

void rh_gpu_synchronize(rh_lookalike *state, rh_gpu *gpu, const char *call) {
  synchronize(state, gpu, NULL, call);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  rh_lookalike *state = rh_lookalike_enter();
  if (!stream || flags > cudaStreamNonBlocking)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  *stream = rh_stream_open(state, rh_current_gpu(state), !(flags & cudaStreamNonBlocking));
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
  return cudaStreamCreateWithFlags(stream, 0);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
  (void)priority;
  return cudaStreamCreateWithFlags(stream, flags);
}

void rh_stream_close(cudaStream_t stream) {
  rh_gpu *gpu = stream->gpu;
  stream->is_destroyed = true;
  for (size_t i = gpu->streams.count; i-- > 0;)
    if (gpu->streams.items[i]->is_destroyed && !is_busy(gpu->streams.items[i]))
      gpu->streams.items[i] = gpu->streams.items[--gpu->streams.count];
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_enter();
  if ((uintptr_t)stream <= PER_THREAD_HANDLE || stream->is_destroyed)
    return rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
  if (stream->capture && stream->branch == 0)
    rh_graph_release(state, rh_capture_end(state, stream->capture));
  rh_stream_close(stream);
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
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  const cudaError_t error = rh_check_stream_wait(state, stream);
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  if (!has_work_ahead(stream))
    return (cudaError_t)rh_lookalike_leave_unchanged(state, cudaSuccess);
  rh_note_poll(state, (rh_waiter){__func__, .gpu = stream->gpu});
  return (cudaError_t)rh_lookalike_leave_unchanged(state, cudaErrorNotReady);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  const cudaError_t error = rh_check_stream_wait(state, stream);
  if (error == cudaSuccess)
    rh_stream_synchronize(state, stream, __func__);
  return rh_cuda_leave(state, error);
}

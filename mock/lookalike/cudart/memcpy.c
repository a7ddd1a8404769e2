// CUDA's copies and fills.
#include <stdlib.h>
#include <string.h>

#include "mock/lookalike/cudart/stream.h"

static void copy_bytes(rh_stream_callback *callback) {
  memmove(callback->to, callback->from, callback->size);
}

static void set_bytes(rh_stream_callback *callback) {
  memset(callback->to, callback->byte, callback->size);
}

static bool is_on_gpu(const rh_lookalike *state, const void *address) {
  const rh_allocation *allocation = rh_allocation_find(state, address);
  return allocation && allocation->gpu;
}

// A copy between two GPUs' memories on a legacy default stream comes after the earlier work on both
// GPUs' default streams, and before the later.
static void order_with_peers(rh_lookalike *state, cudaStream_t stream, const void *to,
                             const void *from, bool is_enqueued) {
  if (stream->number || !is_on_gpu(state, to) || !is_on_gpu(state, from))
    return;
  const rh_gpu *gpus[] = {rh_allocation_find(state, to)->gpu, rh_allocation_find(state, from)->gpu};
  for (size_t i = 0; gpus[0] != gpus[1] && i < RH_LENGTH(gpus); i++) {
    cudaStream_t peer = gpus[i]->streams.items[0];
    if (peer == stream)
      continue;
    rh_stream_order(state, peer);
    rh_stream_follow(state, is_enqueued ? peer : stream, is_enqueued ? stream : peer);
  }
}

// As in CUDA, pageable memory is read before the call returns, and a copy into it makes the host
// wait. A graph does both whenever it runs.
static cudaError_t copy(void *to, const void *from, size_t bytes, cudaStream_t stream,
                        bool is_asynchronous, const char *call) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!stream || bytes == 0)
    return rh_cuda_leave(state, stream ? cudaSuccess : cudaErrorInvalidResourceHandle);
  if (!to || !from || !rh_allocation_fits(state, to, bytes) ||
      !rh_allocation_fits(state, from, bytes))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  rh_stream_callback callback = {copy_bytes,   .node_type = cudaGraphNodeTypeMemcpy,
                                 .call = call, .to = to,
                                 .from = from, .size = bytes};
  if (stream->capture)
    return rh_cuda_leave(state, rh_stream_add_callback(state, stream, callback));
  const bool waits = is_asynchronous ? !rh_allocation_find(state, to)
                                     : !is_on_gpu(state, to) || !is_on_gpu(state, from);
  if (!waits && !rh_allocation_find(state, from)) {
    RH_CHECK_OR_EXIT(state, rh_allocated(callback.owned = malloc(bytes)));
    callback.from = memcpy(callback.owned, from, bytes);
  }
  order_with_peers(state, stream, to, from, false);
  const cudaError_t error = rh_stream_add_callback(state, stream, callback);
  order_with_peers(state, stream, to, from, true);
  if (waits && error == cudaSuccess)
    rh_stream_synchronize(state, stream, call);
  return rh_cuda_leave(state, error);
}

// The addresses decide the direction, but an address that `kind` puts on a device must be in an
// allocation.
static cudaError_t check_kind(const void *to, const void *from, size_t bytes,
                              enum cudaMemcpyKind kind) {
  rh_lookalike *state = rh_lookalike_enter();
  if ((unsigned)kind > cudaMemcpyDefault)
    return rh_cuda_leave(state, cudaErrorInvalidMemcpyDirection);
  const bool writes_gpu = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool reads_gpu = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (bytes && ((writes_gpu && !rh_allocation_find(state, to)) ||
                (reads_gpu && !rh_allocation_find(state, from))))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  return (cudaError_t)rh_lookalike_leave_unchanged(state, cudaSuccess);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
  const cudaError_t error = check_kind(to, from, bytes, kind);
  return error == cudaSuccess ? copy(to, from, bytes, NULL, false, __func__) : error;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const cudaError_t error = check_kind(to, from, bytes, kind);
  return error == cudaSuccess ? copy(to, from, bytes, stream, true, __func__) : error;
}

// The copy comes after the default streams of both GPUs. The host waits for the source's.
cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device,
                           size_t bytes) {
  rh_lookalike *state = rh_lookalike_enter();
  if (RH_MIN_OF(to_device, from_device) < 0 ||
      RH_MAX_OF(to_device, from_device) >= state->gpu_count)
    return rh_cuda_leave(state, cudaErrorInvalidDevice);
  rh_stream_synchronize(state, state->gpus[from_device].streams.items[0], __func__);
  cudaStream_t stream = state->gpus[to_device].streams.items[0];
  rh_cuda_leave(state, cudaSuccess);
  return copy(to, from, bytes, stream, false, __func__);
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t bytes, cudaStream_t stream) {
  (void)to_device;
  (void)from_device;
  return copy(to, from, bytes, stream, true, __func__);
}

// cudaMemset makes the host wait only for pinned host memory.
static cudaError_t fill(void *to, int byte, size_t bytes, cudaStream_t stream, bool is_asynchronous,
                        const char *call) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!stream || bytes == 0)
    return rh_cuda_leave(state, stream ? cudaSuccess : cudaErrorInvalidResourceHandle);
  if (!rh_allocation_find(state, to) || !rh_allocation_fits(state, to, bytes))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  const rh_stream_callback callback = {set_bytes,     .node_type = cudaGraphNodeTypeMemset,
                                       .call = call,  .to = to,
                                       .size = bytes, .byte = byte};
  const cudaError_t error = rh_stream_add_callback(state, stream, callback);
  if (error == cudaSuccess && !is_asynchronous && !is_on_gpu(state, to))
    rh_stream_synchronize(state, stream, call);
  return rh_cuda_leave(state, error);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
  return fill(to, byte, bytes, stream, true, __func__);
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes) {
  return fill(to, byte, bytes, NULL, false, __func__);
}

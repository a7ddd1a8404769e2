// CUDA's copies and fills.
#include <stdlib.h>
#include <string.h>

#include "mock/lookalike/cudart/stream.h"

static void copy_bytes(rh_stream_callback *action) {
  memmove(action->to, action->from, action->size);
}

static void set_bytes(rh_stream_callback *action) {
  memset(action->to, action->byte, action->size);
}

static bool is_on_gpu(const rh_lookalike *state, const void *address) {
  const rh_allocation *allocation = rh_find_allocation(state, address);
  return allocation && allocation->gpu;
}

// As in CUDA, pageable memory is read before the call returns, and a copy into it makes the host
// wait. A graph does both whenever it runs.
static cudaError_t copy(void *to, const void *from, size_t bytes, cudaStream_t stream,
                        bool is_asynchronous, const char *call) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!stream || bytes == 0)
    return rh_cuda_leave(state, stream ? cudaSuccess : cudaErrorInvalidResourceHandle);
  if (!to || !from || !rh_fits(state, to, bytes) || !rh_fits(state, from, bytes))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  rh_stream_callback action = {copy_bytes, .node_type = cudaGraphNodeTypeMemcpy, .to = to,
                               .from = from, .size = bytes};
  if (stream->capture)
    return rh_cuda_leave(state, rh_stream_act(state, stream, action));
  const bool waits = is_asynchronous ? !rh_find_allocation(state, to)
                                     : !is_on_gpu(state, to) || !is_on_gpu(state, from);
  if (!waits && !rh_find_allocation(state, from)) {
    RH_CHECK_OR_EXIT(state, rh_allocated(action.owned = malloc(bytes)));
    action.from = memcpy(action.owned, from, bytes);
  }
  const cudaError_t error = rh_stream_act(state, stream, action);
  if (waits && error == cudaSuccess)
    rh_stream_synchronize(state, stream, call);
  return rh_cuda_leave(state, error);
}

// The addresses tell the direction, but what is said to be a device's must be within its reach.
static cudaError_t check_kind(const void *to, const void *from, size_t bytes,
                              enum cudaMemcpyKind kind) {
  rh_lookalike *state = rh_lookalike_enter();
  if ((unsigned)kind > cudaMemcpyDefault)
    return rh_cuda_leave(state, cudaErrorInvalidMemcpyDirection);
  const bool writes_gpu = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool reads_gpu = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (bytes && ((writes_gpu && !rh_find_allocation(state, to)) ||
                (reads_gpu && !rh_find_allocation(state, from))))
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

// It comes after the default streams of both GPUs. The host waits for the source's.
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

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!stream || bytes == 0)
    return rh_cuda_leave(state, stream ? cudaSuccess : cudaErrorInvalidResourceHandle);
  if (!rh_find_allocation(state, to) || !rh_fits(state, to, bytes))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  const rh_stream_callback action = {set_bytes, .node_type = cudaGraphNodeTypeMemset, .to = to,
                                     .size = bytes, .byte = byte};
  return rh_cuda_leave(state, rh_stream_act(state, stream, action));
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes) {
  return cudaMemsetAsync(to, byte, bytes, NULL);
}

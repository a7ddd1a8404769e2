// CUDA's copies and fills.
#include <stdlib.h>
#include <string.h>

#include "mock/lookalike/cudart/stream.h"

static void set_bytes(rh_stream_callback *callback) {
  char piece[1 << 16];
  if (!callback->writes_private) {
    memset(callback->to, callback->byte, callback->size);
    return;
  }
  memset(piece, callback->byte, sizeof piece);
  for (size_t done = 0; done < callback->size; done += sizeof piece)
    rh_process_write(callback->state, callback->process, (char *)callback->to + done, piece,
                     RH_MIN_OF(sizeof piece, callback->size - done));
}

void rh_copy_bytes(rh_stream_callback *callback) {
  rh_lookalike *state = callback->state;
  if (callback->reads_private && callback->writes_private) {
    RH_CHECK_OR_EXIT(state, rh_allocated(callback->owned = malloc(callback->size)));
    rh_process_read(state, callback->process, callback->owned, callback->from, callback->size);
    rh_process_write(state, callback->process, callback->to, callback->owned, callback->size);
  } else if (callback->reads_private) {
    rh_process_read(state, callback->process, callback->to, callback->from, callback->size);
  } else if (callback->writes_private) {
    rh_process_write(state, callback->process, callback->to, callback->from, callback->size);
  } else {
    memmove(callback->to, callback->from, callback->size);
  }
}

static bool is_on_gpu(const void *address) {
  const rh_allocation *allocation = rh_allocation_find(rh_this_process(), address);
  return allocation && allocation->gpu;
}

// A copy between two GPUs' memories on a legacy default stream comes after the earlier work on both
// GPUs' default streams, and before the later.
static void order_with_peers(rh_lookalike *state, cudaStream_t stream, const void *to,
                             const void *from, bool is_enqueued) {
  if (stream->number || !is_on_gpu(to) || !is_on_gpu(from))
    return;
  const rh_gpu *gpus[] = {rh_allocation_find(rh_this_process(), to)->gpu,
                          rh_allocation_find(rh_this_process(), from)->gpu};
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
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!stream || bytes == 0)
    return rh_cuda_leave(state, stream ? cudaSuccess : cudaErrorInvalidResourceHandle);
  if (!to || !from || !rh_allocation_fits(rh_this_process(), to, bytes) ||
      !rh_allocation_fits(rh_this_process(), from, bytes))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  rh_stream_callback callback = {rh_copy_bytes,
                                 .node_type = cudaGraphNodeTypeMemcpy,
                                 .call = call,
                                 .to = to,
                                 .from = from,
                                 .size = bytes,
                                 .reads_private = !rh_is_shared(rh_this_process(), from),
                                 .writes_private = !rh_is_shared(rh_this_process(), to)};
  if (stream->capture)
    return rh_cuda_leave(state, rh_stream_add_callback(state, stream, callback));
  const bool waits = is_asynchronous ? !rh_allocation_find(rh_this_process(), to)
                                     : !is_on_gpu(to) || !is_on_gpu(from);
  if (!waits && !rh_allocation_find(rh_this_process(), from)) {
    RH_CHECK_OR_EXIT(state, rh_allocated(callback.owned = malloc(bytes)));
    rh_process_read(state, rh_this_process(), callback.owned, from, bytes);
    callback.from = callback.owned;
    callback.reads_private = false;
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
  rh_lookalike *state = rh_lookalike_state();
  if ((unsigned)kind > cudaMemcpyDefault)
    return rh_cuda_leave(state, cudaErrorInvalidMemcpyDirection);
  const bool writes_gpu = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool reads_gpu = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (bytes && ((writes_gpu && !rh_allocation_find(rh_this_process(), to)) ||
                (reads_gpu && !rh_allocation_find(rh_this_process(), from))))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  return cudaSuccess;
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
  rh_lookalike *state = rh_lookalike_state();
  if (!rh_is_visible(to_device) || !rh_is_visible(from_device))
    return rh_cuda_leave(state, cudaErrorInvalidDevice);
  rh_stream_synchronize(state, rh_gpu_of(state, from_device)->streams.items[0], __func__);
  cudaStream_t stream = rh_gpu_of(state, to_device)->streams.items[0];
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
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!stream || bytes == 0)
    return rh_cuda_leave(state, stream ? cudaSuccess : cudaErrorInvalidResourceHandle);
  if (!rh_allocation_find(rh_this_process(), to) ||
      !rh_allocation_fits(rh_this_process(), to, bytes))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  const rh_stream_callback callback = {set_bytes,
                                       .node_type = cudaGraphNodeTypeMemset,
                                       .call = call,
                                       .to = to,
                                       .size = bytes,
                                       .byte = byte,
                                       .writes_private = !rh_is_shared(rh_this_process(), to)};
  const cudaError_t error = rh_stream_add_callback(state, stream, callback);
  if (error == cudaSuccess && !is_asynchronous && !is_on_gpu(to))
    rh_stream_synchronize(state, stream, call);
  return rh_cuda_leave(state, error);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
  return fill(to, byte, bytes, stream, true, __func__);
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes) {
  return fill(to, byte, bytes, NULL, false, __func__);
}

// CUDA's memory: the server shares it with the process, unless the program pinned its own.
#include <stdlib.h>
#include <string.h>

#include "base/element.h"
#include "mock/lookalike/cudart/capture.h"
#include "mock/lookalike/shared_memory.h"

#define GPU_MEMORY (UINT64_C(80) << 30)

enum {
  MOST_UNDEFINED_BYTES = 16 << 20 // so that a large allocation costs only what is used of it
};

// This also leaves the call.
static cudaError_t allocate(rh_lookalike *state, void **address, rh_allocation wanted) {
  if (!address)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  *address = NULL;
  if (wanted.bytes == 0)
    return rh_cuda_leave(state, cudaSuccess);
  if (wanted.bytes <= GPU_MEMORY - (wanted.gpu ? wanted.gpu->device->bytes_in_use : 0))
    *address = wanted.start = rh_shared_memory_take(state, wanted.bytes + 1);
  if (!wanted.start)
    return rh_cuda_leave(state, cudaErrorMemoryAllocation);
  if (!rh_this_process()->is_attached)
    memset(wanted.start, RH_UNDEFINED_BYTE, RH_MIN_OF(wanted.bytes, MOST_UNDEFINED_BYTES));
  rh_allocation_add(state, wanted);
  return rh_cuda_leave(state, cudaSuccess);
}

// Allocates for a call that no stream orders, and that a capture would therefore miss.
static cudaError_t allocate_now(rh_lookalike *state, void **address, rh_allocation wanted) {
  const cudaError_t error = rh_check_unsafe_call();
  return error == cudaSuccess ? allocate(state, address, wanted) : rh_cuda_leave(state, error);
}

static void refuse_if_captured(rh_lookalike *state, cudaStream_t stream, const char *call) {
  if (stream && stream->capture)
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "%s: the look-alike cannot capture allocations in a graph", call);
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
  rh_lookalike *state = rh_lookalike_state();
  return allocate_now(state, address,
                      (rh_allocation){.bytes = bytes, .gpu = rh_current_gpu(state)});
}

cudaError_t cudaMallocManaged(void **address, size_t bytes, unsigned flags) {
  rh_lookalike *state = rh_lookalike_state();
  if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  return allocate_now(
      state, address,
      (rh_allocation){.bytes = bytes, .gpu = rh_current_gpu(state), .is_managed = true});
}

cudaError_t cudaMallocAsync(void **address, size_t bytes, cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  refuse_if_captured(state, stream, __func__);
  return stream ? allocate(state, address, (rh_allocation){.bytes = bytes, .gpu = stream->gpu})
                : rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
}

cudaError_t cudaMallocHost(void **address, size_t bytes) {
  return allocate_now(rh_lookalike_state(), address, (rh_allocation){.bytes = bytes});
}

cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned flags) {
  return flags >= 2 * cudaHostAllocWriteCombined
             ? rh_cuda_leave(rh_lookalike_state(), cudaErrorInvalidValue)
             : cudaMallocHost(address, bytes);
}

// Marks the allocation that starts there as being freed, so that it is freed once only. Returns
// NULL if there is none of that kind to free.
static const rh_allocation *mark_for_freeing(const void *address, bool is_host) {
  const size_t count = rh_allocation_count_up_to(rh_this_process(), address);
  rh_allocation *allocation = count ? &rh_this_process()->allocations.items[count - 1] : NULL;
  if (!allocation || allocation->start != address || allocation->is_registered ||
      allocation->is_being_freed || is_host != !allocation->gpu)
    return NULL;
  allocation->is_being_freed = true;
  return allocation;
}

// Freeing waits for the whole GPU, which causes many real hangs.
static cudaError_t release(void *address, bool is_host, const char *call) {
  rh_lookalike *state = rh_lookalike_state();
  const cudaError_t error = rh_check_unsafe_call();
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  const rh_allocation *allocation = mark_for_freeing(address, is_host);
  if (!allocation)
    return rh_cuda_leave(state, address ? cudaErrorInvalidValue : cudaSuccess);
  rh_gpu_synchronize(state, allocation->gpu ? allocation->gpu : rh_current_gpu(state), call);
  rh_allocation_remove(state, rh_this_process(), address);
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaFree(void *address) {
  return release(address, false, __func__);
}

cudaError_t cudaFreeHost(void *address) {
  return release(address, true, __func__);
}

static void drop_in_turn(rh_stream_callback *callback) {
  rh_allocation_remove(callback->state, callback->process, callback->to);
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  refuse_if_captured(state, stream, __func__);
  const cudaError_t error = rh_stream_check(state, stream);
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  const rh_allocation *allocation = mark_for_freeing(address, false);
  if (!allocation)
    return rh_cuda_leave(state, address ? cudaErrorInvalidValue : cudaSuccess);
  // It counts as a write, since another allocation may get the memory.
  rh_stream_callback_enqueue(state, stream,
                             (rh_stream_callback){drop_in_turn, .call = __func__, .to = address,
                                                  .size = allocation->bytes});
  return rh_cuda_leave(state, cudaSuccess);
}

int rh_free(void *address) {
  if (!mark_for_freeing(address, false))
    return address ? cudaErrorInvalidValue : cudaSuccess;
  rh_allocation_remove(rh_lookalike_state(), rh_this_process(), address);
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned flags) {
  rh_lookalike *state = rh_lookalike_state();
  const cudaError_t error = address && bytes && flags < 2 * cudaHostRegisterReadOnly
                                ? rh_check_unsafe_call()
                                : cudaErrorInvalidValue;
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  if (rh_allocation_find(rh_this_process(), address) ||
      rh_allocation_count_up_to(rh_this_process(), (char *)address + bytes - 1) !=
          rh_allocation_count_up_to(rh_this_process(), address))
    return rh_cuda_leave(state, cudaErrorHostMemoryAlreadyRegistered);
  rh_allocation_add(state, (rh_allocation){address, bytes, .is_registered = true});
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaHostUnregister(void *address) {
  rh_lookalike *state = rh_lookalike_state();
  const rh_allocation *allocation = rh_allocation_find(rh_this_process(), address);
  if (!allocation || allocation->start != address || !allocation->is_registered)
    return rh_cuda_leave(state, cudaErrorHostMemoryNotRegistered);
  rh_allocation_remove(state, rh_this_process(), address);
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaHostGetDevicePointer(void **on_device, void *address, unsigned flags) {
  rh_lookalike *state = rh_lookalike_state();
  if (!on_device || flags || !rh_allocation_find(rh_this_process(), address))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  *on_device = address;
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                     const void *address) {
  enum {
    UNREGISTERED,
    HOST,
    DEVICE,
    MANAGED,
    NO_DEVICE = -2
  }; // as CUDA numbers them
  rh_lookalike *state = rh_lookalike_state();
  const rh_allocation *found = rh_allocation_find(rh_this_process(), address);
  if (!attributes)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  void *same;
  memcpy(&same, &address, sizeof same); // the answer has no const
  attributes->type = !found              ? UNREGISTERED
                     : !found->gpu       ? HOST
                     : found->is_managed ? MANAGED
                                         : DEVICE;
  attributes->device = !found ? NO_DEVICE : found->gpu ? found->gpu->index : 0;
  attributes->devicePointer = found ? same : NULL;
  attributes->hostPointer = attributes->type == DEVICE ? NULL : same;
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
  rh_lookalike *state = rh_lookalike_state();
  if (available)
    *available = GPU_MEMORY - rh_current_gpu(state)->device->bytes_in_use;
  if (total)
    *total = GPU_MEMORY;
  return cudaSuccess;
}

// CUDA's memory: all of it is this process's own.
#include <stdlib.h>
#include <string.h>

#include "base/element.h"
#include "mock/lookalike/cudart/capture.h"

#define GPU_MEMORY (UINT64_C(80) << 30)

enum {
  ALIGNMENT = 256,
  MOST_UNDEFINED_BYTES = 16 << 20 // so that a large allocation costs only what is used of it
};

// How many allocations start at or before `address`.
static size_t count_up_to(const rh_lookalike *state, const void *address) {
  size_t low = 0;
  for (size_t high = state->allocations.count; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if ((uintptr_t)state->allocations.items[middle].start <= (uintptr_t)address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const rh_allocation *rh_find_allocation(const rh_lookalike *state, const void *address) {
  const size_t count = count_up_to(state, address);
  const rh_allocation *last = count ? &state->allocations.items[count - 1] : NULL;
  // A spare byte follows what was allocated here, so an address just past the end is caught too.
  return last && (uintptr_t)address - (uintptr_t)last->start < last->bytes + !last->is_registered
             ? last
             : NULL;
}

bool rh_fits(const rh_lookalike *state, const void *address, size_t bytes) {
  const rh_allocation *allocation = rh_find_allocation(state, address);
  return !allocation ||
         bytes <= allocation->bytes - (size_t)((const char *)address - allocation->start);
}

void rh_check_bounds(rh_lookalike *state, const char *call, const void *address, size_t bytes) {
  if (!rh_fits(state, address, bytes))
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "%s uses %zu bytes, which run past the end of an allocation of %zu", call,
                     bytes, rh_find_allocation(state, address)->bytes);
}

static void add(rh_lookalike *state, rh_allocation added) {
  const size_t at = count_up_to(state, added.start);
  added.serial = state->allocation_count++;
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, state->allocations, added));
  rh_allocation *all = state->allocations.items;
  memmove(all + at + 1, all + at, (state->allocations.count - 1 - at) * sizeof *all);
  all[at] = added;
  if (added.gpu)
    added.gpu->bytes_in_use += added.bytes;
}

static void drop(rh_lookalike *state, void *start) {
  const size_t at = count_up_to(state, start) - 1;
  rh_allocation *all = state->allocations.items;
  if (all[at].gpu)
    all[at].gpu->bytes_in_use -= all[at].bytes;
  if (!all[at].is_registered)
    free(start);
  memmove(all + at, all + at + 1, (--state->allocations.count - at) * sizeof *all);
}

// Leaves the call.
static cudaError_t allocate(rh_lookalike *state, void **address, rh_allocation wanted) {
  if (!address)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  *address = NULL;
  if (wanted.bytes == 0)
    return rh_cuda_leave(state, cudaSuccess);
  if (wanted.bytes > GPU_MEMORY - (wanted.gpu ? wanted.gpu->bytes_in_use : 0) ||
      posix_memalign(address, ALIGNMENT, wanted.bytes + 1) != 0)
    return rh_cuda_leave(state, cudaErrorMemoryAllocation);
  wanted.start = memset(*address, RH_UNDEFINED_BYTE, RH_MIN_OF(wanted.bytes, MOST_UNDEFINED_BYTES));
  wanted.number = wanted.gpu ? wanted.gpu->allocation_count++ : state->host_allocation_count++;
  add(state, wanted);
  return rh_cuda_leave(state, cudaSuccess);
}

// The same for a call that no stream orders, and that a capture would therefore miss.
static cudaError_t allocate_now(rh_lookalike *state, void **address, rh_allocation wanted) {
  const cudaError_t error = rh_check_unsafe_call(state);
  return error == cudaSuccess ? allocate(state, address, wanted) : rh_cuda_leave(state, error);
}

static void refuse_if_captured(rh_lookalike *state, cudaStream_t stream, const char *call) {
  if (stream && stream->capture)
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "%s: the look-alike cannot capture allocations in a graph", call);
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
  rh_lookalike *state = rh_lookalike_enter();
  return allocate_now(state, address,
                      (rh_allocation){.bytes = bytes, .gpu = rh_current_gpu(state)});
}

cudaError_t cudaMallocManaged(void **address, size_t bytes, unsigned flags) {
  rh_lookalike *state = rh_lookalike_enter();
  if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  return allocate_now(
      state, address,
      (rh_allocation){.bytes = bytes, .gpu = rh_current_gpu(state), .is_managed = true});
}

cudaError_t cudaMallocAsync(void **address, size_t bytes, cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  refuse_if_captured(state, stream, __func__);
  return stream ? allocate(state, address, (rh_allocation){.bytes = bytes, .gpu = stream->gpu})
                : rh_cuda_leave(state, cudaErrorInvalidResourceHandle);
}

cudaError_t cudaMallocHost(void **address, size_t bytes) {
  return allocate_now(rh_lookalike_enter(), address, (rh_allocation){.bytes = bytes});
}

cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned flags) {
  return flags >= 2 * cudaHostAllocWriteCombined
             ? rh_cuda_leave(rh_lookalike_enter(), cudaErrorInvalidValue)
             : cudaMallocHost(address, bytes);
}

// Marks the allocation that starts there as going, so that it is freed once only. NULL if there is
// none of that sort to free.
static const rh_allocation *claim(rh_lookalike *state, const void *address, bool is_host) {
  const size_t count = count_up_to(state, address);
  rh_allocation *allocation = count ? &state->allocations.items[count - 1] : NULL;
  if (!allocation || allocation->start != address || allocation->is_registered ||
      allocation->is_going || is_host != !allocation->gpu)
    return NULL;
  allocation->is_going = true;
  return allocation;
}

// Freeing waits for the whole GPU, which is behind many real hangs.
static cudaError_t release(void *address, bool is_host, const char *call) {
  rh_lookalike *state = rh_lookalike_enter();
  const cudaError_t error = rh_check_unsafe_call(state);
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  const rh_allocation *allocation = claim(state, address, is_host);
  if (!allocation)
    return rh_cuda_leave(state, address ? cudaErrorInvalidValue : cudaSuccess);
  rh_gpu_synchronize(state, allocation->gpu ? allocation->gpu : rh_current_gpu(state), call);
  drop(state, address);
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaFree(void *address) {
  return release(address, false, __func__);
}

cudaError_t cudaFreeHost(void *address) {
  return release(address, true, __func__);
}

static void drop_in_turn(rh_stream_callback *action) {
  drop(action->state, action->to);
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  refuse_if_captured(state, stream, __func__);
  const cudaError_t error = rh_stream_check(state, stream);
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  if (!claim(state, address, false))
    return rh_cuda_leave(state, address ? cudaErrorInvalidValue : cudaSuccess);
  rh_stream_callback_enqueue(state, stream, (rh_stream_callback){drop_in_turn, .to = address});
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned flags) {
  rh_lookalike *state = rh_lookalike_enter();
  const cudaError_t error = address && bytes && flags < 2 * cudaHostRegisterReadOnly
                                ? rh_check_unsafe_call(state)
                                : cudaErrorInvalidValue;
  if (error != cudaSuccess)
    return rh_cuda_leave(state, error);
  if (rh_find_allocation(state, address) ||
      count_up_to(state, (char *)address + bytes - 1) != count_up_to(state, address))
    return rh_cuda_leave(state, cudaErrorHostMemoryAlreadyRegistered);
  add(state, (rh_allocation){address, bytes, .is_registered = true});
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaHostUnregister(void *address) {
  rh_lookalike *state = rh_lookalike_enter();
  const rh_allocation *allocation = rh_find_allocation(state, address);
  if (!allocation || allocation->start != address || !allocation->is_registered)
    return rh_cuda_leave(state, cudaErrorHostMemoryNotRegistered);
  drop(state, address);
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaHostGetDevicePointer(void **on_device, void *address, unsigned flags) {
  rh_lookalike *state = rh_lookalike_enter();
  if (!on_device || flags || !rh_find_allocation(state, address))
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
  rh_lookalike *state = rh_lookalike_enter();
  const rh_allocation *found = rh_find_allocation(state, address);
  if (!attributes)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  void *same;
  memcpy(&same, &address, sizeof same); // the answer has no const
  attributes->type = !found              ? UNREGISTERED
                     : !found->gpu       ? HOST
                     : found->is_managed ? MANAGED
                                         : DEVICE;
  attributes->device = !found ? NO_DEVICE : found->gpu ? found->gpu->ordinal : 0;
  attributes->devicePointer = found ? same : NULL;
  attributes->hostPointer = attributes->type == DEVICE ? NULL : same;
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
  rh_lookalike *state = rh_lookalike_enter();
  if (available)
    *available = GPU_MEMORY - rh_current_gpu(state)->bytes_in_use;
  if (total)
    *total = GPU_MEMORY;
  return (cudaError_t)rh_lookalike_leave_unchanged(state, cudaSuccess);
}

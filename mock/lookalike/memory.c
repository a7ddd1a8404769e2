// CUDA's memory: all of it is this process's own.
#include <stdlib.h>
#include <string.h>

#include "lookalike/streams.h"

#define GPU_MEMORY (UINT64_C(80) << 30)

enum {
  ALIGNMENT = 256,
  UNDEFINED_BYTE = 0xa5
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
  return last && (uintptr_t)address - (uintptr_t)last->start <= last->bytes ? last : NULL;
}

static bool fits(const rh_lookalike *state, const void *address, size_t bytes) {
  const rh_allocation *allocation = rh_find_allocation(state, address);
  return !allocation ||
         bytes <= allocation->bytes - (size_t)((const char *)address - allocation->start);
}

void rh_check_bounds(rh_lookalike *state, const char *call, const void *address, size_t bytes) {
  if (!fits(state, address, bytes))
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "%s uses %zu bytes, which run past the end of an allocation of %zu", call,
                     bytes, rh_find_allocation(state, address)->bytes);
}

static cudaError_t allocate(void **address, size_t bytes, bool is_on_gpu) {
  rh_lookalike *state = rh_lookalike_enter();
  rh_gpu *gpu = is_on_gpu ? rh_current_gpu(state) : NULL;
  if (!address)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  if (bytes > GPU_MEMORY - (gpu ? gpu->bytes_in_use : 0) ||
      posix_memalign(address, ALIGNMENT, bytes + 1) != 0)
    return rh_cuda_leave(state, cudaErrorMemoryAllocation);
  const rh_allocation added = {memset(*address, UNDEFINED_BYTE, bytes), bytes, gpu,
                               gpu ? gpu->allocation_count++ : 0};
  const size_t at = count_up_to(state, *address);
  RH_INSIST(state, RH_PUSH(&state->arena, state->allocations, added));
  rh_allocation *all = state->allocations.items;
  memmove(all + at + 1, all + at, (state->allocations.count - 1 - at) * sizeof *all);
  all[at] = added;
  if (gpu)
    gpu->bytes_in_use += bytes;
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaMalloc(void **address, size_t bytes) {
  return allocate(address, bytes, true);
}

cudaError_t cudaMallocManaged(void **address, size_t bytes, unsigned flags) {
  (void)flags;
  return allocate(address, bytes, true);
}

cudaError_t cudaMallocHost(void **address, size_t bytes) {
  return allocate(address, bytes, false);
}

cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned flags) {
  (void)flags;
  return allocate(address, bytes, false);
}

static bool starts_allocation(const rh_lookalike *state, const void *address) {
  const rh_allocation *allocation = rh_find_allocation(state, address);
  return allocation && allocation->start == address;
}

// Freeing waits for the whole GPU, which is behind many real hangs.
static cudaError_t release(void *address, const char *call) {
  rh_lookalike *state = rh_lookalike_enter();
  if (starts_allocation(state, address)) {
    rh_gpu *gpu = rh_find_allocation(state, address)->gpu;
    rh_gpu_synchronize(state, gpu ? gpu : rh_current_gpu(state), call);
  }
  if (!starts_allocation(state, address))
    return rh_cuda_leave(state, address ? cudaErrorInvalidValue : cudaSuccess);
  const size_t at = count_up_to(state, address) - 1;
  rh_allocation *all = state->allocations.items;
  if (all[at].gpu)
    all[at].gpu->bytes_in_use -= all[at].bytes;
  memmove(all + at, all + at + 1, (--state->allocations.count - at) * sizeof *all);
  free(address);
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaFree(void *address) {
  return release(address, __func__);
}

cudaError_t cudaFreeHost(void *address) {
  return release(address, __func__);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
  rh_lookalike *state = rh_lookalike_enter();
  if (available)
    *available = GPU_MEMORY - rh_current_gpu(state)->bytes_in_use;
  if (total)
    *total = GPU_MEMORY;
  return rh_cuda_leave(state, cudaSuccess);
}

static void copy_bytes(rh_action *action) {
  memmove(action->to, action->from, action->size);
}

static void set_bytes(rh_action *action) {
  memset(action->to, action->byte, action->size);
}

static bool is_on_gpu(const rh_lookalike *state, const void *address) {
  const rh_allocation *allocation = rh_find_allocation(state, address);
  return allocation && allocation->gpu;
}

// As in CUDA, pageable memory is read before the call returns, and a copy into it makes the host
// wait.
static cudaError_t copy(void *to, const void *from, size_t bytes, cudaStream_t stream,
                        bool is_asynchronous, const char *call) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(rh_current_gpu(state), stream);
  if (!stream || bytes == 0)
    return rh_cuda_leave(state, stream ? cudaSuccess : cudaErrorInvalidResourceHandle);
  if (!to || !from || !fits(state, to, bytes) || !fits(state, from, bytes))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  const bool waits = is_asynchronous ? !rh_find_allocation(state, to)
                                     : !is_on_gpu(state, to) || !is_on_gpu(state, from);
  rh_action action = {copy_bytes, .to = to, .from = from, .size = bytes};
  if (!waits && !rh_find_allocation(state, from)) {
    RH_INSIST(state, rh_allocated(action.owned = malloc(bytes)));
    action.from = memcpy(action.owned, from, bytes);
  }
  rh_stream_act(state, stream, action);
  if (waits)
    rh_stream_synchronize(state, stream, call);
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind) {
  (void)kind;
  return copy(to, from, bytes, NULL, false, __func__);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  (void)kind;
  return copy(to, from, bytes, stream, true, __func__);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_enter();
  stream = rh_stream_of(rh_current_gpu(state), stream);
  if (!stream || bytes == 0)
    return rh_cuda_leave(state, stream ? cudaSuccess : cudaErrorInvalidResourceHandle);
  if (!rh_find_allocation(state, to) || !fits(state, to, bytes))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  rh_stream_act(state, stream, (rh_action){set_bytes, .to = to, .size = bytes, .byte = byte});
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes) {
  return cudaMemsetAsync(to, byte, bytes, NULL);
}

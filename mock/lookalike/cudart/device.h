// What CUDA keeps for each thread: its current device and its last error.
#ifndef RH_MOCK_LOOKALIKE_CUDART_DEVICE_H
#define RH_MOCK_LOOKALIKE_CUDART_DEVICE_H

#include "mock/lookalike/process.h"

// Finds the devices that the caller's process sees, the first time. An error lasts.
cudaError_t rh_initialize_cuda(rh_lookalike *state);

// Returns whether the caller's process has a device with that number.
static inline bool rh_is_visible(int index) {
  return index >= 0 && (size_t)index < rh_this_process()->visible.count;
}

rh_gpu *rh_current_gpu(rh_lookalike *state);

// Leaves the call as rh_lookalike_leave does, and keeps an error for cudaGetLastError.
cudaError_t rh_cuda_leave(rh_lookalike *state, cudaError_t error);

#endif

// What CUDA keeps for each thread: its current device and its last error.
#ifndef RH_MOCK_LOOKALIKE_CUDART_DEVICE_H
#define RH_MOCK_LOOKALIKE_CUDART_DEVICE_H

#include "mock/lookalike/state.h"

rh_gpu *rh_current_gpu(const rh_lookalike *state);

// Leaves the call as rh_lookalike_leave does, and keeps an error for cudaGetLastError.
cudaError_t rh_cuda_leave(rh_lookalike *state, cudaError_t error);

#endif

// The calls that the look-alike's libcudart implements.
#include "mock/lookalike/client/stubs.h"

#define RESULT cudaError_t
RH_CUDA_QUERY_ROWS(RH_FORWARD, RH_FORWARD_BARE)
RH_CUDA_ROWS(RH_FORWARD, RH_FORWARD_BARE)

const char *cudaGetErrorName(cudaError_t error) {
  return rh_cudaGetErrorName(error);
}

const char *cudaGetErrorString(cudaError_t error) {
  return rh_cudaGetErrorString(error);
}

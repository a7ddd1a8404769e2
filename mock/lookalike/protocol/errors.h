// The names of CUDA's errors, for the client and the server.
#ifndef RH_MOCK_LOOKALIKE_PROTOCOL_ERRORS_H
#define RH_MOCK_LOOKALIKE_PROTOCOL_ERRORS_H

#include "real/nccl/abi.h"

static inline const char *rh_cuda_error_name(cudaError_t error) {
#define RH_NAME_OF_ERROR(name, value) \
  if (error == name)                  \
    return #name;
  RH_CUDA_CONSTANTS(RH_NAME_OF_ERROR)
  return "an unknown error";
}

#endif

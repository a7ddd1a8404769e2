// librehearse-client has each call of CUDA's and NCCL's under the prefix rh_, so that it can be
// loaded beside the real libraries. The look-alike's libcudart and libnccl only forward to these.
#ifndef RH_MOCK_LOOKALIKE_CLIENT_STUBS_H
#define RH_MOCK_LOOKALIKE_CLIENT_STUBS_H

#include "mock/lookalike/protocol/calls.h"

#define RH_DECLARE_STUB(name) __typeof__(name) rh_##name;
#define RH_DECLARE_STUB_OF_ROW(name, ...) RH_DECLARE_STUB(name)
RH_CUDA_QUERY_ROWS(RH_DECLARE_STUB_OF_ROW, RH_DECLARE_STUB)
RH_CUDA_ROWS(RH_DECLARE_STUB_OF_ROW, RH_DECLARE_STUB)
RH_NCCL_QUERY_ROWS(RH_DECLARE_STUB_OF_ROW, RH_DECLARE_STUB)
RH_NCCL_ROWS(RH_DECLARE_STUB_OF_ROW, RH_DECLARE_STUB)
RH_DECLARE_STUB(cudaGetErrorName)
RH_DECLARE_STUB(cudaGetErrorString)
RH_DECLARE_STUB(ncclGetErrorString)
RH_DECLARE_STUB(ncclGetLastError)

// These define the call itself. The file that uses them defines RESULT as the type of its result.
#define RH_FORWARD(name, ...)                    \
  RESULT name(RH_PARAMETERS(__VA_ARGS__)) {      \
    return rh_##name(RH_PASSED_ON(__VA_ARGS__)); \
  }
#define RH_FORWARD_BARE(name) \
  RESULT name(void) {         \
    return rh_##name();       \
  }

#endif

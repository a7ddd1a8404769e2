#include "mock/lookalike/client/stubs.h"

#include "mock/lookalike/client/connection.h"
#include "mock/lookalike/protocol/errors.h"

#define DEFINE(symbol, name, ...)                                                        \
  RESULT symbol(RH_PARAMETERS(__VA_ARGS__)) {                                            \
    return (RESULT)rh_request_call(                                                      \
        RH_CALL_##name, &(rh_call_arguments){.of_##name = {RH_PASSED_ON(__VA_ARGS__)}}); \
  }
#define STUB(name, ...) DEFINE(rh_##name, name, __VA_ARGS__)
#define OWN_STUB(name, ...) DEFINE(name, name, __VA_ARGS__)
#define BARE_STUB(name)                                                        \
  RESULT rh_##name(void) {                                                     \
    return (RESULT)rh_request_call(RH_CALL_##name, &(rh_call_arguments){{0}}); \
  }

#define RESULT cudaError_t
RH_CUDA_QUERY_ROWS(STUB, BARE_STUB)
RH_CUDA_ROWS(STUB, BARE_STUB)
#undef RESULT

#define RESULT CUresult
RH_DRIVER_ROWS(STUB, BARE_STUB)
#undef RESULT

#define RESULT ncclResult_t
RH_NCCL_QUERY_ROWS(STUB, BARE_STUB)
RH_NCCL_ROWS(STUB, BARE_STUB)
#undef RESULT

#define RESULT int
RH_OWN_ROWS(OWN_STUB, BARE_STUB)

const char *rh_cudaGetErrorName(cudaError_t error) {
  return rh_cuda_error_name(error);
}

const char *rh_cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : rh_cuda_error_name(error);
}

CUresult rh_cuGetErrorString(CUresult error, const char **text) {
  *text = error == CUDA_ERROR_NOT_FOUND ? "named symbol not found"
                                        : rh_cudaGetErrorString((cudaError_t)error);
  return CUDA_SUCCESS;
}

const char *rh_ncclGetErrorString(ncclResult_t result) {
  static const char *const texts[] = {
      "no error",       "unhandled cuda error", "unhandled system error",
      "internal error", "invalid argument",     "invalid usage",
      "remote error",   "operation in progress"};
  return (size_t)result < sizeof texts / sizeof *texts ? texts[result] : "unknown result code";
}

const char *rh_ncclGetLastError(ncclComm_t comm) {
  (void)comm;
  static _Thread_local char warning[160];
  rh_copy_warning(warning, sizeof warning);
  return warning;
}

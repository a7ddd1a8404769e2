// CUDA and NCCL, loaded only when their backend is chosen.
#ifndef RH_REAL_NCCL_DYNAMIC_SYMBOLS_H
#define RH_REAL_NCCL_DYNAMIC_SYMBOLS_H

#include "real/nccl/abi.h"
#include "real/nccl/kernel_abi.h"
#include "rehearse/status.h"

// clang-format off
#define RH_CUDA_CALLS(X) \
  X(cudaGetErrorString) X(cudaGetLastError) X(cudaDriverGetVersion) X(cudaRuntimeGetVersion) \
  X(cudaGetDeviceCount) X(cudaSetDevice) X(cudaGetDeviceProperties) X(cudaDeviceGetAttribute) \
  X(cudaDeviceEnablePeerAccess) X(cudaDeviceSynchronize) X(cudaHostAlloc) X(cudaMemcpyAsync) \
  X(cudaMemsetAsync) X(cudaStreamCreateWithFlags) X(cudaStreamSynchronize) \
  X(cudaStreamWaitEvent) X(cudaEventCreate) X(cudaEventRecord) X(cudaEventQuery) \
  X(cudaEventElapsedTime) X(cudaEventRecordWithFlags) X(cudaStreamBeginCapture) \
  X(cudaStreamEndCapture) X(cudaGraphInstantiateWithFlags) X(cudaGraphGetNodes) \
  X(cudaGraphNodeGetType) X(cudaGraphEventRecordNodeGetEvent) \
  X(cudaGraphExecEventRecordNodeSetEvent) X(cudaGraphLaunch) X(cudaGraphExecDestroy) \
  X(cudaGraphDestroy)

#define RH_NCCL_CALLS(X) \
  X(ncclGetErrorString) X(ncclGetLastError) X(ncclGetVersion) X(ncclGetUniqueId) X(ncclMemAlloc) \
  X(ncclCommInitRank) X(ncclCommSplit) X(ncclCommDestroy) X(ncclCommAbort) \
  X(ncclCommGetAsyncError) X(ncclGroupStart) X(ncclGroupEnd) X(ncclAllReduce) X(ncclReduce) \
  X(ncclReduceScatter) X(ncclBroadcast) X(ncclAllGather) X(ncclSend) X(ncclRecv)
// clang-format on

#define RH_CALL_POINTER(name) __typeof__(name) *name;

typedef struct rh_nccl_library {
  RH_CUDA_CALLS(RH_CALL_POINTER)
  RH_NCCL_CALLS(RH_CALL_POINTER)
  RH_CUDA_DRIVER_CALLS(RH_CALL_POINTER)
  void *runtime; // libcudart
  bool is_lookalike;
} rh_nccl_library;

// From `folder`, or if that is NULL from wherever the system finds libraries. They stay loaded.
rh_status rh_nccl_library_load(const char *folder, rh_nccl_library *library);

// The calls of kernel_abi.h, which are in NVIDIA's driver. Load them once a GPU is known to be
// there.
rh_status rh_nccl_library_load_driver(rh_nccl_library *library);

// `pointer` is the address of a function pointer, to which C cannot assign what dlsym returns.
rh_status rh_find_symbol(void *library, const char *name, void *pointer);

rh_status rh_cuda_driver_check(const rh_nccl_library *library, const char *call, CUresult result);
rh_status rh_cuda_check(const rh_nccl_library *library, const char *call, cudaError_t error);
rh_status rh_nccl_failure(const rh_nccl_library *library, const char *call, ncclResult_t result);

static inline rh_status rh_nccl_check(const rh_nccl_library *library, const char *call,
                                      ncclResult_t result) {
  return result == ncclSuccess ? RH_OK : rh_nccl_failure(library, call, result);
}

// Each makes a call, and yields a status.
#define RH_CUDA(library, call, ...) rh_cuda_check((library), #call, (library)->call(__VA_ARGS__))
#define RH_CUDA_DRIVER(library, call, ...) \
  rh_cuda_driver_check((library), #call, (library)->call(__VA_ARGS__))
#define RH_NCCL(library, call, ...) rh_nccl_check((library), #call, (library)->call(__VA_ARGS__))

#endif

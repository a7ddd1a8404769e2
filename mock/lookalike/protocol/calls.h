// The table of the calls that a client sends to the server. Both ends of each are made from it.
//
// A row has a call's name and its parameters, each with how the server takes it:
//
//   VALUE  as it is. If it is a pointer, the server does not follow it.
//   PLACE  a pointer to one object of the client's, which is read, and written back if it changes.
//   TEXT   a string of the client's.
//   others a handle of that kind, which must be one that this process was given.
#ifndef RH_MOCK_LOOKALIKE_PROTOCOL_CALLS_H
#define RH_MOCK_LOOKALIKE_PROTOCOL_CALLS_H

#include "mock/lookalike/protocol/own_calls.h"
#include "real/nccl/kernel_abi.h"

// clang-format off
#define RH_A_BUFFER (VALUE, void *)
#define RH_AN_INPUT (VALUE, const void *)
#define RH_A_SIZE (VALUE, size_t)
#define RH_AN_INT (VALUE, int)
#define RH_SOME_FLAGS (VALUE, unsigned)
#define RH_AN_ANSWER (PLACE, int *)
#define RH_A_NEW_BUFFER (PLACE, void **)
#define RH_A_STREAM (STREAM, cudaStream_t)
#define RH_AN_EVENT (EVENT, cudaEvent_t)
#define RH_A_GRAPH (GRAPH, cudaGraph_t)
#define RH_AN_EXECUTABLE (EXECUTABLE, cudaGraphExec_t)
#define RH_A_NODE (NODE, cudaGraphNode_t)
#define RH_A_COMM (COMM, ncclComm_t)
#define RH_A_NEW_COMM (VALUE, ncclComm_t *)
#define RH_A_CONFIG (VALUE, ncclConfig_t *)
#define RH_A_TYPE (VALUE, ncclDataType_t)
#define RH_AN_OP (VALUE, ncclRedOp_t)
#define RH_A_TRANSFER RH_AN_INPUT, RH_A_BUFFER, RH_A_SIZE, RH_A_TYPE

// These calls of CUDA's leave it uninitialized, so that a process may still fork. `BARE` is for a
// call with no parameters.
#define RH_CUDA_QUERY_ROWS(X, BARE) \
  BARE(cudaGetLastError) \
  BARE(cudaPeekAtLastError) \
  X(cudaDriverGetVersion, RH_AN_ANSWER) \
  X(cudaRuntimeGetVersion, RH_AN_ANSWER)

#define RH_CUDA_ROWS(X, BARE) \
  X(cudaGetDeviceCount, RH_AN_ANSWER) \
  X(cudaGetDevice, RH_AN_ANSWER) \
  X(cudaSetDevice, RH_AN_INT) \
  X(cudaGetDeviceProperties, (PLACE, struct cudaDeviceProp *), RH_AN_INT) \
  X(cudaDeviceGetAttribute, RH_AN_ANSWER, (VALUE, enum cudaDeviceAttr), RH_AN_INT) \
  X(cudaDeviceGetPCIBusId, (VALUE, char *), RH_AN_INT, RH_AN_INT) \
  X(cudaDeviceCanAccessPeer, RH_AN_ANSWER, RH_AN_INT, RH_AN_INT) \
  X(cudaDeviceEnablePeerAccess, RH_AN_INT, RH_SOME_FLAGS) \
  X(cudaDeviceDisablePeerAccess, RH_AN_INT) \
  X(cudaDeviceGetStreamPriorityRange, RH_AN_ANSWER, RH_AN_ANSWER) \
  X(cudaSetDeviceFlags, RH_SOME_FLAGS) \
  BARE(cudaDeviceSynchronize) \
  BARE(cudaDeviceReset) \
  X(cudaMemGetInfo, (PLACE, size_t *), (PLACE, size_t *)) \
  X(cudaMalloc, RH_A_NEW_BUFFER, RH_A_SIZE) \
  X(cudaMallocManaged, RH_A_NEW_BUFFER, RH_A_SIZE, RH_SOME_FLAGS) \
  X(cudaMallocHost, RH_A_NEW_BUFFER, RH_A_SIZE) \
  X(cudaHostAlloc, RH_A_NEW_BUFFER, RH_A_SIZE, RH_SOME_FLAGS) \
  X(cudaFree, RH_A_BUFFER) \
  X(cudaFreeHost, RH_A_BUFFER) \
  X(cudaMallocAsync, RH_A_NEW_BUFFER, RH_A_SIZE, RH_A_STREAM) \
  X(cudaFreeAsync, RH_A_BUFFER, RH_A_STREAM) \
  X(cudaHostRegister, RH_A_BUFFER, RH_A_SIZE, RH_SOME_FLAGS) \
  X(cudaHostUnregister, RH_A_BUFFER) \
  X(cudaHostGetDevicePointer, RH_A_NEW_BUFFER, RH_A_BUFFER, RH_SOME_FLAGS) \
  X(cudaPointerGetAttributes, (PLACE, struct cudaPointerAttributes *), RH_AN_INPUT) \
  X(cudaMemcpy, RH_A_BUFFER, RH_AN_INPUT, RH_A_SIZE, (VALUE, enum cudaMemcpyKind)) \
  X(cudaMemcpyAsync, RH_A_BUFFER, RH_AN_INPUT, RH_A_SIZE, (VALUE, enum cudaMemcpyKind), \
    RH_A_STREAM) \
  X(cudaMemcpyPeer, RH_A_BUFFER, RH_AN_INT, RH_AN_INPUT, RH_AN_INT, RH_A_SIZE) \
  X(cudaMemcpyPeerAsync, RH_A_BUFFER, RH_AN_INT, RH_AN_INPUT, RH_AN_INT, RH_A_SIZE, RH_A_STREAM) \
  X(cudaMemset, RH_A_BUFFER, RH_AN_INT, RH_A_SIZE) \
  X(cudaMemsetAsync, RH_A_BUFFER, RH_AN_INT, RH_A_SIZE, RH_A_STREAM) \
  X(cudaStreamCreate, (PLACE, cudaStream_t *)) \
  X(cudaStreamCreateWithFlags, (PLACE, cudaStream_t *), RH_SOME_FLAGS) \
  X(cudaStreamCreateWithPriority, (PLACE, cudaStream_t *), RH_SOME_FLAGS, RH_AN_INT) \
  X(cudaStreamDestroy, RH_A_STREAM) \
  X(cudaStreamQuery, RH_A_STREAM) \
  X(cudaStreamSynchronize, RH_A_STREAM) \
  X(cudaStreamWaitEvent, RH_A_STREAM, RH_AN_EVENT, RH_SOME_FLAGS) \
  X(cudaLaunchHostFunc, RH_A_STREAM, (VALUE, cudaHostFn_t), RH_A_BUFFER) \
  X(cudaStreamAddCallback, RH_A_STREAM, (VALUE, cudaStreamCallback_t), RH_A_BUFFER, RH_SOME_FLAGS) \
  X(cudaEventCreate, (PLACE, cudaEvent_t *)) \
  X(cudaEventCreateWithFlags, (PLACE, cudaEvent_t *), RH_SOME_FLAGS) \
  X(cudaEventDestroy, RH_AN_EVENT) \
  X(cudaEventRecord, RH_AN_EVENT, RH_A_STREAM) \
  X(cudaEventRecordWithFlags, RH_AN_EVENT, RH_A_STREAM, RH_SOME_FLAGS) \
  X(cudaEventQuery, RH_AN_EVENT) \
  X(cudaEventSynchronize, RH_AN_EVENT) \
  X(cudaEventElapsedTime, (PLACE, float *), RH_AN_EVENT, RH_AN_EVENT) \
  X(cudaStreamBeginCapture, RH_A_STREAM, (VALUE, enum cudaStreamCaptureMode)) \
  X(cudaStreamEndCapture, RH_A_STREAM, (PLACE, cudaGraph_t *)) \
  X(cudaStreamIsCapturing, RH_A_STREAM, (PLACE, enum cudaStreamCaptureStatus *)) \
  X(cudaStreamGetCaptureInfo, RH_A_STREAM, (PLACE, enum cudaStreamCaptureStatus *), \
    (PLACE, unsigned long long *), (PLACE, cudaGraph_t *), (VALUE, const cudaGraphNode_t **), \
    (VALUE, const cudaGraphEdgeData **), (PLACE, size_t *)) \
  X(cudaThreadExchangeStreamCaptureMode, (PLACE, enum cudaStreamCaptureMode *)) \
  X(cudaGraphInstantiate, (PLACE, cudaGraphExec_t *), RH_A_GRAPH, (VALUE, unsigned long long)) \
  X(cudaGraphInstantiateWithFlags, (PLACE, cudaGraphExec_t *), RH_A_GRAPH, \
    (VALUE, unsigned long long)) \
  X(cudaGraphGetNodes, RH_A_GRAPH, (VALUE, cudaGraphNode_t *), (PLACE, size_t *)) \
  X(cudaGraphNodeGetType, RH_A_NODE, (PLACE, enum cudaGraphNodeType *)) \
  X(cudaGraphEventRecordNodeGetEvent, RH_A_NODE, (PLACE, cudaEvent_t *)) \
  X(cudaGraphExecEventRecordNodeSetEvent, RH_AN_EXECUTABLE, RH_A_NODE, RH_AN_EVENT) \
  X(cudaGraphUpload, RH_AN_EXECUTABLE, RH_A_STREAM) \
  X(cudaGraphLaunch, RH_AN_EXECUTABLE, RH_A_STREAM) \
  X(cudaGraphExecDestroy, RH_AN_EXECUTABLE) \
  X(cudaGraphDestroy, RH_A_GRAPH)

#define RH_DRIVER_ROWS(X, BARE) \
  X(cuModuleLoadData, (PLACE, CUmodule *), (TEXT, const void *)) \
  X(cuModuleGetFunction, (PLACE, CUfunction *), (MODULE, CUmodule), (TEXT, const char *)) \
  X(cuLaunchKernel, (FUNCTION, CUfunction), RH_SOME_FLAGS, RH_SOME_FLAGS, RH_SOME_FLAGS, \
    RH_SOME_FLAGS, RH_SOME_FLAGS, RH_SOME_FLAGS, RH_SOME_FLAGS, RH_A_STREAM, (PLACE, void **), \
    (VALUE, void **))

// These calls of NCCL's leave CUDA uninitialized too.
#define RH_NCCL_QUERY_ROWS(X, BARE) \
  X(ncclGetVersion, RH_AN_ANSWER) \
  X(ncclGetUniqueId, (PLACE, ncclUniqueId *)) \
  BARE(ncclGroupStart) \
  BARE(ncclGroupEnd)

#define RH_NCCL_ROWS(X, BARE) \
  X(ncclMemAlloc, RH_A_NEW_BUFFER, RH_A_SIZE) \
  X(ncclMemFree, RH_A_BUFFER) \
  X(ncclCommInitRank, RH_A_NEW_COMM, RH_AN_INT, (VALUE, ncclUniqueId), RH_AN_INT) \
  X(ncclCommInitRankConfig, RH_A_NEW_COMM, RH_AN_INT, (VALUE, ncclUniqueId), RH_AN_INT, \
    RH_A_CONFIG) \
  X(ncclCommInitRankScalable, RH_A_NEW_COMM, RH_AN_INT, RH_AN_INT, RH_AN_INT, \
    (PLACE, ncclUniqueId *), RH_A_CONFIG) \
  X(ncclCommInitAll, RH_A_NEW_COMM, RH_AN_INT, (VALUE, const int *)) \
  X(ncclCommSplit, RH_A_COMM, RH_AN_INT, RH_AN_INT, RH_A_NEW_COMM, RH_A_CONFIG) \
  X(ncclCommShrink, RH_A_COMM, (VALUE, int *), RH_AN_INT, RH_A_NEW_COMM, RH_A_CONFIG, RH_AN_INT) \
  X(ncclCommRevoke, RH_A_COMM, RH_AN_INT) \
  X(ncclCommFinalize, RH_A_COMM) \
  X(ncclCommDestroy, RH_A_COMM) \
  X(ncclCommAbort, RH_A_COMM) \
  X(ncclCommGetAsyncError, RH_A_COMM, (PLACE, ncclResult_t *)) \
  X(ncclCommCount, RH_A_COMM, RH_AN_ANSWER) \
  X(ncclCommCuDevice, RH_A_COMM, RH_AN_ANSWER) \
  X(ncclCommUserRank, RH_A_COMM, RH_AN_ANSWER) \
  X(ncclCommRegister, RH_A_COMM, RH_A_BUFFER, RH_A_SIZE, (PLACE, void **)) \
  X(ncclCommDeregister, RH_A_COMM, RH_A_BUFFER) \
  X(ncclCommWindowRegister, RH_A_COMM, RH_A_BUFFER, RH_A_SIZE, (PLACE, ncclWindow_t *), RH_AN_INT) \
  X(ncclCommWindowDeregister, RH_A_COMM, (VALUE, ncclWindow_t)) \
  X(ncclRedOpCreatePreMulSum, (PLACE, ncclRedOp_t *), RH_A_BUFFER, RH_A_TYPE, \
    (VALUE, ncclScalarResidence_t), RH_A_COMM) \
  X(ncclRedOpDestroy, RH_AN_OP, RH_A_COMM) \
  X(ncclAllReduce, RH_A_TRANSFER, RH_AN_OP, RH_A_COMM, RH_A_STREAM) \
  X(ncclReduce, RH_A_TRANSFER, RH_AN_OP, RH_AN_INT, RH_A_COMM, RH_A_STREAM) \
  X(ncclReduceScatter, RH_A_TRANSFER, RH_AN_OP, RH_A_COMM, RH_A_STREAM) \
  X(ncclBroadcast, RH_A_TRANSFER, RH_AN_INT, RH_A_COMM, RH_A_STREAM) \
  X(ncclBcast, RH_A_BUFFER, RH_A_SIZE, RH_A_TYPE, RH_AN_INT, RH_A_COMM, RH_A_STREAM) \
  X(ncclAllGather, RH_A_TRANSFER, RH_A_COMM, RH_A_STREAM) \
  X(ncclAlltoAll, RH_A_TRANSFER, RH_A_COMM, RH_A_STREAM) \
  X(ncclGather, RH_A_TRANSFER, RH_AN_INT, RH_A_COMM, RH_A_STREAM) \
  X(ncclScatter, RH_A_TRANSFER, RH_AN_INT, RH_A_COMM, RH_A_STREAM) \
  X(ncclSend, RH_AN_INPUT, RH_A_SIZE, RH_A_TYPE, RH_AN_INT, RH_A_COMM, RH_A_STREAM) \
  X(ncclRecv, RH_A_BUFFER, RH_A_SIZE, RH_A_TYPE, RH_AN_INT, RH_A_COMM, RH_A_STREAM)

// These own calls need a GPU.
#define RH_ADAPTER_ROWS(X, BARE) \
  X(rh_comm_create, RH_A_NEW_COMM, (TEXT, const char *), (VALUE, const int *), RH_AN_INT) \
  X(rh_comm_join, (PLACE, ncclComm_t *), (TEXT, const char *), (VALUE, const int *), RH_AN_INT) \
  X(rh_host_barrier, (TEXT, const char *), (VALUE, const int *), RH_AN_INT) \
  X(rh_free, RH_A_BUFFER) \
  X(rh_await_event, RH_AN_EVENT) \
  X(rh_hold_stream, RH_A_STREAM, (VALUE, uint64_t)) \
  X(rh_open_gate, (VALUE, uint64_t))

// These are about the process, and are no use of CUDA.
#define RH_PROCESS_ROWS(X, BARE) \
  X(rh_attach, RH_AN_INT, RH_AN_INT) \
  X(rh_on_gate, (VALUE, rh_gate_function)) \
  X(rh_report, (VALUE, rh_report_kind), (TEXT, const char *)) \
  X(rh_refuse, (TEXT, const char *), (TEXT, const char *)) \
  X(rh_copy_warning, (VALUE, char *), RH_A_SIZE) \
  X(rh_run_host_functions, RH_AN_INT) \
  X(rh_announce_exit, RH_AN_INT) \
  X(rh_announce_mpi_wait, (TEXT, const char *))

#define RH_VENDOR_ROWS(X, BARE) \
  RH_CUDA_QUERY_ROWS(X, BARE) RH_CUDA_ROWS(X, BARE) RH_DRIVER_ROWS(X, BARE) \
  RH_NCCL_QUERY_ROWS(X, BARE) RH_NCCL_ROWS(X, BARE)
#define RH_OWN_ROWS(X, BARE) RH_ADAPTER_ROWS(X, BARE) RH_PROCESS_ROWS(X, BARE)
#define RH_ALL_ROWS(X, BARE) RH_VENDOR_ROWS(X, BARE) RH_OWN_ROWS(X, BARE)

// Gives `EACH(name, how, type)` for each parameter, with `JOINT()` between two.
#define RH_EACH(EACH, JOINT, ...) \
  RH_TWELFTH(__VA_ARGS__, RH_EACH_11, RH_EACH_10, RH_EACH_9, RH_EACH_8, RH_EACH_7, RH_EACH_6, \
             RH_EACH_5, RH_EACH_4, RH_EACH_3, RH_EACH_2, RH_EACH_1, 0)(EACH, JOINT, __VA_ARGS__)
#define RH_TWELFTH(a, b, c, d, e, f, g, h, i, j, k, twelfth, ...) twelfth
#define RH_OPENED(...) __VA_ARGS__
#define RH_APPLY(EACH, ...) EACH(__VA_ARGS__)
#define RH_EACH_1(E, J, p) RH_APPLY(E, p1, RH_OPENED p)
#define RH_EACH_2(E, J, p, ...) RH_APPLY(E, p2, RH_OPENED p) J() RH_EACH_1(E, J, __VA_ARGS__)
#define RH_EACH_3(E, J, p, ...) RH_APPLY(E, p3, RH_OPENED p) J() RH_EACH_2(E, J, __VA_ARGS__)
#define RH_EACH_4(E, J, p, ...) RH_APPLY(E, p4, RH_OPENED p) J() RH_EACH_3(E, J, __VA_ARGS__)
#define RH_EACH_5(E, J, p, ...) RH_APPLY(E, p5, RH_OPENED p) J() RH_EACH_4(E, J, __VA_ARGS__)
#define RH_EACH_6(E, J, p, ...) RH_APPLY(E, p6, RH_OPENED p) J() RH_EACH_5(E, J, __VA_ARGS__)
#define RH_EACH_7(E, J, p, ...) RH_APPLY(E, p7, RH_OPENED p) J() RH_EACH_6(E, J, __VA_ARGS__)
#define RH_EACH_8(E, J, p, ...) RH_APPLY(E, p8, RH_OPENED p) J() RH_EACH_7(E, J, __VA_ARGS__)
#define RH_EACH_9(E, J, p, ...) RH_APPLY(E, p9, RH_OPENED p) J() RH_EACH_8(E, J, __VA_ARGS__)
#define RH_EACH_10(E, J, p, ...) RH_APPLY(E, p10, RH_OPENED p) J() RH_EACH_9(E, J, __VA_ARGS__)
#define RH_EACH_11(E, J, p, ...) RH_APPLY(E, p11, RH_OPENED p) J() RH_EACH_10(E, J, __VA_ARGS__)
#define RH_COMMA() ,
#define RH_SEMICOLON() ;
#define RH_DECLARED(name, how, type) type name
#define RH_NAMED(name, how, type) name
#define RH_PARAMETERS(...) RH_EACH(RH_DECLARED, RH_COMMA, __VA_ARGS__)
#define RH_PASSED_ON(...) RH_EACH(RH_NAMED, RH_COMMA, __VA_ARGS__)
// clang-format on

#define RH_CALL_NUMBER(name) RH_CALL_##name,
#define RH_CALL_NUMBER_OF_ROW(name, ...) RH_CALL_NUMBER(name)
enum {
  RH_ALL_ROWS(RH_CALL_NUMBER_OF_ROW, RH_CALL_NUMBER) RH_CALL_COUNT
};

#define RH_NO_ARGUMENTS(name)
#define RH_ARGUMENTS_OF_ROW(name, ...)               \
  struct {                                           \
    RH_EACH(RH_DECLARED, RH_SEMICOLON, __VA_ARGS__); \
  } of_##name;
typedef union rh_call_arguments {
  RH_ALL_ROWS(RH_ARGUMENTS_OF_ROW, RH_NO_ARGUMENTS)
} rh_call_arguments;

#endif

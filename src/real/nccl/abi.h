// The part of the binary interface of NCCL 2 and the CUDA runtime that this project calls or
// imitates. With it the project builds where there is no CUDA Toolkit. Where there is one, a test
// compiles this file with RH_VENDOR_HEADERS, which holds every constant and prototype here to
// NVIDIA's own.
#ifndef RH_REAL_NCCL_ABI_H
#define RH_REAL_NCCL_ABI_H

#include <stddef.h>

// clang-format off
#define RH_CUDA_CONSTANTS(X) \
  X(cudaSuccess, 0) X(cudaErrorInvalidValue, 1) X(cudaErrorMemoryAllocation, 2) \
  X(cudaErrorInvalidMemcpyDirection, 21) X(cudaErrorNoDevice, 100) \
  X(cudaErrorInvalidDevice, 101) \
  X(cudaErrorInvalidResourceHandle, 400) X(cudaErrorIllegalState, 401) X(cudaErrorNotReady, 600) \
  X(cudaErrorPeerAccessAlreadyEnabled, 704) X(cudaErrorPeerAccessNotEnabled, 705) \
  X(cudaErrorHostMemoryAlreadyRegistered, 712) X(cudaErrorHostMemoryNotRegistered, 713) \
  X(cudaErrorLaunchFailure, 719) X(cudaErrorNotPermitted, 800) X(cudaErrorNotSupported, 801) \
  X(cudaErrorStreamCaptureUnsupported, 900) X(cudaErrorStreamCaptureInvalidated, 901) \
  X(cudaErrorStreamCaptureMerge, 902) X(cudaErrorStreamCaptureUnmatched, 903) \
  X(cudaErrorStreamCaptureUnjoined, 904) X(cudaErrorStreamCaptureIsolation, 905) \
  X(cudaErrorStreamCaptureImplicit, 906) X(cudaErrorCapturedEvent, 907) \
  X(cudaErrorStreamCaptureWrongThread, 908)

#define RH_CUDA_CAPTURE_MODES(X) \
  X(cudaStreamCaptureModeGlobal, 0) X(cudaStreamCaptureModeThreadLocal, 1) \
  X(cudaStreamCaptureModeRelaxed, 2)

#define RH_CUDA_CAPTURE_STATUSES(X) \
  X(cudaStreamCaptureStatusNone, 0) X(cudaStreamCaptureStatusActive, 1) \
  X(cudaStreamCaptureStatusInvalidated, 2)

#define RH_CUDA_NODE_TYPES(X) \
  X(cudaGraphNodeTypeKernel, 0) X(cudaGraphNodeTypeMemcpy, 1) X(cudaGraphNodeTypeMemset, 2) \
  X(cudaGraphNodeTypeHost, 3) X(cudaGraphNodeTypeWaitEvent, 6) X(cudaGraphNodeTypeEventRecord, 7)

#define RH_FLAGS(X) \
  X(cudaStreamNonBlocking, 1) X(cudaHostAllocPortable, 1) X(cudaHostAllocMapped, 2) \
  X(cudaHostAllocWriteCombined, 4) X(cudaHostRegisterReadOnly, 8) X(cudaMemAttachGlobal, 1) \
  X(cudaMemAttachHost, 2) X(cudaEventBlockingSync, 1) X(cudaEventDisableTiming, 2) \
  X(cudaEventInterprocess, 4) X(cudaEventRecordExternal, 1) X(cudaEventWaitExternal, 1) \
  X(cudaGraphInstantiateFlagAutoFreeOnLaunch, 1) X(cudaGraphInstantiateFlagUseNodePriority, 8) \
  X(NCCL_SPLIT_NOCOLOR, -1) X(NCCL_SHRINK_ABORT, 1)

#define RH_CUDA_COPY_KINDS(X) \
  X(cudaMemcpyHostToDevice, 1) X(cudaMemcpyDeviceToHost, 2) X(cudaMemcpyDeviceToDevice, 3) \
  X(cudaMemcpyDefault, 4)

#define RH_CUDA_ATTRIBUTES(X) \
  X(cudaDevAttrMaxThreadsPerBlock, 1) X(cudaDevAttrWarpSize, 10) \
  X(cudaDevAttrMultiProcessorCount, 16) X(cudaDevAttrComputeCapabilityMajor, 75) \
  X(cudaDevAttrComputeCapabilityMinor, 76)

#define RH_NCCL_RESULTS(X) \
  X(ncclSuccess, 0) X(ncclUnhandledCudaError, 1) X(ncclSystemError, 2) X(ncclInternalError, 3) \
  X(ncclInvalidArgument, 4) X(ncclInvalidUsage, 5) X(ncclRemoteError, 6) X(ncclInProgress, 7)

#define RH_NCCL_TYPES(X) \
  X(ncclInt8, 0) X(ncclUint8, 1) X(ncclInt32, 2) X(ncclUint32, 3) X(ncclInt64, 4) \
  X(ncclUint64, 5) X(ncclFloat16, 6) X(ncclFloat32, 7) X(ncclFloat64, 8) X(ncclBfloat16, 9) \
  X(ncclFloat8e4m3, 10) X(ncclFloat8e5m2, 11) X(ncclNumTypes, 12)

#define RH_NCCL_OPS(X) \
  X(ncclSum, 0) X(ncclProd, 1) X(ncclMax, 2) X(ncclMin, 3) X(ncclAvg, 4) X(ncclNumOps, 5)

#define RH_NCCL_RESIDENCES(X) \
  X(ncclScalarDevice, 0) X(ncclScalarHostImmediate, 1)
// clang-format on

#ifdef RH_VENDOR_HEADERS

#include <cuda_runtime_api.h>
#include <nccl.h>

#define RH_CONSTANT(name, value) _Static_assert((name) == (value), #name);
RH_CUDA_CONSTANTS(RH_CONSTANT)
RH_CUDA_COPY_KINDS(RH_CONSTANT)
RH_CUDA_ATTRIBUTES(RH_CONSTANT)
RH_CUDA_CAPTURE_MODES(RH_CONSTANT)
RH_CUDA_CAPTURE_STATUSES(RH_CONSTANT)
RH_CUDA_NODE_TYPES(RH_CONSTANT)
RH_FLAGS(RH_CONSTANT)
RH_NCCL_RESULTS(RH_CONSTANT)
RH_NCCL_TYPES(RH_CONSTANT)
RH_NCCL_OPS(RH_CONSTANT)
RH_NCCL_RESIDENCES(RH_CONSTANT)

#else

#define RH_CONSTANT(name, value) name = (value),
typedef enum {
  RH_CUDA_CONSTANTS(RH_CONSTANT)
} cudaError_t;
enum cudaMemcpyKind {
  RH_CUDA_COPY_KINDS(RH_CONSTANT)
};
enum cudaDeviceAttr {
  RH_CUDA_ATTRIBUTES(RH_CONSTANT)
};
enum cudaGraphNodeType {
  RH_CUDA_NODE_TYPES(RH_CONSTANT)
};
enum cudaStreamCaptureMode {
  RH_CUDA_CAPTURE_MODES(RH_CONSTANT)
};
enum cudaStreamCaptureStatus {
  RH_CUDA_CAPTURE_STATUSES(RH_CONSTANT)
};
typedef enum {
  RH_NCCL_RESULTS(RH_CONSTANT)
} ncclResult_t;
typedef enum {
  RH_NCCL_TYPES(RH_CONSTANT)
} ncclDataType_t;
typedef enum {
  RH_NCCL_OPS(RH_CONSTANT)
} ncclRedOp_t;
typedef enum {
  RH_NCCL_RESIDENCES(RH_CONSTANT)
} ncclScalarResidence_t;

enum {
  RH_FLAGS(RH_CONSTANT)
};

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;
typedef struct CUgraphNode_st *cudaGraphNode_t;
typedef struct cudaGraphEdgeData_st cudaGraphEdgeData;
typedef struct ncclComm *ncclComm_t;
typedef struct ncclWindow_vidmem *ncclWindow_t;
typedef void (*cudaHostFn_t)(void *);
typedef void (*cudaStreamCallback_t)(cudaStream_t, cudaError_t, void *);

typedef struct {
  char internal[128];
} ncclUniqueId;

// That of 2.28. A program built against an earlier version passes fewer bytes, as `size` says.
typedef struct {
  size_t size;
  unsigned magic;
  unsigned version;
  int blocking;
  int cgaClusterSize;
  int minCTAs;
  int maxCTAs;
  const char *netName;
  int splitShare;
  int trafficClass;
  const char *commName;
  int collnetEnable;
  int CTAPolicy;
  int shrinkShare;
  int nvlsCTAs;
  int nChannelsPerNetPeer;
  int nvlinkCentricSched;
} ncclConfig_t;

// CUDA 13's. Only the name is where it was in CUDA 12.
struct cudaDeviceProp {
  char name[256];
  char before_memory[32];
  size_t totalGlobalMem;
  char before_warp[12];
  int warpSize;
  char before_threads[8];
  int maxThreadsPerBlock;
  char before_version[36];
  int major;
  int minor;
  char before_processors[16];
  int multiProcessorCount;
  char rest[620];
};

struct cudaPointerAttributes {
  int type;
  int device;
  void *devicePointer;
  void *hostPointer;
};

#endif

_Static_assert(sizeof(ncclUniqueId) == 128 && offsetof(ncclConfig_t, blocking) == 16 &&
                   offsetof(ncclConfig_t, splitShare) == 40 &&
                   offsetof(ncclConfig_t, nvlinkCentricSched) == 76,
               "NCCL's structs");
_Static_assert(sizeof(struct cudaDeviceProp) == 1008 &&
                   offsetof(struct cudaDeviceProp, totalGlobalMem) == 288 &&
                   offsetof(struct cudaDeviceProp, major) == 360 &&
                   offsetof(struct cudaDeviceProp, warpSize) == 308 &&
                   offsetof(struct cudaDeviceProp, maxThreadsPerBlock) == 320 &&
                   offsetof(struct cudaDeviceProp, multiProcessorCount) == 384,
               "cudaDeviceProp");
_Static_assert(offsetof(struct cudaPointerAttributes, hostPointer) == 16, "cudaPointerAttributes");

const char *cudaGetErrorString(cudaError_t error);
const char *cudaGetErrorName(cudaError_t error);
cudaError_t cudaGetLastError(void);
cudaError_t cudaPeekAtLastError(void);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaRuntimeGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device);
cudaError_t cudaDeviceCanAccessPeer(int *can_access, int device, int peer);
cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags);
cudaError_t cudaDeviceDisablePeerAccess(int peer);
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
cudaError_t cudaSetDeviceFlags(unsigned flags);
cudaError_t cudaDeviceSynchronize(void);
cudaError_t cudaDeviceReset(void);
cudaError_t cudaMemGetInfo(size_t *available, size_t *total);
cudaError_t cudaMalloc(void **address, size_t bytes);
cudaError_t cudaMallocManaged(void **address, size_t bytes, unsigned flags);
cudaError_t cudaMallocHost(void **address, size_t bytes);
cudaError_t cudaHostAlloc(void **address, size_t bytes, unsigned flags);
cudaError_t cudaFree(void *address);
cudaError_t cudaFreeHost(void *address);
cudaError_t cudaMallocAsync(void **address, size_t bytes, cudaStream_t stream);
cudaError_t cudaFreeAsync(void *address, cudaStream_t stream);
cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned flags);
cudaError_t cudaHostUnregister(void *address);
cudaError_t cudaHostGetDevicePointer(void **on_device, void *address, unsigned flags);
cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *address);
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device,
                           size_t bytes);
cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t bytes, cudaStream_t stream);
cudaError_t cudaMemset(void *to, int byte, size_t bytes);
cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamCreate(cudaStream_t *stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *argument);
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void *argument, unsigned flags);
cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status);
// CUDA 13's. In CUDA 12 this symbol takes only the first three arguments.
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **dependencies,
                                     const cudaGraphEdgeData **edges, size_t *dependency_count);
cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags);
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count);
cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type);
cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event);
cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaEvent_t event);
cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);

const char *ncclGetErrorString(ncclResult_t result);
const char *ncclGetLastError(ncclComm_t comm);
ncclResult_t ncclGetVersion(int *version);
ncclResult_t ncclGetUniqueId(ncclUniqueId *id);
ncclResult_t ncclMemAlloc(void **address, size_t bytes);
ncclResult_t ncclMemFree(void *address);
ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank);
ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t *config);
ncclResult_t ncclCommInitRankScalable(ncclComm_t *comm, int ranks, int rank, int id_count,
                                      ncclUniqueId *ids, ncclConfig_t *config);
ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *devices);
ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *child,
                           ncclConfig_t *config);
ncclResult_t ncclCommShrink(ncclComm_t comm, int *excluded, int excluded_count, ncclComm_t *child,
                            ncclConfig_t *config, int flags);
ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags);
ncclResult_t ncclCommFinalize(ncclComm_t comm);
ncclResult_t ncclCommDestroy(ncclComm_t comm);
ncclResult_t ncclCommAbort(ncclComm_t comm);
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error);
ncclResult_t ncclCommCount(ncclComm_t comm, int *count);
ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device);
ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank);
ncclResult_t ncclCommRegister(ncclComm_t comm, void *address, size_t bytes, void **handle);
ncclResult_t ncclCommDeregister(ncclComm_t comm, void *handle);
ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *address, size_t bytes,
                                    ncclWindow_t *window, int flags);
ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window);
ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm);
ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm);
ncclResult_t ncclGroupStart(void);
ncclResult_t ncclGroupEnd(void);
ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclBroadcast(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream);
ncclResult_t ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclAlltoAll(const void *in, void *out, size_t count, ncclDataType_t type,
                          ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclGather(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                        ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclScatter(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                         ncclComm_t comm, cudaStream_t stream);
ncclResult_t ncclSend(const void *in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream);
ncclResult_t ncclRecv(void *out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream);

#endif

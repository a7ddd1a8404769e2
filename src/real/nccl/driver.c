#include "real/nccl/driver.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "real/nccl/graph.h"
#include "real/nccl/types.h"

#define CUDA(...) RH_CUDA(rh_nccl_library_of(driver), __VA_ARGS__)
#define CUDA_DRIVER(...) RH_CUDA_DRIVER(rh_nccl_library_of(driver), __VA_ARGS__)
#define NCCL(...) RH_NCCL(rh_nccl_library_of(driver), __VA_ARGS__)

static void destroy(rh_driver *driver) {
  (void)driver;
}

static rh_status select_gpu(rh_driver *driver, int ordinal) {
  return CUDA(cudaSetDevice, ordinal);
}

static bool enable_peer_access(rh_driver *driver, int peer) {
  const cudaError_t error = rh_nccl_library_of(driver)->cudaDeviceEnablePeerAccess(peer, 0);
  rh_nccl_library_of(driver)->cudaGetLastError();
  return error == cudaSuccess || error == cudaErrorPeerAccessAlreadyEnabled;
}

// With unified addressing, which NCCL needs too, kernels reach pinned memory at its own address.
static rh_status allocate(rh_driver *driver, uint64_t bytes, bool is_pinned, void **address) {
  return is_pinned ? CUDA(cudaHostAlloc, address, bytes, cudaHostAllocPortable)
                   : NCCL(ncclMemAlloc, address, bytes);
}

// cudaSetDevice has made the GPU's context current. CUDA loads a kernel lazily, but at the latest
// in cuModuleGetFunction.
static rh_status load_kernels(rh_driver *driver, const void *kernels[RH_KERNEL_COUNT]) {
#define KERNEL_NAME(name, NAME) "rh_" #name,
  static const char *const names[RH_KERNEL_COUNT] = {RH_KERNELS(KERNEL_NAME)};
  CUmodule module;
  if (!((const rh_nccl_driver *)driver)->features.has_kernels)
    return RH_OK;
  RH_TRY(CUDA_DRIVER(cuModuleLoadData, &module, rh_kernel_image));
  for (size_t i = 0; i < RH_KERNEL_COUNT; i++) {
    CUfunction function;
    RH_TRY(CUDA_DRIVER(cuModuleGetFunction, &function, module, names[i]));
    kernels[i] = function;
  }
  return RH_OK;
}

static rh_status create_stream(rh_driver *driver, void **stream) {
  cudaStream_t created;
  RH_TRY(CUDA(cudaStreamCreateWithFlags, &created, cudaStreamNonBlocking));
  *stream = created;
  return RH_OK;
}

static rh_status create_event(rh_driver *driver, void **event) {
  cudaEvent_t created;
  RH_TRY(CUDA(cudaEventCreate, &created));
  *event = created;
  return RH_OK;
}

static rh_status copy(rh_driver *driver, void *stream, void *to, const void *from, uint64_t bytes) {
  return CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, stream);
}

static rh_status set(rh_driver *driver, void *stream, void *to, uint8_t byte, uint64_t bytes) {
  return CUDA(cudaMemsetAsync, to, byte, bytes, stream);
}

static rh_status launch(rh_driver *driver, void *stream, const void *kernel, rh_grid grid,
                        void *arguments) {
  return CUDA_DRIVER(cuLaunchKernel, (CUfunction)(uintptr_t)kernel, grid.blocks, 1, 1, grid.threads,
                     1, 1, 0, stream, &arguments, NULL);
}

static rh_status record(rh_driver *driver, void *stream, void *event) {
  return CUDA(cudaEventRecord, event, stream);
}

static rh_status wait(rh_driver *driver, void *stream, void *event) {
  return CUDA(cudaStreamWaitEvent, stream, event, 0);
}

static rh_status synchronize(rh_driver *driver, void *stream) {
  const rh_nccl_library *library = rh_nccl_library_of(driver);
  return stream ? CUDA(cudaStreamSynchronize, stream)
                : rh_cuda_check(library, "cudaDeviceSynchronize", library->cudaDeviceSynchronize());
}

static rh_status has_passed(rh_driver *driver, void *event, bool *passed) {
  const cudaError_t error = rh_nccl_library_of(driver)->cudaEventQuery(event);
  *passed = error == cudaSuccess;
  return rh_cuda_check(rh_nccl_library_of(driver), "cudaEventQuery",
                       error == cudaErrorNotReady ? cudaSuccess : error);
}

static rh_status elapsed(rh_driver *driver, void *first, void *second, rh_nanoseconds *time) {
  float milliseconds;
  RH_TRY(CUDA(cudaEventElapsedTime, &milliseconds, first, second));
  *time = rh_time_of(1e6 * milliseconds);
  return RH_OK;
}

static rh_status create_clique_id(rh_driver *driver, rh_clique_id *id) {
  ncclUniqueId unique;
  RH_TRY(NCCL(ncclGetUniqueId, &unique));
  memcpy(id, &unique, sizeof *id);
  return RH_OK;
}

static rh_status start_group(const rh_driver *driver) {
  return rh_nccl_check(rh_nccl_library_of(driver), "ncclGroupStart",
                       rh_nccl_library_of(driver)->ncclGroupStart());
}

// Ends the group whether or not a call in it failed.
static rh_status end_group(const rh_driver *driver, rh_status status) {
  const ncclResult_t result = rh_nccl_library_of(driver)->ncclGroupEnd();
  return rh_failed(status) ? status
                           : rh_nccl_check(rh_nccl_library_of(driver), "ncclGroupEnd", result);
}

static rh_status init_rank(rh_driver *driver, const rh_clique_plan *plan, rh_rank rank, int ordinal,
                           ncclComm_t parent, ncclComm_t *comm) {
  RH_TRY(select_gpu(driver, ordinal));
  if (plan->ids.count == 0)
    return NCCL(ncclCommSplit, parent, rh_clique_key_color(&plan->key), rank.value, comm, NULL);
  ncclUniqueId id;
  memcpy(&id, plan->ids.ids, sizeof id);
  return NCCL(ncclCommInitRank, comm, (int)plan->key.devices->count, id, rank.value);
}

// A plan with no id is a split.
static rh_status create_communicators(rh_driver *driver, const rh_clique_plan *plan,
                                      const int *ordinals, void **handles) {
  ncclComm_t *comms = calloc(plan->key.local_count, sizeof *comms);
  rh_status status = comms ? start_group(driver) : RH_OUT_OF_MEMORY;
  if (!rh_failed(status)) {
    for (uint32_t i = 0; !rh_failed(status) && i < plan->key.local_count; i++)
      status = init_rank(driver, plan, plan->ranks[i].rank, ordinals[i], handles[i], &comms[i]);
    status = end_group(driver, status);
    for (uint32_t i = 0; i < plan->key.local_count; i++)
      handles[i] = comms[i];
  }
  free(comms);
  return status;
}

static bool can_reduce(const rh_driver *driver, rh_type type, rh_reduction op) {
  return rh_nccl_can_reduce(&((const rh_nccl_driver *)driver)->features, type, op);
}

// ncclAlltoAll exists only from NCCL 2.28, and makes these same calls.
static rh_status all_to_all(rh_driver *driver, const rh_transfer *t) {
  for (uint32_t peer = 0; peer < t->communicator->key.devices->count; peer++) {
    RH_TRY(NCCL(ncclSend, (const char *)t->in + peer * t->count, t->count, ncclUint8, (int)peer,
                t->handle, t->stream));
    RH_TRY(NCCL(ncclRecv, (char *)t->out + peer * t->count, t->count, ncclUint8, (int)peer,
                t->handle, t->stream));
  }
  return RH_OK;
}

// A complex sum is that of the parts, and pred's ops are the min and max of a byte.
static void map_reductions(rh_nccl_driver *driver) {
  for (rh_type type = 0; type < RH_TYPE_COUNT; type++) {
    const rh_type part = type == RH_C64 ? RH_F32 : type == RH_C128 ? RH_F64 : type;
    for (rh_reduction op = 0; op < RH_REDUCTION_COUNT; op++) {
      const rh_reduction of_bytes = op == RH_SUM || op == RH_MAX ? RH_MAX : RH_MIN;
      driver->reductions[type][op] =
          (rh_nccl_reduction){rh_nccl_type(type == RH_PRED ? RH_U8 : part),
                              rh_nccl_op(type == RH_PRED ? of_bytes : op), part == type ? 1 : 2};
    }
  }
}

static inline rh_status issue(rh_driver *driver, const rh_transfer *t) {
  const rh_nccl_reduction *mapped = &((const rh_nccl_driver *)driver)->reductions[t->type][t->op];
  const ncclDataType_t type = mapped->type;
  const ncclRedOp_t op = mapped->op;
  const size_t count = t->count * mapped->parts;
  switch (t->kind) {
  case RH_THUNK_ALL_REDUCE:
    return NCCL(ncclAllReduce, t->in, t->out, count, type, op, t->handle, t->stream);
  case RH_THUNK_REDUCE:
    return NCCL(ncclReduce, t->in, t->out, count, type, op, t->peer, t->handle, t->stream);
  case RH_THUNK_REDUCE_SCATTER:
    return NCCL(ncclReduceScatter, t->in, t->out, count, type, op, t->handle, t->stream);
  case RH_THUNK_BROADCAST:
    return NCCL(ncclBroadcast, t->in, t->out, count, type, t->peer, t->handle, t->stream);
  case RH_THUNK_ALL_GATHER:
    return NCCL(ncclAllGather, t->in, t->out, count, type, t->handle, t->stream);
  case RH_THUNK_SEND:
    return NCCL(ncclSend, t->in, count, type, t->peer, t->handle, t->stream);
  case RH_THUNK_RECV:
    return NCCL(ncclRecv, t->out, count, type, t->peer, t->handle, t->stream);
  default:
    return all_to_all(driver, t);
  }
}

static RH_COLD rh_status issue_group(rh_driver *driver, const rh_transfer *transfers,
                                     size_t count) {
  RH_TRY(start_group(driver));
  rh_status status = RH_OK;
  for (size_t i = 0; !rh_failed(status) && i < count; i++)
    status = issue(driver, &transfers[i]);
  return end_group(driver, status);
}

static rh_status transfer(rh_driver *driver, const rh_transfer *transfers, size_t count) {
  return count == 1 && transfers->kind != RH_THUNK_ALL_TO_ALL
             ? issue(driver, transfers)
             : issue_group(driver, transfers, count);
}

static rh_status check_health(rh_driver *driver, void *handle) {
  ncclResult_t error;
  RH_TRY(NCCL(ncclCommGetAsyncError, handle, &error));
  return rh_nccl_check(rh_nccl_library_of(driver), "asynchronous error",
                       error == ncclInProgress ? ncclSuccess : error);
}

static rh_status abort_communicator(rh_driver *driver, void *handle) {
  return NCCL(ncclCommAbort, handle);
}

static void destroy_communicator(rh_driver *driver, void *handle) {
  rh_nccl_library_of(driver)->ncclCommDestroy(handle);
}

static const rh_driver_table table = {
    .destroy = destroy,
    .select = select_gpu,
    .enable_peer_access = enable_peer_access,
    .allocate = allocate,
    .load_kernels = load_kernels,
    .create_stream = create_stream,
    .create_event = create_event,
    .copy = copy,
    .set = set,
    .launch = launch,
    .record = record,
    .wait = wait,
    .plan_matmul = rh_nccl_plan_matmul,
    .matmul = rh_nccl_matmul,
    .begin_capture = rh_nccl_begin_capture,
    .record_in_graph = rh_nccl_record_in_graph,
    .end_capture = rh_nccl_end_capture,
    .launch_graph = rh_nccl_launch_graph,
    .destroy_graph = rh_nccl_destroy_graph,
    .synchronize = synchronize,
    .has_passed = has_passed,
    .elapsed = elapsed,
    .create_clique_id = create_clique_id,
    .split = create_communicators,
    .create = create_communicators,
    .can_reduce = can_reduce,
    .transfer = transfer,
    .check_health = check_health,
    .abort = abort_communicator,
    .destroy_communicator = destroy_communicator,
};

// Other versions of CUDA have a longer struct, which starts with the same name and UUID.
typedef struct cudaDeviceProp properties_with_room[4];

rh_status rh_nccl_gpu_uuid(const rh_nccl_driver *driver, int ordinal, rh_gpu_uuid *uuid) {
  properties_with_room properties;
  RH_TRY(RH_CUDA(&driver->library, cudaGetDeviceProperties, properties, ordinal));
  memcpy(uuid, (const char *)properties + sizeof properties->name, sizeof *uuid);
  return RH_OK;
}

rh_status rh_nccl_driver_open(const char *folder, rh_nccl_driver *driver) {
  const rh_nccl_library *library = &driver->library;
  *driver = (rh_nccl_driver){.base = {&table, "nccl"}};
  map_reductions(driver);
  // Streams share this many hardware queues, by default 8, and NCCL's own streams count. Work that
  // shares one with a spinning kernel can wait for it: a deadlock that no scenario wrote.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
  RH_TRY(rh_nccl_library_load(folder, &driver->library));
  RH_TRY(RH_CUDA(library, cudaDriverGetVersion, &driver->driver_version));
  const rh_status counted = RH_CUDA(library, cudaGetDeviceCount, &driver->gpu_count);
  // CUDA's own words for a missing driver are that it is too old.
  if (rh_failed(counted))
    return RH_PREFIX(counted, "no GPU can be used: %s",
                     driver->driver_version ? "" : "NVIDIA's driver is not installed; ");
  RH_TRY(rh_nccl_library_load_driver(&driver->library));
  driver->base.has_matmul = !library->is_lookalike;
  driver->features.has_kernels = library->is_lookalike || *rh_kernel_image;
  properties_with_room properties;
  RH_TRY(RH_CUDA(library, cudaGetDeviceProperties, properties, 0));
  memcpy(driver->gpu_name, properties->name, sizeof driver->gpu_name - 1);
  RH_TRY(RH_CUDA(library, cudaDeviceGetAttribute, &driver->features.capability,
                 cudaDevAttrComputeCapabilityMajor, 0));
  RH_TRY(RH_CUDA(library, cudaRuntimeGetVersion, &driver->cuda_version));
  return RH_NCCL(library, ncclGetVersion, &driver->features.nccl_version);
}

void rh_nccl_share_gpu(uint32_t worker) {
  // Data then goes through CPU memory and the loopback interface.
  static const char *const settings[][2] = {
      {"NCCL_SOCKET_IFNAME", "lo"}, {"NCCL_NET", "Socket"},     {"NCCL_IB_DISABLE", "1"},
      {"NCCL_NET_PLUGIN", "none"},  {"NCCL_MNNVL_ENABLE", "0"}, {"NCCL_P2P_DISABLE", "1"},
      {"NCCL_SHM_DISABLE", "1"},    {"NCCL_NVLS_ENABLE", "0"},  {"NCCL_CUMEM_HOST_ENABLE", "0"},
      {"NCCL_RAS_ENABLE", "0"},
  };
  setenv("NCCL_HOSTID", rh_format("rehearse-%u", worker).text, 1);
  for (size_t i = 0; i < RH_LENGTH(settings); i++)
    setenv(settings[i][0], settings[i][1], 0);
}

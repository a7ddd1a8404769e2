// The life of a communicator, and NCCL's calls that move no data.
#include "lookalike/nccl/communicator.h"

#include <stdio.h>
#include <string.h>

#include "lookalike/blocking.h"
#include "lookalike/journal.h"
#include "nccl/types.h"

enum {
  NCCL_VERSION = 22809
};

#define CONFIG_MAGIC 0xcafebeefU
#define CONFIG_UNSET INT32_MIN

const char *ncclGetErrorString(ncclResult_t result) {
  static const char *const texts[] = {
      "no error",       "unhandled cuda error", "unhandled system error",
      "internal error", "invalid argument",     "invalid usage",
      "remote error",   "operation in progress"};
  return (size_t)result < RH_LENGTH(texts) ? texts[result] : "unknown result code";
}

const char *ncclGetLastError(ncclComm_t comm) {
  (void)comm;
  static _Thread_local rh_phrase warning;
  rh_lookalike *state = rh_lookalike_enter();
  warning = state->last_warning;
  rh_lookalike_leave_unchanged(state, 0);
  return warning.text;
}

ncclResult_t ncclGetVersion(int *version) {
  if (version)
    *version = NCCL_VERSION;
  return version ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  rh_lookalike *state = rh_lookalike_enter();
  ncclUniqueId made = {""};
  snprintf(made.internal, sizeof made.internal, "rehearse look-alike %u", state->id_count++);
  if (id)
    *id = made;
  return rh_nccl_leave(state, id ? ncclSuccess : ncclInvalidArgument);
}

ncclResult_t ncclMemAlloc(void **address, size_t bytes) {
  return cudaMalloc(address, bytes) == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclMemFree(void *address) {
  return cudaFree(address) == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t rh_check_comm(rh_lookalike *state, ncclComm_t comm) {
  if (!comm || comm->is_destroyed || !comm->ready)
    return rh_warn(state, ncclInvalidArgument,
                   "the communicator is NULL, destroyed, or not yet made");
  return comm->error;
}

static ncclResult_t defer_joining(rh_lookalike *state, rh_deferred call, struct ncclComm model,
                                  const ncclConfig_t *config) {
  if (config && (config->magic != CONFIG_MAGIC ||
                 (config->blocking != CONFIG_UNSET && (unsigned)config->blocking > 1)))
    return rh_warn(state, ncclInvalidArgument,
                   "the config lacks NCCL_CONFIG_INITIALIZER, or `blocking` is not 0 or 1");
  if (config)
    model.is_nonblocking = config->blocking == 0;
  RH_INSIST(state, RH_NEW(&state->arena, call.comm, 1));
  *call.comm = model;
  *call.handle = call.parent ? NULL : call.comm;
  rh_defer(state, &call);
  return ncclSuccess;
}

static ncclResult_t init_rank(rh_lookalike *state, const char *call, ncclComm_t *comm, int ranks,
                              ncclUniqueId id, int rank, rh_gpu *gpu, const ncclConfig_t *config) {
  if (!comm || rank < 0 || rank >= ranks || ranks > RH_MAX_DEVICES)
    return rh_warn(state, ncclInvalidArgument, "the rank is out of range, or the output is NULL");
  return defer_joining(state, (rh_deferred){call, .id = id, .handle = comm, .key = rank},
                       (struct ncclComm){gpu, rank, .count = ranks}, config);
}

static ncclResult_t init_here(const char *call, ncclComm_t *comm, int ranks, ncclUniqueId id,
                              int rank, const ncclConfig_t *config) {
  rh_lookalike *state = rh_lookalike_enter();
  return rh_leave_grouped(
      state, NULL, init_rank(state, call, comm, ranks, id, rank, rh_current_gpu(state), config));
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank) {
  return init_here(__func__, comm, ranks, id, rank, NULL);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
  return init_here(__func__, comm, ranks, id, rank, config);
}

ncclResult_t ncclCommInitRankScalable(ncclComm_t *comm, int ranks, int rank, int id_count,
                                      ncclUniqueId *ids, ncclConfig_t *config) {
  return ids && id_count > 0 ? init_here(__func__, comm, ranks, *ids, rank, config)
                             : ncclInvalidArgument;
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int count, const int *devices) {
  ncclUniqueId id;
  ncclGetUniqueId(&id);
  rh_lookalike *state = rh_lookalike_enter();
  ncclResult_t result = comms && count >= 0 ? ncclSuccess : ncclInvalidArgument;
  for (int rank = 0; result == ncclSuccess && rank < count; rank++) {
    const int ordinal = devices ? devices[rank] : rank;
    result = ordinal < 0 || ordinal >= state->gpu_count
                 ? rh_warn(state, ncclInvalidArgument, "there is no such device")
                 : init_rank(state, __func__, &comms[rank], count, id, rank, &state->gpus[ordinal],
                             NULL);
  }
  return rh_leave_grouped(state, NULL, result);
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *child,
                           ncclConfig_t *config) {
  rh_lookalike *state = rh_lookalike_enter();
  ncclResult_t result = child ? rh_check_comm(state, comm) : ncclInvalidArgument;
  if (result == ncclSuccess)
    result = defer_joining(
        state, (rh_deferred){__func__, .parent = comm, .handle = child, .color = color, .key = key},
        (struct ncclComm){comm->gpu, .is_nonblocking = comm->is_nonblocking}, config);
  return rh_leave_grouped(state, comm, result);
}

static bool is_idle(const rh_waiter *waiter) {
  const rh_virtual_communicator *communicator = waiter->object;
  return !communicator || !communicator->queue.first;
}

static ncclResult_t end_life(ncclComm_t comm, const char *call, bool aborts, bool destroys) {
  rh_lookalike *state = rh_lookalike_enter();
  if (!comm)
    return rh_nccl_leave(state, ncclSuccess);
  if (comm->is_destroyed || (comm->is_finalized && !destroys))
    return rh_nccl_leave(state, rh_warn(state, ncclInvalidArgument,
                                        "the communicator has been finalized or destroyed"));
  comm->is_finalized = true;
  if (aborts && comm->ready) {
    RH_INSIST(state, rh_communicator_abort(comm->ready));
    rh_journal_write(state, "thunk\t%d\tabort: {clique: c%u}", comm->gpu->ordinal, comm->clique);
  }
  rh_block_thread(state, (rh_waiter){call, comm->gpu, comm->ready, .is_over = is_idle});
  comm->is_destroyed = destroys;
  return rh_nccl_leave(state, ncclSuccess);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  return end_life(comm, __func__, false, false);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return end_life(comm, __func__, false, true);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return end_life(comm, __func__, true, true);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error) {
  rh_lookalike *state = rh_lookalike_enter();
  if (!comm || comm->is_destroyed || !error)
    return rh_nccl_leave(state, ncclInvalidArgument);
  *error = comm->error == ncclSuccess && (!comm->ready || comm->unfinished_splits) ? ncclInProgress
                                                                                   : comm->error;
  if (*error == ncclInProgress)
    rh_note_poll(state, __func__, comm->gpu);
  return (ncclResult_t)rh_lookalike_leave_unchanged(state, ncclSuccess);
}

static ncclResult_t check_query(ncclComm_t comm, const void *answer) {
  rh_lookalike *state = rh_lookalike_enter();
  return (ncclResult_t)rh_lookalike_leave_unchanged(state, answer ? (int)rh_check_comm(state, comm)
                                                                  : ncclInvalidArgument);
}

static ncclResult_t answer(ncclComm_t comm, int *place, int value) {
  const ncclResult_t result = check_query(comm, place);
  if (place && result == ncclSuccess)
    *place = value;
  return result;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count) {
  return answer(comm, count, comm ? comm->count : 0);
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) {
  return answer(comm, device, comm ? comm->gpu->ordinal : 0);
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
  return answer(comm, rank, comm ? comm->rank : 0);
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void *address, size_t bytes, void **handle) {
  (void)bytes;
  if (handle)
    *handle = address;
  return check_query(comm, handle);
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void *handle) {
  return check_query(comm, &handle);
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  rh_lookalike *state = rh_lookalike_enter();
  const ncclResult_t result = op && scalar && (unsigned)type < ncclNumTypes
                                  ? rh_check_comm(state, comm)
                                  : ncclInvalidArgument;
  if (result != ncclSuccess)
    return rh_nccl_leave(state, result);
  rh_scaling scaling = { *op = (ncclRedOp_t)(ncclNumOps + state->op_count++), type,
                         .on_device = residence == ncclScalarDevice ? scalar : NULL};
  if (!scaling.on_device)
    memcpy(&scaling.value, scalar, rh_type_size(rh_types_of_nccl[type]));
  RH_INSIST(state, RH_PUSH(&state->arena, comm->scalings, scaling));
  return rh_nccl_leave(state, ncclSuccess);
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
  rh_lookalike *state = rh_lookalike_enter();
  for (size_t i = 0; comm && i < comm->scalings.count; i++) {
    if (comm->scalings.items[i].op == op) {
      comm->scalings.items[i] = comm->scalings.items[--comm->scalings.count];
      return rh_nccl_leave(state, ncclSuccess);
    }
  }
  return rh_nccl_leave(state, rh_warn(state, ncclInvalidArgument,
                                      "the op is built in, or unknown to this communicator"));
}

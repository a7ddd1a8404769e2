// NCCL's calls that make communicators: checks their arguments, and defers them to the end of their
// group.
#include <stdlib.h>

#include "lookalike/nccl/communicator.h"

#define CONFIG_MAGIC 0xcafebeefU
#define CONFIG_UNSET INT32_MIN

// An unset maxCTAs is the least of all numbers, so NCCL refuses a minCTAs that stands alone.
static bool is_valid(const ncclConfig_t *config) {
  return config->magic == CONFIG_MAGIC &&
         (config->blocking == CONFIG_UNSET || (unsigned)config->blocking <= 1) &&
         config->minCTAs <= config->maxCTAs;
}

static ncclResult_t defer_joining(rh_lookalike *state, rh_deferred call, struct ncclComm model,
                                  const ncclConfig_t *config) {
  if (config && !is_valid(config))
    return rh_warn(state, ncclInvalidArgument,
                   "the config lacks NCCL_CONFIG_INITIALIZER, `blocking` is not 0 or 1, or minCTAs "
                   "is past maxCTAs");
  if (config)
    model.is_nonblocking = config->blocking == 0;
  const char *blocking = getenv("NCCL_COMM_BLOCKING");
  if (blocking && (*blocking == '0' || *blocking == '1'))
    model.is_nonblocking = *blocking == '0';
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
        (struct ncclComm){comm->gpu, comm->rank, comm->count,
                          .is_nonblocking = comm->is_nonblocking},
        config);
  return rh_leave_grouped(state, comm, result);
}

static int compare_ranks(const void *a, const void *b) {
  return RH_ORDER(*(const int *)a, *(const int *)b);
}

static ncclResult_t shrink(rh_lookalike *state, rh_deferred call, int *excluded, size_t count,
                           const ncclConfig_t *config) {
  ncclComm_t parent = call.parent;
  qsort(excluded, count, sizeof *excluded, compare_ranks);
  if (excluded[0] < 0 || excluded[count - 1] >= parent->count ||
      bsearch(&parent->rank, excluded, count, sizeof *excluded, compare_ranks))
    return rh_warn(state, ncclInvalidArgument,
                   "an excluded rank is out of range, or is the caller");
  const rh_device_list *devices = ((rh_virtual_communicator *)parent->ready)->clique->key.devices;
  for (int rank = 0; rank < parent->count; rank++) {
    if (rank == parent->rank)
      call.key = (int)call.survivors.count;
    if (!bsearch(&rank, excluded, count, sizeof *excluded, compare_ranks))
      RH_INSIST(state, RH_PUSH(&state->arena, call.survivors, devices->ids[rank]));
  }
  return defer_joining(state, call,
                       (struct ncclComm){parent->gpu, call.key, (int)call.survivors.count,
                                         .is_nonblocking = parent->is_nonblocking},
                       config);
}

ncclResult_t ncclCommShrink(ncclComm_t comm, int *excluded, int excluded_count, ncclComm_t *child,
                            ncclConfig_t *config, int flags) {
  rh_lookalike *state = rh_lookalike_enter();
  ncclResult_t result =
      child && excluded && excluded_count > 0 ? rh_check_comm(state, comm) : ncclInvalidArgument;
  if (result == ncclSuccess)
    result = shrink(state, (rh_deferred){__func__, .parent = comm, .handle = child}, excluded,
                    (size_t)excluded_count, config);
  if (result == ncclSuccess && (flags & NCCL_SHRINK_ABORT))
    rh_stop_comm(state, comm);
  return rh_leave_grouped(state, comm, result);
}

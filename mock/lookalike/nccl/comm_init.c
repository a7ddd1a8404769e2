// NCCL's calls that make communicators: checks their arguments, and defers them to the end of their
// group.
#include <stdlib.h>
#include <string.h>

#include "mock/lookalike/nccl/communicator.h"

#define CONFIG_MAGIC 0xcafebeefU
#define CONFIG_UNSET INT32_MIN

enum {
  MOST_CHANNELS = 64
};

// The fields that NCCL checks, each with the first version whose programs set it.
static const struct {
  const char *name;
  size_t offset;
  unsigned version;
  int least;
  int most;
} fields[] = {
#define FIELD(name, version, least, most) \
  { #name, offsetof(ncclConfig_t, name), version, least, most }
    FIELD(blocking, 21400, 0, 1),
    FIELD(cgaClusterSize, 21700, 0, INT32_MAX),
    FIELD(minCTAs, 21700, 1, INT32_MAX),
    FIELD(maxCTAs, 21700, 1, INT32_MAX),
    FIELD(splitShare, 0, 0, 1),
    FIELD(collnetEnable, 22700, 0, 1),
    FIELD(CTAPolicy, 22700, 0, 2),
    FIELD(shrinkShare, 22700, 0, 1),
    FIELD(nvlsCTAs, 22700, 1, INT32_MAX),
    FIELD(nChannelsPerNetPeer, 22800, 1, MOST_CHANNELS),
    FIELD(nvlinkCentricSched, 22800, 0, 1),
};

static ncclResult_t read_config(rh_lookalike *state, const ncclConfig_t *address, bool *blocks) {
  ncclConfig_t copy = {0};
  const ncclConfig_t *given = &copy;
  rh_process_read(state, rh_this_process(), &copy, address, sizeof copy.size);
  rh_process_read(state, rh_this_process(), &copy, address, RH_MIN_OF(copy.size, sizeof copy));
  if (given->size < offsetof(ncclConfig_t, blocking) || given->magic != CONFIG_MAGIC)
    return rh_warn(ncclInvalidArgument, "the config lacks NCCL_CONFIG_INITIALIZER");
  ncclConfig_t config = {0};
  for (size_t i = 0; i < RH_LENGTH(fields); i++) {
    int value = CONFIG_UNSET;
    if (given->version >= fields[i].version && fields[i].offset + sizeof value <= given->size)
      memcpy(&value, (const char *)given + fields[i].offset, sizeof value);
    if (value != CONFIG_UNSET && (value < fields[i].least || value > fields[i].most))
      return rh_warn(ncclInvalidArgument,
                     rh_format("the config's %s cannot be %d", fields[i].name, value).text);
    memcpy((char *)&config + fields[i].offset, &value, sizeof value);
  }
  // An unset maxCTAs is the least of all numbers, so NCCL refuses a minCTAs that stands alone.
  if (config.minCTAs > config.maxCTAs)
    return rh_warn(ncclInvalidArgument, "the config's minCTAs needs a maxCTAs that is no less");
  *blocks = config.blocking != 0;
  return ncclSuccess;
}

static ncclResult_t defer_joining(rh_lookalike *state, rh_grouped_call call, struct ncclComm model,
                                  const ncclConfig_t *config) {
  bool blocks = !model.is_nonblocking;
  const ncclResult_t result = config ? read_config(state, config, &blocks) : ncclSuccess;
  if (result != ncclSuccess)
    return result;
  model.is_nonblocking = !blocks;
  call.kind = RH_GROUPED_JOINING;
  rh_client_process *process = rh_this_process();
  rh_read_variables(state, process, rh_this_caller->environment);
  const char *blocking = rh_variable_of(process, "NCCL_COMM_BLOCKING");
  if (blocking && (*blocking == '0' || *blocking == '1'))
    model.is_nonblocking = *blocking == '0';
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, call.comm, 1));
  *call.comm = model;
  rh_add_handle(state, RH_HANDLE_COMM, call.comm);
  rh_process_write(state, process, call.handle, &(ncclComm_t){call.parent ? NULL : call.comm},
                   sizeof(void *));
  process->has_communicator = true;
  process->chosen_gpu = model.gpu;
  rh_group_add(state, &call);
  return ncclSuccess;
}

static ncclResult_t init_rank(rh_lookalike *state, const char *call, ncclComm_t *comm, int ranks,
                              ncclUniqueId id, int rank, rh_gpu *gpu, const ncclConfig_t *config) {
  if (!comm || rank < 0 || rank >= ranks || ranks > RH_MAX_DEVICES)
    return rh_warn(ncclInvalidArgument, "the rank is out of range, or the output is NULL");
  return defer_joining(state, (rh_grouped_call){call, .id = id, .handle = comm, .key = rank},
                       (struct ncclComm){gpu, rank, .count = ranks}, config);
}

static ncclResult_t init_here(const char *call, ncclComm_t *comm, int ranks, ncclUniqueId id,
                              int rank, const ncclConfig_t *config) {
  rh_lookalike *state = rh_lookalike_state();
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
  rh_lookalike *state = rh_lookalike_state();
  ncclResult_t result = comms && count >= 0 ? ncclSuccess : ncclInvalidArgument;
  for (int rank = 0; result == ncclSuccess && rank < count; rank++) {
    int index = rank;
    if (devices)
      rh_process_read(state, rh_this_process(), &index, &devices[rank], sizeof index);
    result = rh_is_visible(index) ? init_rank(state, __func__, &comms[rank], count, id, rank,
                                              rh_gpu_of(state, index), NULL)
                                  : rh_warn(ncclInvalidArgument, "there is no such device");
  }
  return rh_leave_grouped(state, NULL, result);
}

bool rh_read_members(rh_lookalike *state, const char *name, const int *devices, int count,
                     rh_named_members *members) {
  rh_arena *scratch = &rh_this_caller->scratch;
  bool *is_listed;
  *members = (rh_named_members){rh_keep_text(state, name), .position = -1};
  if (!members->name || !devices || count < 1 || (uint32_t)count > state->options.device_count)
    return false;
  devices = rh_borrow(state, devices, (size_t)count * sizeof *devices);
  RH_CHECK_OR_EXIT(state, RH_NEW(scratch, is_listed, state->options.device_count));
  for (int i = 0; i < count; i++) {
    if ((uint32_t)devices[i] >= state->options.device_count || is_listed[devices[i]])
      return false;
    is_listed[devices[i]] = true;
    if (devices[i] == rh_current_gpu(state)->ordinal)
      members->position = i;
    RH_CHECK_OR_EXIT(state, RH_PUSH(scratch, members->devices, (rh_device_id){devices[i]}));
  }
  members->key =
      rh_key_of_bytes(devices, (size_t)count * sizeof *devices, (uintptr_t)members->name);
  return members->position >= 0;
}

rh_device_set rh_keep_devices(rh_lookalike *state, const rh_device_set *devices) {
  rh_device_set kept = {0};
  for (size_t i = 0; i < devices->count; i++)
    RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, kept, devices->items[i]));
  return kept;
}

int rh_comm_create(ncclComm_t *comm, const char *name, const int *devices, int count) {
  rh_lookalike *state = rh_lookalike_state();
  rh_named_members members;
  if (!comm || !rh_read_members(state, name, devices, count, &members))
    return (int)rh_warn(ncclInvalidArgument,
                        "a communicator needs a name, and devices that include the caller's");
  const rh_grouped_call call = {"ncclCommInitRank", .handle = comm, .key = members.position,
                                .members = rh_keep_devices(state, &members.devices),
                                .name = members.name};
  return (int)rh_leave_grouped(
      state, NULL,
      defer_joining(state, call,
                    (struct ncclComm){rh_current_gpu(state), members.position, .count = count},
                    NULL));
}

// Unlike other calls, these answer success even if the parent has yet to be polled.
static ncclResult_t leave_parent(rh_lookalike *state, ncclComm_t parent, ncclResult_t result) {
  result = rh_leave_grouped(state, parent, result);
  return result == ncclInProgress ? ncclSuccess : result;
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *child,
                           ncclConfig_t *config) {
  rh_lookalike *state = rh_lookalike_state();
  ncclResult_t result = child ? rh_check_comm(state, comm) : ncclInvalidArgument;
  if (result == ncclSuccess)
    result = defer_joining(
        state,
        (rh_grouped_call){__func__, .parent = comm, .handle = child, .color = color, .key = key},
        (struct ncclComm){comm->gpu, comm->rank, comm->count,
                          .is_nonblocking = comm->is_nonblocking},
        config);
  return leave_parent(state, comm, result);
}

static int compare_ranks(const void *a, const void *b) {
  return RH_ORDER(*(const int *)a, *(const int *)b);
}

static ncclResult_t shrink(rh_lookalike *state, rh_grouped_call call, int *excluded, size_t count,
                           const ncclConfig_t *config) {
  ncclComm_t parent = call.parent;
  qsort(excluded, count, sizeof *excluded, compare_ranks);
  if (excluded[0] < 0 || excluded[count - 1] >= parent->count ||
      bsearch(&parent->rank, excluded, count, sizeof *excluded, compare_ranks))
    return rh_warn(ncclInvalidArgument, "an excluded rank is out of range, or is the caller");
  const rh_device_list *devices = ((rh_virtual_communicator *)parent->ready)->clique->key.devices;
  for (int rank = 0; rank < parent->count; rank++) {
    if (rank == parent->rank)
      call.key = (int)call.members.count;
    if (!bsearch(&rank, excluded, count, sizeof *excluded, compare_ranks))
      RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, call.members, devices->ids[rank]));
  }
  return defer_joining(state, call,
                       (struct ncclComm){parent->gpu, call.key, (int)call.members.count,
                                         .is_nonblocking = parent->is_nonblocking},
                       config);
}

ncclResult_t ncclCommShrink(ncclComm_t comm, int *excluded, int excluded_count, ncclComm_t *child,
                            ncclConfig_t *config, int flags) {
  rh_lookalike *state = rh_lookalike_state();
  ncclResult_t result =
      child && excluded && excluded_count > 0 ? rh_check_comm(state, comm) : ncclInvalidArgument;
  if (result == ncclSuccess)
    result = shrink(state, (rh_grouped_call){__func__, .parent = comm, .handle = child},
                    rh_borrow(state, excluded, (size_t)excluded_count * sizeof *excluded),
                    (size_t)excluded_count, config);
  if (result == ncclSuccess && (flags & NCCL_SHRINK_ABORT))
    rh_interrupt_comm(state, comm, __func__);
  return leave_parent(state, comm, result);
}

// The end of a communicator's life, and NCCL's other calls that move no data.
#include "lookalike/nccl/communicator.h"

#include <stdio.h>
#include <string.h>

#include "lookalike/journal.h"
#include "nccl/types.h"

enum {
  NCCL_VERSION = 22809,
  FIRST_USER_OP = 1 << 20
};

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

static bool is_busy(ncclComm_t comm) {
  return comm->ready && ((const rh_virtual_communicator *)comm->ready)->queue->first;
}

// NCCL keeps a captured call's resources until its graph is gone. Finalizing waits for that, and so
// does the last of a process's ranks to be destroyed or aborted, on behalf of them all.
static bool awaits_graphs(ncclComm_t comm) {
  if (comm->is_destroyed)
    return comm->siblings && !comm->siblings->undestroyed && comm->siblings->captured_calls;
  return comm->is_finalized && comm->captured_calls;
}

static bool is_idle(const rh_waiter *waiter) {
  return !is_busy(waiter->object) && !awaits_graphs(waiter->object);
}

static void journal_drain(rh_lookalike *state, const rh_waiter *waiter) {
  if (awaits_graphs(waiter->object))
    rh_journal_write(state,
                     "note\t%s waits for the graphs that captured calls of the communicator; "
                     "destroy them, and their executables, first",
                     waiter->call);
}

// An abort with nothing to end is left out of the journal: a scenario's host would come to it
// early, and end calls that had finished here.
void rh_stop_comm(rh_lookalike *state, ncclComm_t comm) {
  if (!comm->ready || comm->is_stopped)
    return;
  if (is_busy(comm))
    rh_journal_write(state, "thunk\t%d\tabort: {clique: c%u}", comm->gpu->ordinal, comm->clique);
  comm->is_stopped = true;
  RH_INSIST(state, rh_communicator_abort(comm->ready));
}

static ncclResult_t refuse_ended(rh_lookalike *state) {
  return rh_nccl_leave(state, rh_warn(state, ncclInvalidArgument,
                                      "the communicator has been finalized, revoked or destroyed"));
}

// Leaves the call, once the communicator's work is done.
static ncclResult_t drain(rh_lookalike *state, ncclComm_t comm, const char *call) {
  rh_block_thread(state, (rh_waiter){call, comm->gpu, comm, is_idle, .journal = journal_drain});
  return rh_nccl_leave(state, ncclSuccess);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  if (!comm)
    return ncclSuccess;
  rh_lookalike *state = rh_lookalike_enter();
  if (comm->is_destroyed || comm->is_finalized || comm->is_stopped)
    return refuse_ended(state);
  comm->is_finalized = true;
  return comm->is_nonblocking && is_busy(comm) ? rh_nccl_leave(state, ncclInProgress)
                                               : drain(state, comm, __func__);
}

ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags) {
  if (!comm || flags)
    return comm ? ncclInvalidArgument : ncclSuccess;
  rh_lookalike *state = rh_lookalike_enter();
  if (comm->is_destroyed || comm->is_finalized || comm->is_stopped)
    return refuse_ended(state);
  rh_stop_comm(state, comm);
  return drain(state, comm, __func__);
}

// Its memory stays, so that a later use is an error code and no crash.
static ncclResult_t destroy(ncclComm_t comm, const char *call, bool aborts) {
  rh_lookalike *state = rh_lookalike_enter();
  if (comm->is_destroyed)
    return refuse_ended(state);
  if (aborts)
    rh_stop_comm(state, comm);
  comm->is_destroyed = true;
  if (comm->siblings)
    comm->siblings->undestroyed--;
  return drain(state, comm, call);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return comm ? destroy(comm, __func__, false) : ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return comm ? destroy(comm, __func__, true) : ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error) {
  rh_lookalike *state = rh_lookalike_enter();
  if (!comm || comm->is_destroyed || !error)
    return rh_nccl_leave(state, ncclInvalidArgument);
  const bool is_under_way =
      !comm->ready || comm->unfinished_splits || (comm->is_finalized && is_busy(comm));
  *error = comm->error == ncclSuccess && is_under_way ? ncclInProgress : comm->error;
  if (*error == ncclInProgress)
    rh_note_poll(state, (rh_waiter){__func__, comm->gpu, comm, .journal = rh_journal_assembly});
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

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *address, size_t bytes,
                                    ncclWindow_t *window, int flags) {
  (void)bytes;
  (void)flags;
  if (window)
    *window = address;
  return check_query(comm, window);
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window) {
  return ncclCommDeregister(comm, window);
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  rh_lookalike *state = rh_lookalike_enter();
  const ncclResult_t result = op && scalar && (unsigned)type < ncclNumTypes
                                  ? rh_check_comm(state, comm)
                                  : ncclInvalidArgument;
  if (result != ncclSuccess)
    return rh_nccl_leave(state, result);
  // Far from the built-in ones, so that one just out of their range is unknown.
  *op = (ncclRedOp_t)(FIRST_USER_OP + state->op_count++);
  rh_scaling scaling = {*op, type, .on_device = residence == ncclScalarDevice ? scalar : NULL};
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

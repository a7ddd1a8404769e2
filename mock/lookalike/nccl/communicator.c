// NCCL's calls that move no data, and neither make nor end a communicator.
#include "mock/lookalike/nccl/communicator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "real/nccl/types.h"

enum {
  NCCL_VERSION = 22809,
  FIRST_USER_OP = 1 << 20
};

int rh_copy_warning(char *text, size_t size) {
  const rh_client_process *process = rh_this_process();
  rh_process_write(rh_lookalike_state(), process, text, process->last_warning.text,
                   RH_MIN_OF(size, sizeof process->last_warning.text));
  return cudaSuccess;
}

ncclResult_t ncclGetVersion(int *version) {
  if (version)
    *version = NCCL_VERSION;
  return version ? ncclSuccess : ncclInvalidArgument;
}

// An id from another server must not pass for one of this one's.
static rh_short_string id_prefix(void) {
  return rh_format("rehearse look-alike %d ", getpid());
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  rh_lookalike *state = rh_lookalike_state();
  ncclUniqueId made = {""};
  snprintf(made.internal, sizeof made.internal, "%.64s%u", id_prefix().text, state->id_count++);
  if (id)
    *id = made;
  return rh_nccl_leave(state, id ? ncclSuccess : ncclInvalidArgument);
}

bool rh_is_known_id(const rh_lookalike *state, const ncclUniqueId *id) {
  const rh_short_string prefix = id_prefix();
  const size_t start = strlen(prefix.text);
  return !id->internal[sizeof id->internal - 1] && rh_starts_with(id->internal, prefix.text) &&
         strtoul(id->internal + start, NULL, 10) < state->id_count;
}

ncclResult_t ncclMemAlloc(void **address, size_t bytes) {
  return cudaMalloc(address, bytes) == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclMemFree(void *address) {
  return cudaFree(address) == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t rh_check_comm(rh_lookalike *state, ncclComm_t comm) {
  if (comm && !comm->is_destroyed && comm->unpolled_group)
    return rh_warn_of_misuse(
        state, ncclInvalidArgument,
        "a nonblocking communicator is used before ncclCommGetAsyncError gave ncclSuccess for its "
        "previous call");
  if (!comm || comm->is_destroyed || !comm->ready)
    return rh_warn(ncclInvalidArgument, "the communicator is NULL, destroyed, or not yet made");
  return comm->error;
}

static ncclResult_t check_query(ncclComm_t comm, const void *answer) {
  rh_lookalike *state = rh_lookalike_state();
  return answer ? rh_check_comm(state, comm) : ncclInvalidArgument;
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
  return answer(comm, device, comm ? comm->gpu->index : 0);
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
  (void)flags;
  rh_lookalike *state = rh_lookalike_state();
  const ncclResult_t result = window ? rh_check_comm(state, comm) : ncclInvalidArgument;
  if (window && result == ncclSuccess && address && bytes) {
    *window = address;
    rh_group_add(state, &(rh_grouped_call){__func__, RH_GROUPED_WINDOW, .comm = comm});
  }
  return rh_leave_grouped(state, comm, result);
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t window) {
  return ncclCommDeregister(comm, window);
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t type,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  rh_lookalike *state = rh_lookalike_state();
  const ncclResult_t result = op && scalar && (unsigned)type < ncclNumTypes
                                  ? rh_check_comm(state, comm)
                                  : ncclInvalidArgument;
  if (result != ncclSuccess)
    return rh_nccl_leave(state, result);
  // User ops are far from the built-in ones, so that one just out of their range is unknown.
  *op = (ncclRedOp_t)(FIRST_USER_OP + state->op_count++);
  rh_premul_op premul_op = {
      *op, type,
      .on_device =
          residence == ncclScalarDevice && rh_is_shared(rh_this_process(), scalar) ? scalar : NULL};
  if (!premul_op.on_device)
    rh_process_read(state, rh_this_process(), &premul_op.value, scalar,
                    rh_type_size(rh_types_of_nccl[type]));
  RH_CHECK_OR_EXIT(state, RH_PUSH(&state->arena, comm->premul_ops, premul_op));
  return rh_nccl_leave(state, ncclSuccess);
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
  rh_lookalike *state = rh_lookalike_state();
  for (size_t i = 0; comm && i < comm->premul_ops.count; i++) {
    if (comm->premul_ops.items[i].op == op) {
      comm->premul_ops.items[i] = comm->premul_ops.items[--comm->premul_ops.count];
      return rh_nccl_leave(state, ncclSuccess);
    }
  }
  return rh_nccl_leave(
      state, rh_warn(ncclInvalidArgument, "the op is built in, or unknown to this communicator"));
}

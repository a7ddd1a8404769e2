// NCCL's calls that move data: checks their arguments, and defers them to the end of their group.
#include <string.h>

#include "mock/lookalike/nccl/communicator.h"
#include "real/nccl/types.h"
#include "runtime/job/overlap.h"
#include "runtime/thunks/classes.h"

typedef struct request {
  const char *call;
  rh_thunk_kind kind;
  const void *in;
  void *out;
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t op;
  int peer; // or root
  ncclComm_t comm;
  cudaStream_t stream;
} request;

static ncclResult_t check(rh_lookalike *state, const request *r, rh_grouped_call *call) {
  const ncclResult_t result = rh_check_comm(state, r->comm);
  if (result != ncclSuccess)
    return result;
  if (r->comm->is_stopped)
    return rh_warn(ncclInvalidUsage, "the communicator has been revoked");
  if (r->comm->is_finalized)
    return rh_warn(ncclInvalidUsage, "the communicator has been finalized");
  if ((unsigned)r->type >= ncclNumTypes || r->peer < 0 || r->peer >= r->comm->count ||
      r->count > SIZE_MAX / 8 / (size_t)r->comm->count)
    return rh_warn(ncclInvalidArgument, "the type, count, root or peer is out of range");
  for (size_t i = 0; i < r->comm->premul_ops.count; i++) {
    if (r->comm->premul_ops.items[i].op == r->op && r->comm->premul_ops.items[i].type == r->type) {
      call->premul_op = r->comm->premul_ops.items[i];
      call->is_scaled = true;
    }
  }
  if ((unsigned)r->op >= ncclNumOps && !call->is_scaled)
    return rh_warn(ncclInvalidArgument,
                   "the op is unknown to this communicator, or was made for another type");
  call->stream = rh_stream_of(state, r->comm->gpu, r->stream);
  if (!call->stream || call->stream->gpu != r->comm->gpu)
    return rh_warn(ncclUnhandledCudaError,
                   "the stream is destroyed, or is of another device than the communicator");
  return ncclSuccess;
}

static rh_region region_of(rh_lookalike *state, const request *r, const void *address, bool is_used,
                           bool has_all_blocks) {
  rh_region region = {.count = !is_used         ? 0
                               : has_all_blocks ? r->count * (size_t)r->comm->count
                                                : r->count};
  if (region.count && !address)
    rh_lookalike_end(state, RH_OUTCOME_ERROR, "%s on device %d is given a NULL buffer", r->call,
                     r->comm->gpu->ordinal);
  if (region.count && r->comm->count > 1 && !rh_allocation_find(rh_this_process(), address))
    rh_lookalike_misuse(state,
                        "%s on device %d is given a buffer that a GPU cannot reach: "
                        "pageable host memory, or memory that was freed",
                        r->call, r->comm->gpu->ordinal);
  if (region.count) {
    const size_t bytes = region.count * rh_type_size(rh_types_of_nccl[r->type]);
    if (!rh_allocation_fits(rh_this_process(), address, bytes))
      rh_lookalike_end(state, RH_OUTCOME_ERROR,
                       "%s uses %zu bytes, which run past the end of an allocation of %zu", r->call,
                       bytes, rh_allocation_find(rh_this_process(), address)->bytes);
    memcpy(&region.address, &address, sizeof address); // a region does not tell inputs by const
  }
  return region;
}

static bool overlaps_wrongly(rh_lookalike *state, const request *r, uint64_t in_count,
                             uint64_t out_count) {
  const size_t size = rh_type_size(rh_types_of_nccl[r->type]);
  const bool has_place = rh_can_be_in_place(r->kind, (uint32_t)r->comm->count);
  if (!rh_overlap_is_undefined(has_place, (rh_range){(uintptr_t)r->in, in_count * size},
                               (rh_range){(uintptr_t)r->out, out_count * size},
                               (rh_rank){r->comm->rank}))
    return false;
  if (state->options.finds_races || !rh_recorder_is_on(state))
    rh_lookalike_misuse(state,
                        "the buffers of %s on device %d overlap, %s, so its output is undefined; "
                        "if nothing uses it, give --no-races",
                        r->call, r->comm->gpu->ordinal,
                        has_place ? "but not as NCCL needs for a call in place"
                                  : "but it does not work in place");
  return true;
}

static ncclResult_t defer(rh_lookalike *state, const request *r) {
  rh_grouped_call call = {r->call, .comm = r->comm};
  const ncclResult_t result = check(state, r, &call);
  // A collective of no elements is dropped, and is no barrier. A message of none must be received.
  if (result != ncclSuccess || (r->count == 0 && !rh_is_message(r->kind)))
    return result;
  const rh_thunk_kind kind = r->kind;
  const bool is_root = r->peer == r->comm->rank;
  call.operation = (rh_operation){
      .kind = kind,
      .site = state->sites[kind],
      .type = rh_types_of_nccl[r->type],
      .op = call.is_scaled ? RH_SUM : rh_reductions_of_nccl[r->op],
      .peer = {r->peer},
      .count = r->count,
      .in = region_of(state, r, r->in,
                      kind != RH_THUNK_RECV && (kind != RH_THUNK_BROADCAST || is_root),
                      kind == RH_THUNK_REDUCE_SCATTER || kind == RH_THUNK_ALL_TO_ALL),
      .out =
          region_of(state, r, r->out, kind != RH_THUNK_SEND && (kind != RH_THUNK_REDUCE || is_root),
                    kind == RH_THUNK_ALL_GATHER || kind == RH_THUNK_ALL_TO_ALL),
  };
  call.operation.out.use.buffer = RH_UNWATCHED_OUTPUT;
  call.reads_private = call.operation.in.count && !rh_is_shared(rh_this_process(), r->in);
  call.writes_private = call.operation.out.count && !rh_is_shared(rh_this_process(), r->out);
  call.is_undefined = overlaps_wrongly(state, r, call.operation.in.count, call.operation.out.count);
  rh_group_add(state, &call);
  return ncclSuccess;
}

static ncclResult_t issue(request r) {
  rh_lookalike *state = rh_lookalike_state();
  return rh_leave_grouped(state, r.comm, defer(state, &r));
}

// As in NCCL, a gather and a scatter are messages between the root and every rank, itself included.
static ncclResult_t issue_rooted_messages(request r) {
  rh_lookalike *state = rh_lookalike_state();
  ncclResult_t result = r.count ? defer(state, &r) : check(state, &r, &(rh_grouped_call){0});
  if (result == ncclSuccess && r.peer == r.comm->rank) {
    const uint64_t whole = r.count * (size_t)r.comm->count;
    const bool gathers = r.kind == RH_THUNK_SEND;
    overlaps_wrongly(state, &r, gathers ? r.count : whole, gathers ? whole : r.count);
  }
  request at_root = r;
  at_root.kind = r.kind == RH_THUNK_SEND ? RH_THUNK_RECV : RH_THUNK_SEND;
  for (at_root.peer = 0;
       result == ncclSuccess && r.count && r.peer == r.comm->rank && at_root.peer < r.comm->count;
       at_root.peer++) {
    const size_t offset = (size_t)at_root.peer * r.count * rh_type_size(rh_types_of_nccl[r.type]);
    at_root.in = r.in && at_root.kind == RH_THUNK_SEND ? (const char *)r.in + offset : NULL;
    at_root.out = r.out && at_root.kind == RH_THUNK_RECV ? (char *)r.out + offset : NULL;
    result = defer(state, &at_root);
  }
  return rh_leave_grouped(state, r.comm, result);
}

ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return issue((request){__func__, RH_THUNK_ALL_REDUCE, in, out, count, type, op, 0, comm, stream});
}

ncclResult_t ncclReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return issue((request){__func__, RH_THUNK_REDUCE, in, out, count, type, op, root, comm, stream});
}

ncclResult_t ncclReduceScatter(const void *in, void *out, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return issue(
      (request){__func__, RH_THUNK_REDUCE_SCATTER, in, out, count, type, op, 0, comm, stream});
}

ncclResult_t ncclBroadcast(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return issue(
      (request){__func__, RH_THUNK_BROADCAST, in, out, count, type, ncclSum, root, comm, stream});
}

ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream) {
  return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

ncclResult_t ncclAllGather(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return issue(
      (request){__func__, RH_THUNK_ALL_GATHER, in, out, count, type, ncclSum, 0, comm, stream});
}

ncclResult_t ncclAlltoAll(const void *in, void *out, size_t count, ncclDataType_t type,
                          ncclComm_t comm, cudaStream_t stream) {
  return issue(
      (request){__func__, RH_THUNK_ALL_TO_ALL, in, out, count, type, ncclSum, 0, comm, stream});
}

ncclResult_t ncclGather(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                        ncclComm_t comm, cudaStream_t stream) {
  return issue_rooted_messages(
      (request){__func__, RH_THUNK_SEND, in, out, count, type, ncclSum, root, comm, stream});
}

ncclResult_t ncclScatter(const void *in, void *out, size_t count, ncclDataType_t type, int root,
                         ncclComm_t comm, cudaStream_t stream) {
  return issue_rooted_messages(
      (request){__func__, RH_THUNK_RECV, in, out, count, type, ncclSum, root, comm, stream});
}

ncclResult_t ncclSend(const void *in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return issue(
      (request){__func__, RH_THUNK_SEND, in, NULL, count, type, ncclSum, peer, comm, stream});
}

ncclResult_t ncclRecv(void *out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return issue(
      (request){__func__, RH_THUNK_RECV, NULL, out, count, type, ncclSum, peer, comm, stream});
}

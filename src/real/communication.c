// Turns communicating operations into the driver's transfers, with what must come before and after.
#include <inttypes.h>
#include <stdlib.h>

#include "host/reduce.h"
#include "real/launch.h"

static uint32_t ranks_of(const rh_launch *launch) {
  return launch->communicator->base.key.devices->count;
}

static uint64_t in_bytes(const rh_launch *launch) {
  return launch->operation.in.count * rh_type_size(launch->operation.type);
}

static rh_transfer bytes_transfer(const rh_launch *launch, rh_thunk_kind kind, int32_t peer,
                                  const void *in, void *out, uint64_t bytes) {
  return (rh_transfer){kind,
                       RH_U8,
                       RH_SUM,
                       peer,
                       bytes,
                       in,
                       out,
                       &launch->communicator->base,
                       launch->communicator->handle,
                       launch->stream->handle};
}

static rh_status add(const rh_launch *launch, rh_transfer transfer) {
  rh_real_host *host = (rh_real_host *)launch->stream->base.host;
  return RH_PUSH(&host->arena, host->transfers, transfer);
}

// What the driver cannot reduce is gathered whole, and folded by a host function afterwards.
static rh_status plan_reduction(rh_real_backend *real, rh_launch *launch, const void *in) {
  const rh_operation *operation = &launch->operation;
  if (RH_DRIVER(real, can_reduce, operation->type, operation->op)) {
    rh_transfer transfer = bytes_transfer(launch, operation->kind, operation->peer.value, in,
                                          operation->out.address, operation->count);
    transfer.type = operation->type;
    transfer.op = operation->op;
    return add(launch, transfer);
  }
  RH_TRY(rh_launch_scratch(real, launch, false, ranks_of(launch) * in_bytes(launch),
                           &launch->gathered));
  return add(launch, bytes_transfer(launch, RH_THUNK_ALL_GATHER, 0, in, launch->gathered,
                                    in_bytes(launch)));
}

static void fold_staged(void *argument) {
  rh_launch *launch = argument;
  const rh_operation *operation = &launch->operation;
  const void **inputs = calloc(ranks_of(launch), sizeof *inputs);
  launch->failure = rh_allocated(inputs);
  if (!inputs)
    return;
  for (uint32_t rank = 0; rank < ranks_of(launch); rank++)
    inputs[rank] = launch->staged + rank * in_bytes(launch);
  void *output = launch->staged;
  const uint64_t block = operation->kind == RH_THUNK_REDUCE_SCATTER
                             ? (uint64_t)launch->communicator->base.rank.value
                             : 0;
  rh_reduce(NULL, &(rh_reduce_task){operation->type, operation->op, operation->count, inputs,
                                    ranks_of(launch), block * operation->count, &output, 1});
  free(inputs);
}

static rh_status finish_reduction(rh_real_backend *real, rh_launch *launch) {
  const rh_operation *operation = &launch->operation;
  const uint64_t bytes = ranks_of(launch) * in_bytes(launch);
  void *stream = launch->stream->handle;
  RH_TRY(rh_launch_scratch(real, launch, true, bytes, &launch->staged));
  RH_TRY(RH_DRIVER(real, copy, stream, launch->staged, launch->gathered, bytes));
  RH_TRY(RH_DRIVER(real, call, stream, fold_staged, launch));
  return RH_DRIVER(real, copy, stream, operation->out.address, launch->staged,
                   operation->out.count * rh_type_size(operation->type));
}

static rh_status plan_permute(rh_real_backend *real, const rh_launch *launch, const void *in) {
  const rh_operation *operation = &launch->operation;
  if (operation->peer.value >= 0)
    RH_TRY(add(launch, bytes_transfer(launch, RH_THUNK_SEND, operation->peer.value, in, NULL,
                                      in_bytes(launch))));
  if (launch->source.value < 0)
    return RH_DRIVER(real, set, launch->stream->handle, operation->out.address, 0,
                     in_bytes(launch));
  return add(launch, bytes_transfer(launch, RH_THUNK_RECV, launch->source.value, NULL,
                                    operation->out.address, in_bytes(launch)));
}

// Brings the four tables to the host, with each output offset moved to the rank whose output it is
// in. As in XLA, this makes the host wait for the stream and for the other ranks.
static rh_status fetch_tables(rh_real_backend *real, const rh_launch *launch,
                              int64_t *tables[RH_RAGGED_REGION_COUNT]) {
  const uint64_t bytes = launch->tables[0].count * sizeof(int64_t);
  void *stream = launch->stream->handle;
  char *offsets;
  RH_TRY(rh_launch_scratch(real, launch, false, bytes, &offsets));
  const rh_transfer exchange = bytes_transfer(launch, RH_THUNK_ALL_TO_ALL, 0,
                                              launch->tables[RH_RAGGED_OUTPUT_OFFSETS].address,
                                              offsets, bytes / ranks_of(launch));
  RH_TRY(RH_DRIVER(real, transfer, &exchange, 1));
  for (size_t i = 0; i < RH_RAGGED_REGION_COUNT; i++) {
    char *table;
    RH_TRY(rh_launch_scratch(real, launch, true, bytes, &table));
    RH_TRY(RH_DRIVER(real, copy, stream, table,
                     i == RH_RAGGED_OUTPUT_OFFSETS ? offsets : launch->tables[i].address, bytes));
    tables[i] = (int64_t *)(void *)table;
  }
  return RH_DRIVER(real, synchronize, stream);
}

static rh_status add_piece(rh_launch *launch, rh_thunk_kind kind, int32_t peer, char *memory,
                           uint64_t room, int64_t offset, int64_t count) {
  const uint64_t size = rh_type_size(launch->operation.type);
  if (count == 0)
    return RH_OK;
  if (count < 0 || offset < 0 || (uint64_t)offset + (uint64_t)count > room)
    return RH_FAIL(RH_OUT_OF_RANGE,
                   "%" PRId64 " elements at offset %" PRId64 " are out of range: '%s' has %" PRIu64,
                   count, offset, kind == RH_THUNK_SEND ? "in" : "out", room);
  char *first = memory + (uint64_t)offset * size;
  launch->op.bytes += kind == RH_THUNK_SEND ? (uint64_t)count * size : 0;
  return add(launch, bytes_transfer(launch, kind, peer, first, first, (uint64_t)count * size));
}

static rh_status plan_ragged(rh_real_backend *real, rh_launch *launch, char *in) {
  const rh_operation *operation = &launch->operation;
  int64_t *tables[RH_RAGGED_REGION_COUNT];
  RH_TRY(fetch_tables(real, launch, tables));
  launch->op.bytes = 0;
  for (uint64_t entry = 0; entry < launch->tables[0].count; entry++) {
    const int32_t peer = (int32_t)(entry / operation->count);
    RH_TRY(add_piece(launch, RH_THUNK_SEND, peer, in, operation->in.count,
                     tables[RH_RAGGED_INPUT_OFFSETS][entry], tables[RH_RAGGED_SEND_SIZES][entry]));
    RH_TRY(add_piece(launch, RH_THUNK_RECV, peer, operation->out.address, operation->out.count,
                     tables[RH_RAGGED_OUTPUT_OFFSETS][entry], tables[RH_RAGGED_RECV_SIZES][entry]));
  }
  return RH_OK;
}

static rh_status plan(rh_real_backend *real, rh_launch *launch) {
  const rh_operation *operation = &launch->operation;
  char *in = operation->in.address;
  if (rh_operation_overlaps(operation, launch->communicator->base.rank)) {
    RH_TRY(rh_launch_scratch(real, launch, false, in_bytes(launch), &in));
    RH_TRY(
        RH_DRIVER(real, copy, launch->stream->handle, in, operation->in.address, in_bytes(launch)));
  }
  switch (operation->kind) {
  case RH_THUNK_ALL_REDUCE:
  case RH_THUNK_REDUCE:
  case RH_THUNK_REDUCE_SCATTER:
    return plan_reduction(real, launch, in);
  case RH_THUNK_PERMUTE:
    return plan_permute(real, launch, in);
  case RH_THUNK_RAGGED_ALL_TO_ALL:
    return plan_ragged(real, launch, in);
  default:
    return add(launch, bytes_transfer(launch, operation->kind, operation->peer.value, in,
                                      operation->out.address,
                                      operation->count * rh_type_size(operation->type)));
  }
}

rh_status rh_enqueue_communication(rh_real_backend *real, rh_launch *const *launches, size_t count,
                                   void *argument) {
  (void)argument;
  rh_real_host *host = (rh_real_host *)launches[0]->stream->base.host;
  host->transfers.count = 0;
  // A clique can be aborted while a group that uses it is open.
  for (size_t i = 0; i < count; i++)
    if (launches[i]->communicator->handle)
      RH_TRY(plan(real, launches[i]));
  if (host->transfers.count)
    RH_TRY(RH_DRIVER(real, transfer, host->transfers.items, host->transfers.count));
  for (size_t i = 0; i < count; i++)
    if (launches[i]->gathered && launches[i]->operation.out.count)
      RH_TRY(finish_reduction(real, launches[i]));
  return RH_OK;
}

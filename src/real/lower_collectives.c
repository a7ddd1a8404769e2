// Lowers collectives, sends and receives to the driver's transfers, with the copies and kernels
// around them.
#include <inttypes.h>

#include "real/commands.h"
#include "real/memory.h"
#include "runtime/thunks/classes.h"

static uint32_t ranks_of(const rh_stream_command *command) {
  return command->communicator->base.key.devices->count;
}

static uint64_t in_bytes(const rh_stream_command *command) {
  return command->operation->in.count * rh_type_size(command->operation->type);
}

static rh_transfer bytes_transfer(const rh_stream_command *command, rh_thunk_kind kind,
                                  int32_t peer, const void *in, void *out, uint64_t bytes) {
  return (rh_transfer){kind,
                       RH_U8,
                       RH_SUM,
                       peer,
                       bytes,
                       in,
                       out,
                       &command->communicator->base,
                       command->communicator->handle,
                       command->handle};
}

static rh_status add(const rh_stream_command *command, rh_transfer transfer) {
  rh_real_host *host = (rh_real_host *)command->stream->base.host;
  return RH_PUSH(&host->arena, host->transfers, transfer);
}

static bool needs_kernel(const rh_real_backend *real, const rh_operation *operation) {
  return rh_is_reducing_collective(operation->kind) &&
         !real->can_reduce[operation->type][operation->op];
}

// NCCL drops an empty collective, so it matches no other rank's call.
static bool is_dropped(const rh_operation *operation) {
  return operation->count == 0 && !rh_is_message(operation->kind) && !rh_is_routed(operation->kind);
}

// Fills in the transfer of an operation that is one call of the driver's.
static inline void set_transfer(const rh_stream_command *command, const void *in,
                                rh_transfer *transfer) {
  const rh_operation *operation = command->operation;
  *transfer = bytes_transfer(command, operation->kind, operation->peer.value, in,
                             operation->out.address, operation->count);
  if (rh_is_reducing_collective(operation->kind)) {
    transfer->type = operation->type;
    transfer->op = operation->op;
  } else {
    transfer->count *= rh_type_size(operation->type);
  }
}

bool rh_is_one_transfer(const rh_real_backend *real, const rh_stream_command *command,
                        rh_transfer *transfer) {
  const rh_operation *operation = command->operation;
  const bool is_one_buffer = operation->in.use.buffer == operation->out.use.buffer;
  set_transfer(command, operation->in.address, transfer);
  return !rh_is_routed(operation->kind) && !is_dropped(operation) &&
         !needs_kernel(real, operation) &&
         !(is_one_buffer && rh_operation_overlaps(operation, command->communicator->base.rank));
}

// What the driver cannot reduce is gathered whole, and reduced by a kernel afterwards.
static rh_status plan_all_gather(rh_stream_command *command, const void *in) {
  RH_TRY(rh_scratch_take(&command->stream->scratch, ranks_of(command) * in_bytes(command),
                         &command->gathered));
  return add(command, bytes_transfer(command, RH_THUNK_ALL_GATHER, 0, in, command->gathered,
                                     in_bytes(command)));
}

static rh_status finish_reduction(rh_real_backend *real, const rh_stream_command *command) {
  const rh_operation *operation = command->operation;
  const uint64_t block = operation->kind == RH_THUNK_REDUCE_SCATTER
                             ? (uint64_t)command->communicator->base.rank.value
                             : 0;
  const char *first = command->gathered + block * operation->count * rh_type_size(operation->type);
  return rh_enqueue_reduce(real, command, first, in_bytes(command), ranks_of(command));
}

static rh_status plan_permute(rh_real_backend *real, const rh_stream_command *command,
                              const void *in) {
  const rh_operation *operation = command->operation;
  if (operation->peer.value >= 0)
    RH_TRY(add(command, bytes_transfer(command, RH_THUNK_SEND, operation->peer.value, in, NULL,
                                       in_bytes(command))));
  if (command->source.value < 0)
    return RH_DRIVER(real, set, command->handle, operation->out.address, 0, in_bytes(command));
  return add(command, bytes_transfer(command, RH_THUNK_RECV, command->source.value, NULL,
                                     operation->out.address, in_bytes(command)));
}

// Copies the four tables to pinned memory, with each output offset moved to the rank whose output
// it is in. As in XLA, this makes the host wait for the stream and for the other ranks.
static rh_status fetch_tables(rh_real_backend *real, const rh_stream_command *command,
                              int64_t *tables[RH_RAGGED_REGION_COUNT]) {
  const uint64_t bytes = command->operation->others[0].count * sizeof(int64_t);
  void *stream = command->handle;
  char *offsets;
  RH_TRY(rh_scratch_take(&command->stream->scratch, bytes, &offsets));
  const rh_transfer exchange = bytes_transfer(
      command, RH_THUNK_ALL_TO_ALL, 0, command->operation->others[RH_RAGGED_OUTPUT_OFFSETS].address,
      offsets, bytes / ranks_of(command));
  RH_TRY(RH_DRIVER(real, transfer, &exchange, 1));
  for (size_t i = 0; i < RH_RAGGED_REGION_COUNT; i++) {
    char *table;
    RH_TRY(rh_scratch_take(&command->stream->pinned_scratch, bytes, &table));
    RH_TRY(RH_DRIVER(
        real, copy, stream, table,
        i == RH_RAGGED_OUTPUT_OFFSETS ? offsets : command->operation->others[i].address, bytes));
    tables[i] = (int64_t *)(void *)table;
  }
  return RH_DRIVER(real, synchronize, stream);
}

static rh_status add_ragged_entry(rh_stream_command *command, rh_thunk_kind kind, int32_t peer,
                                  char *memory, uint64_t room, int64_t offset, int64_t count) {
  const uint64_t size = rh_type_size(command->operation->type);
  if (count == 0)
    return RH_OK;
  if (count < 0 || offset < 0 || (uint64_t)offset + (uint64_t)count > room)
    return RH_FAIL(RH_OUT_OF_RANGE,
                   "%" PRId64 " elements at offset %" PRId64 " are out of range: '%s' has %" PRIu64,
                   count, offset, kind == RH_THUNK_SEND ? "in" : "out", room);
  char *first = memory + (uint64_t)offset * size;
  if (command->timed && kind == RH_THUNK_SEND)
    command->timed->op.bytes += (uint64_t)count * size;
  return add(command, bytes_transfer(command, kind, peer, first, first, (uint64_t)count * size));
}

static rh_status plan_ragged(rh_real_backend *real, rh_stream_command *command, char *in) {
  const rh_operation *operation = command->operation;
  int64_t *tables[RH_RAGGED_REGION_COUNT];
  RH_TRY(fetch_tables(real, command, tables));
  if (command->timed)
    command->timed->op.bytes = 0;
  for (uint64_t entry = 0; entry < command->operation->others[0].count; entry++) {
    const int32_t peer = (int32_t)(entry / operation->count);
    RH_TRY(add_ragged_entry(command, RH_THUNK_SEND, peer, in, operation->in.count,
                            tables[RH_RAGGED_INPUT_OFFSETS][entry],
                            tables[RH_RAGGED_SEND_SIZES][entry]));
    RH_TRY(add_ragged_entry(command, RH_THUNK_RECV, peer, operation->out.address,
                            operation->out.count, tables[RH_RAGGED_OUTPUT_OFFSETS][entry],
                            tables[RH_RAGGED_RECV_SIZES][entry]));
  }
  return RH_OK;
}

static rh_status plan(rh_real_backend *real, rh_stream_command *command) {
  const rh_operation *operation = command->operation;
  char *in = operation->in.address;
  if (is_dropped(operation))
    return RH_OK;
  if (rh_operation_overlaps(operation, command->communicator->base.rank)) {
    RH_TRY(rh_scratch_take(&command->stream->scratch, in_bytes(command), &in));
    RH_TRY(RH_DRIVER(real, copy, command->handle, in, operation->in.address, in_bytes(command)));
  }
  if (needs_kernel(real, operation))
    return plan_all_gather(command, in);
  if (operation->kind == RH_THUNK_PERMUTE)
    return plan_permute(real, command, in);
  if (operation->kind == RH_THUNK_RAGGED_ALL_TO_ALL)
    return plan_ragged(real, command, in);
  rh_transfer transfer;
  set_transfer(command, in, &transfer);
  return add(command, transfer);
}

rh_status rh_enqueue_communication(rh_real_backend *real, rh_stream_command *commands, size_t count,
                                   void *argument) {
  (void)argument;
  rh_real_host *host = (rh_real_host *)commands->stream->base.host;
  host->transfers.count = 0;
  // A clique can be aborted while a group that uses it is open.
  for (size_t i = 0; i < count; i++)
    if (commands[i].communicator->handle)
      RH_TRY(plan(real, &commands[i]));
  if (host->transfers.count)
    RH_TRY(RH_DRIVER(real, transfer, host->transfers.items, host->transfers.count));
  for (size_t i = 0; i < count; i++)
    if (commands[i].gathered && commands[i].operation->out.count)
      RH_TRY(finish_reduction(real, &commands[i]));
  return RH_OK;
}

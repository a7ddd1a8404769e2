// Puts a group's communication on the virtual GPUs, and in the recording.
#include <stdlib.h>
#include <string.h>

#include "cpu/copy.h"
#include "cpu/reduce.h"
#include "mock/checkers/race_detector.h"
#include "mock/lookalike/nccl/communicator.h"
#include "runtime/context/context.h"
#include "runtime/thunks/classes.h"

static bool is_on(const rh_grouped_call *call, const rh_gpu *gpu) {
  return rh_is_communication(call) && call->comm->gpu == gpu;
}

// A rank's messages to itself must pair up within their group.
static bool pairs_with_itself(const rh_grouped_call *calls, size_t count, ncclComm_t comm) {
  int64_t unreceived = 0;
  for (size_t i = 0; i < count; i++)
    if (calls[i].comm == comm && calls[i].operation.peer.value == comm->rank)
      unreceived +=
          (calls[i].operation.kind == RH_THUNK_SEND) - (calls[i].operation.kind == RH_THUNK_RECV);
  return unreceived == 0;
}

static void scale(rh_stream_callback *callback) {
  rh_cpu *cpu = callback->state->context->cpu;
  const void *inputs[] = {callback->from, callback->to};
  rh_repeat_element(cpu, callback->to, callback->factor, rh_type_size(callback->type),
                    callback->size);
  rh_reduce(cpu, &(rh_reduce_task){callback->type, RH_PROD, callback->size, inputs, 2, 0,
                                   &callback->to, 1});
}

static void do_nothing(rh_stream_callback *callback) {
  (void)callback;
}

// The engine cannot reach a process's own memory, so the call gets copies in its place.
static void stage(rh_lookalike *state, rh_grouped_call *call) {
  rh_operation *operation = &call->operation;
  const size_t size = rh_type_size(operation->type);
  if (call->reads_private) {
    RH_CHECK_OR_EXIT(state, rh_allocated(call->staged_input = malloc(operation->in.count * size)));
    rh_stream_callback_enqueue(
        state, call->stream,
        (rh_stream_callback){rh_copy_bytes, .to = call->staged_input, .from = operation->in.address,
                             .size = operation->in.count * size, .reads_private = true});
    operation->in.address = call->staged_input;
  }
  if (call->writes_private) {
    call->private_output = operation->out.address;
    RH_CHECK_OR_EXIT(state,
                     rh_allocated(operation->out.address = calloc(operation->out.count, size)));
  }
}

static void unstage(rh_lookalike *state, const rh_grouped_call *call) {
  const rh_region *out = &call->operation.out;
  if (call->reads_private)
    rh_stream_callback_enqueue(state, call->stream,
                               (rh_stream_callback){do_nothing, .owned = call->staged_input});
  if (call->writes_private)
    rh_stream_callback_enqueue(
        state, call->stream,
        (rh_stream_callback){rh_copy_bytes, .to = call->private_output, .from = out->address,
                             .size = out->count * rh_type_size(call->operation.type),
                             .writes_private = true, .owned = out->address});
}

// A PreMulSum is a sum over a scaled copy of the input, behind which the factor is kept.
static void scale_input(rh_lookalike *state, rh_grouped_call *call) {
  rh_region *in = &call->operation.in;
  const size_t bytes = in->count * rh_type_size(call->operation.type);
  char *copy = malloc(bytes + sizeof call->premul_op.value);
  RH_CHECK_OR_EXIT(state, rh_allocated(copy));
  const void *factor = memcpy(copy + bytes, &call->premul_op.value, sizeof call->premul_op.value);
  rh_stream_callback_enqueue(
      state, call->stream,
      (rh_stream_callback){
          scale, .to = copy, .from = in->address, .size = in->count, .type = call->operation.type,
          .factor = call->premul_op.on_device ? call->premul_op.on_device : factor});
  in->address = copy;
}

static void record_call(rh_lookalike *state, rh_grouped_call *call, bool joins_group) {
  rh_operation *operation = &call->operation;
  const size_t size = rh_type_size(operation->type);
  rh_recorded_event event = rh_comm_event(call->comm, operation->kind, call->comm->clique);
  event.stream = call->stream->number;
  event.flags = joins_group ? RH_JOINS_GROUP : 0;
  event.type = operation->type;
  event.op = operation->op;
  event.peer = (uint32_t)operation->peer.value;
  event.in = rh_recorder_declare(call->comm->gpu->process, operation, call->accesses, RH_READ,
                                 operation->in.address, operation->in.count * size);
  event.out = rh_recorder_declare(call->comm->gpu->process, operation, call->accesses, RH_WRITE,
                                  operation->out.address, operation->out.count * size);
  const rh_call_origin own = state->origin;
  state->origin = call->origin;
  operation->site = rh_recorder_add_event(state, event, NULL);
  state->origin = own;
}

void rh_record_calls(rh_lookalike *state, const rh_gpu *gpu, rh_grouped_call *calls, size_t count) {
  size_t own = 0;
  for (size_t i = 0; rh_recorder_is_on(state) && i < count; i++)
    if (is_on(&calls[i], gpu))
      record_call(state, &calls[i], own++ > 0);
}

static void mark_undefined(rh_stream_callback *callback) {
  memset(callback->to, RH_UNDEFINED_BYTE, callback->size);
}

static void clean_up(rh_lookalike *state, rh_grouped_call *call) {
  const rh_operation *operation = &call->operation;
  if (call->is_scaled)
    rh_stream_callback_enqueue(state, call->stream,
                               (rh_stream_callback){do_nothing, .owned = operation->in.address});
  if (call->is_undefined)
    rh_stream_callback_enqueue(
        state, call->stream,
        (rh_stream_callback){mark_undefined, .to = operation->out.address,
                             .size = operation->out.count * rh_type_size(operation->type)});
  unstage(state, call);
  call->comm->latest_stream = call->stream;
  call->comm->latest_work = call->stream->work;
  call->comm = NULL;
}

// Launches the calls that are for one GPU, and clears their `comm`.
static void launch_on(rh_lookalike *state, const rh_gpu *gpu, rh_grouped_call *calls,
                      size_t count) {
  rh_collectives *collectives = &state->engine->collectives;
  for (size_t i = 0; i < count; i++)
    if (is_on(&calls[i], gpu))
      rh_stream_order(state, calls[i].stream);
  rh_record_calls(state, gpu, calls, count);
  for (rh_grouped_call *call = calls; call < calls + count; call++) {
    if (is_on(call, gpu))
      stage(state, call);
    if (is_on(call, gpu) && call->is_scaled)
      scale_input(state, call);
  }
  RH_CHECK_OR_EXIT(state, rh_collectives_begin_group(collectives, gpu->host));
  for (rh_grouped_call *call = calls; call < calls + count; call++)
    if (is_on(call, gpu))
      RH_CHECK_OR_EXIT(state, rh_communicator_launch(call->comm->ready, &call->stream->queue->base,
                                                     &call->operation));
  RH_CHECK_OR_EXIT(state, rh_collectives_end_group(collectives, gpu->host));
  rh_recorder_flush(state);
  for (rh_grouped_call *call = calls; call < calls + count; call++)
    if (is_on(call, gpu))
      clean_up(state, call);
}

void rh_launch_calls(rh_lookalike *state, rh_grouped_call *calls, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (rh_is_communication(&calls[i]))
      launch_on(state, calls[i].comm->gpu, calls + i, count - i);
}

ncclResult_t rh_check_calls(rh_lookalike *state, const rh_grouped_call *calls, size_t count) {
  for (const rh_grouped_call *call = calls; call < calls + count; call++) {
    if (!rh_is_communication(call))
      continue;
    if (call->comm->is_destroyed || call->comm->is_stopped)
      return rh_warn(ncclInvalidArgument, "a communicator was ended while its group was open");
    if (rh_is_message(call->operation.kind) && call->operation.peer.value == call->comm->rank &&
        !pairs_with_itself(calls, count, call->comm))
      return rh_warn(ncclInvalidUsage,
                     "a send to the same rank needs its receive in the same group");
    rh_check_polled(state, call->stream);
    const ncclResult_t result = rh_check_tuning(call);
    if (result != ncclSuccess)
      return result;
  }
  return ncclSuccess;
}

static rh_status report_collision(void *state, const rh_memory_access *earlier,
                                  const rh_memory_access *later) {
  const rh_grouped_call *first = earlier->operation;
  const rh_grouped_call *second = later->operation;
  rh_lookalike_misuse(state,
                      "%s %s memory of device %d that %s %s in the same group, so the output is "
                      "undefined; if nothing uses it, give --no-races",
                      first->call, earlier->writes ? "writes" : "reads", first->comm->gpu->ordinal,
                      second->call, later->writes ? "writes" : "reads");
  return RH_OK;
}

// The calls of a group run at once. A process has one address space, which counts as one buffer.
static rh_status check_overlaps(rh_lookalike *state, rh_arena *scratch,
                                const rh_grouped_call *calls, size_t count) {
  RH_VECTOR(rh_memory_access) accesses = {0};
  for (const rh_grouped_call *call = calls; call < calls + count; call++) {
    const rh_operation *operation = &call->operation;
    for (int writes = 0; rh_is_communication(call) && writes < 2; writes++) {
      const rh_region *region = writes ? &operation->out : &operation->in;
      const uintptr_t low = (uintptr_t)region->address;
      const bool is_with_itself =
          rh_is_message(operation->kind) && operation->peer.value == call->comm->rank;
      if (region->count)
        RH_TRY(RH_PUSH(scratch, accesses,
                       (rh_memory_access){NULL, operation->site, low,
                                          low + region->count * rh_type_size(operation->type), 0,
                                          writes, is_with_itself, call}));
    }
  }
  return accesses.count
             ? rh_find_access_collisions(accesses.items, accesses.count, report_collision, state)
             : RH_OK;
}

ncclResult_t rh_launch_all(rh_lookalike *state, rh_grouped_call *calls, size_t count) {
  const ncclResult_t result = rh_check_streams(state, calls, count);
  if (result != ncclSuccess)
    return result;
  if (count > 1 && state->options.finds_races) {
    rh_arena scratch = {0};
    RH_CHECK_OR_EXIT(state, check_overlaps(state, &scratch, calls, count));
    rh_arena_free(&scratch);
  }
  rh_capture_calls(state, calls, count);
  rh_launch_calls(state, calls, count);
  return ncclSuccess;
}

// Puts a group's communication on the virtual GPUs, and in the journal.
#include <stdlib.h>
#include <string.h>

#include "host/bytes.h"
#include "host/reduce.h"
#include "lookalike/journal.h"
#include "lookalike/nccl/communicator.h"
#include "runtime/context.h"
#include "runtime/thunk.h"

static bool is_on(const rh_deferred *call, const rh_gpu *gpu) {
  return !call->handle && call->comm && call->comm->gpu == gpu;
}

// A rank's messages to itself must pair up within their group.
static bool pairs_with_itself(const rh_deferred *calls, size_t count, ncclComm_t comm) {
  int64_t unreceived = 0;
  for (size_t i = 0; i < count; i++)
    if (calls[i].comm == comm && calls[i].operation.peer.value == comm->rank)
      unreceived +=
          (calls[i].operation.kind == RH_THUNK_SEND) - (calls[i].operation.kind == RH_THUNK_RECV);
  return unreceived == 0;
}

static void scale(rh_action *action) {
  rh_cpu *cpu = action->state->context->cpu;
  const void *inputs[] = {action->from, action->to};
  rh_repeat_element(cpu, action->to, action->factor, rh_type_size(action->type), action->size);
  rh_reduce(cpu,
            &(rh_reduce_task){action->type, RH_PROD, action->size, inputs, 2, 0, &action->to, 1});
}

static void do_nothing(rh_action *action) {
  (void)action;
}

// A PreMulSum is a sum over a scaled copy of the input, behind which the factor is kept.
static void scale_input(rh_lookalike *state, rh_deferred *call) {
  rh_region *in = &call->operation.in;
  const size_t bytes = in->count * rh_type_size(call->operation.type);
  char *copy = malloc(bytes + sizeof call->scaling.value);
  RH_INSIST(state, rh_allocated(copy));
  const void *factor = memcpy(copy + bytes, &call->scaling.value, sizeof call->scaling.value);
  rh_action_enqueue(
      state, call->stream,
      (rh_action){scale, .to = copy, .from = in->address, .size = in->count,
                  .type = call->operation.type,
                  .factor = call->scaling.on_device ? call->scaling.on_device : factor});
  in->address = copy;
}

static void add_thunk(rh_lookalike *state, rh_text *text, const rh_deferred *call) {
  const rh_operation *operation = &call->operation;
  const uint32_t taken = rh_arguments_taken(operation->kind);
  // A rank that only reads or only writes names that slice for both.
  const rh_region *in = operation->in.count ? &operation->in : &operation->out;
  const rh_region *out = operation->out.count ? &operation->out : in;
  rh_text_add(text, "%s: {clique: c%u", rh_thunk_kind_name(operation->kind), call->comm->clique);
  if (taken & RH_ARG_IN)
    rh_text_add(text, ", in: %s",
                rh_journal_slice(state, in->address, in->count, operation->type).text);
  if (taken & RH_ARG_OUT)
    rh_text_add(text, ", out: %s",
                rh_journal_slice(state, out->address, out->count, operation->type).text);
  if (operation->op != RH_SUM)
    rh_text_add(text, ", op: %s", rh_reduction_name(operation->op));
  if (taken & (RH_ARG_ROOT | RH_ARG_PEER))
    rh_text_add(text, ", %s: %d", taken & RH_ARG_ROOT ? "root" : "peer", operation->peer.value);
  rh_text_add(text, ", stream: %s}", rh_stream_name(call->stream).text);
}

static void journal_calls(rh_lookalike *state, const rh_gpu *gpu, const rh_deferred *calls,
                          size_t count) {
  rh_arena scratch = {0};
  rh_text text = {.arena = &scratch};
  const char *thunks;
  size_t added = 0;
  for (size_t i = 0; i < count; i++) {
    if (!is_on(&calls[i], gpu))
      continue;
    rh_text_add(&text, "%s", added++ ? ", " : "");
    add_thunk(state, &text, &calls[i]);
  }
  RH_INSIST(state, rh_text_finish(&text, &thunks));
  rh_journal_write(state, "thunk\t%d\t%s%s%s", gpu->ordinal, added > 1 ? "group: {do: [" : "",
                   thunks, added > 1 ? "]}" : "");
  rh_arena_free(&scratch);
}

// Launches the calls that are for one GPU, and strikes them off.
static void launch_on(rh_lookalike *state, const rh_gpu *gpu, rh_deferred *calls, size_t count) {
  rh_collectives *collectives = &state->world->collectives;
  for (size_t i = 0; i < count; i++)
    if (is_on(&calls[i], gpu))
      rh_stream_order(state, calls[i].stream);
  if (state->journal >= 0)
    journal_calls(state, gpu, calls, count);
  for (rh_deferred *call = calls; call < calls + count; call++)
    if (is_on(call, gpu) && call->is_scaled)
      scale_input(state, call);
  RH_INSIST(state, rh_collectives_begin_group(collectives, gpu->host));
  for (rh_deferred *call = calls; call < calls + count; call++)
    if (is_on(call, gpu))
      RH_INSIST(state, rh_communicator_launch(call->comm->ready, &call->stream->queue->base,
                                              &call->operation));
  RH_INSIST(state, rh_collectives_end_group(collectives, gpu->host));
  for (rh_deferred *call = calls; call < calls + count; call++) {
    if (is_on(call, gpu) && call->is_scaled)
      rh_action_enqueue(state, call->stream,
                        (rh_action){do_nothing, .owned = call->operation.in.address});
    if (is_on(call, gpu))
      call->comm = NULL;
  }
}

void rh_launch_calls(rh_lookalike *state, rh_deferred *calls, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!calls[i].handle && calls[i].comm)
      launch_on(state, calls[i].comm->gpu, calls + i, count - i);
}

ncclResult_t rh_launch_all(rh_lookalike *state, rh_deferred *calls, size_t count) {
  for (const rh_deferred *call = calls; count && call < calls + count; call++) {
    if (call->handle)
      continue;
    if (call->comm->is_destroyed || call->comm->is_stopped)
      return rh_warn(state, ncclInvalidArgument,
                     "a communicator was ended while its group was open");
    if (rh_is_message(call->operation.kind) && call->operation.peer.value == call->comm->rank &&
        !pairs_with_itself(calls, count, call->comm))
      return rh_warn(state, ncclInvalidUsage,
                     "a send to the same rank needs its receive in the same group");
  }
  const ncclResult_t result = rh_check_streams(state, calls, count);
  if (result != ncclSuccess)
    return result;
  rh_capture_calls(state, calls, count);
  rh_launch_calls(state, calls, count);
  return ncclSuccess;
}

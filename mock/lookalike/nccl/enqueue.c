// Puts a group's communication on the virtual GPUs, and in the journal.
#include <stdlib.h>
#include <string.h>

#include "cpu/copy.h"
#include "cpu/reduce.h"
#include "mock/checkers/race_detector.h"
#include "mock/lookalike/journal.h"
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

static void scale(rh_stream_callback *action) {
  rh_cpu *cpu = action->state->context->cpu;
  const void *inputs[] = {action->from, action->to};
  rh_repeat_element(cpu, action->to, action->factor, rh_type_size(action->type), action->size);
  rh_reduce(cpu,
            &(rh_reduce_task){action->type, RH_PROD, action->size, inputs, 2, 0, &action->to, 1});
}

static void do_nothing(rh_stream_callback *action) {
  (void)action;
}

// A PreMulSum is a sum over a scaled copy of the input, behind which the factor is kept.
static void scale_input(rh_lookalike *state, rh_grouped_call *call) {
  rh_region *in = &call->operation.in;
  const size_t bytes = in->count * rh_type_size(call->operation.type);
  char *copy = malloc(bytes + sizeof call->scaling.value);
  RH_CHECK_OR_EXIT(state, rh_allocated(copy));
  const void *factor = memcpy(copy + bytes, &call->scaling.value, sizeof call->scaling.value);
  rh_stream_callback_enqueue(
      state, call->stream,
      (rh_stream_callback){scale, .to = copy, .from = in->address, .size = in->count,
                           .type = call->operation.type,
                           .factor = call->scaling.on_device ? call->scaling.on_device : factor});
  in->address = copy;
}

static void journal_call(rh_lookalike *state, const rh_grouped_call *call) {
  const rh_operation *operation = &call->operation;
  const rh_thunk_kind kind = operation->kind;
  // A rank that only reads or only writes names that slice for both.
  const rh_region *in = operation->in.count ? &operation->in : &operation->out;
  const rh_region *out = operation->out.count ? &operation->out : in;
  rh_arena scratch = {0};
  rh_string_builder text = {.arena = &scratch};
  const char *arguments;
  rh_append(&text, "clique\tc%u", call->comm->clique);
  if (kind != RH_THUNK_RECV)
    rh_append(&text, "\tin\t%s",
              rh_journal_slice(state, in->address, in->count, operation->type).text);
  if (kind != RH_THUNK_SEND)
    rh_append(&text, "\tout\t%s",
              rh_journal_slice(state, out->address, out->count, operation->type).text);
  if (operation->op != RH_SUM)
    rh_append(&text, "\top\t%s", rh_reduction_name(operation->op));
  if (rh_is_message(kind) || rh_is_rooted(kind))
    rh_append(&text, "\t%s\t%d", rh_is_message(kind) ? "peer" : "root", operation->peer.value);
  RH_CHECK_OR_EXIT(state, rh_string_finish(&text, &arguments));
  rh_journal_write(state, "thunk\t%d\t%s\t%s\tstream\t%s", call->comm->gpu->ordinal,
                   rh_thunk_kind_name(operation->kind), arguments,
                   rh_stream_name(call->stream).text);
  rh_arena_free(&scratch);
}

void rh_journal_calls(rh_lookalike *state, const rh_gpu *gpu, const rh_grouped_call *calls,
                      size_t count) {
  size_t own = 0;
  for (size_t i = 0; i < count; i++)
    own += is_on(&calls[i], gpu);
  if (own > 1)
    rh_journal_write(state, "open\t%d\tgroup", gpu->ordinal);
  for (size_t i = 0; i < count; i++)
    if (is_on(&calls[i], gpu))
      journal_call(state, &calls[i]);
  if (own > 1)
    rh_journal_write(state, "close\t%d", gpu->ordinal);
}

static void spoil(rh_stream_callback *action) {
  memset(action->to, RH_UNDEFINED_BYTE, action->size);
}

static void clean_up(rh_lookalike *state, rh_grouped_call *call) {
  const rh_operation *operation = &call->operation;
  if (call->is_scaled)
    rh_stream_callback_enqueue(state, call->stream,
                               (rh_stream_callback){do_nothing, .owned = operation->in.address});
  if (call->is_undefined)
    rh_stream_callback_enqueue(
        state, call->stream,
        (rh_stream_callback){spoil, .to = operation->out.address,
                             .size = operation->out.count * rh_type_size(operation->type)});
  call->comm = NULL;
}

// Launches the calls that are for one GPU, and strikes them off.
static void launch_on(rh_lookalike *state, const rh_gpu *gpu, rh_grouped_call *calls,
                      size_t count) {
  rh_collectives *collectives = &state->engine->collectives;
  for (size_t i = 0; i < count; i++)
    if (is_on(&calls[i], gpu))
      rh_stream_order(state, calls[i].stream);
  if (state->journal >= 0)
    rh_journal_calls(state, gpu, calls, count);
  for (rh_grouped_call *call = calls; call < calls + count; call++)
    if (is_on(call, gpu) && call->is_scaled)
      scale_input(state, call);
  RH_CHECK_OR_EXIT(state, rh_collectives_begin_group(collectives, gpu->host));
  for (rh_grouped_call *call = calls; call < calls + count; call++)
    if (is_on(call, gpu))
      RH_CHECK_OR_EXIT(state, rh_communicator_launch(call->comm->ready, &call->stream->queue->base,
                                                     &call->operation));
  RH_CHECK_OR_EXIT(state, rh_collectives_end_group(collectives, gpu->host));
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
      return rh_warn(state, ncclInvalidArgument,
                     "a communicator was ended while its group was open");
    if (rh_is_message(call->operation.kind) && call->operation.peer.value == call->comm->rank &&
        !pairs_with_itself(calls, count, call->comm))
      return rh_warn(state, ncclInvalidUsage,
                     "a send to the same rank needs its receive in the same group");
    rh_check_polled(state, call->stream);
    const ncclResult_t result = rh_check_tuning(state, call);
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

// The calls of a group run at once. All GPUs' memory is in one address space, so as one buffer.
static rh_status check_overlaps(rh_lookalike *state, rh_arena *scratch,
                                const rh_grouped_call *calls, size_t count) {
  RH_VECTOR(rh_memory_access) touches = {0};
  for (const rh_grouped_call *call = calls; call < calls + count; call++) {
    const rh_operation *operation = &call->operation;
    for (int writes = 0; rh_is_communication(call) && writes < 2; writes++) {
      const rh_region *region = writes ? &operation->out : &operation->in;
      const uintptr_t low = (uintptr_t)region->address;
      const bool is_with_itself =
          rh_is_message(operation->kind) && operation->peer.value == call->comm->rank;
      if (region->count)
        RH_TRY(RH_PUSH(scratch, touches,
                       (rh_memory_access){NULL, operation->site, low,
                                          low + region->count * rh_type_size(operation->type), 0,
                                          writes, is_with_itself, call}));
    }
  }
  return touches.count ? rh_accesses_collide(touches.items, touches.count, report_collision, state)
                       : RH_OK;
}

ncclResult_t rh_launch_all(rh_lookalike *state, rh_grouped_call *calls, size_t count) {
  const ncclResult_t result = rh_check_streams(state, calls, count);
  if (result != ncclSuccess)
    return result;
  if (count > 1 && state->journal >= 0 && !state->skips_races) {
    rh_arena scratch = {0};
    RH_CHECK_OR_EXIT(state, check_overlaps(state, &scratch, calls, count));
    rh_arena_free(&scratch);
  }
  rh_capture_calls(state, calls, count);
  rh_launch_calls(state, calls, count);
  return ncclSuccess;
}

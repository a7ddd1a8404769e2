// NCCL's calls in CUDA graphs.
#include <stdlib.h>

#include "mock/lookalike/nccl/communicator.h"
#include "mock/lookalike/protocol/errors.h"

// The calls of one group that one graph captured.
typedef RH_VECTOR(rh_grouped_call) captured_group;

static ncclResult_t check_mixing(const rh_grouped_call *a, const rh_grouped_call *b) {
  if (a->comm == b->comm && a->stream->capture != b->stream->capture)
    return rh_warn(
        ncclInvalidUsage,
        "a communicator's streams in a group must all be captured by one graph, or none");
  if (a->comm->shared == b->comm->shared && !a->stream->capture != !b->stream->capture)
    return rh_warn(ncclInvalidUsage,
                   "the ranks of a communicator in a group must all be captured, or none");
  return ncclSuccess;
}

ncclResult_t rh_check_streams(rh_lookalike *state, const rh_grouped_call *calls, size_t count) {
  rh_arena scratch = {0};
  rh_map firsts = {0}; // by rank, and by what the ranks share
  ncclResult_t result = ncclSuccess;
  for (size_t i = 0; i < count && result == ncclSuccess; i++) {
    if (!rh_is_communication(&calls[i]) || !calls[i].comm->gpu->process->captures)
      continue;
    const cudaError_t error = rh_stream_check(state, calls[i].stream);
    if (error != cudaSuccess)
      result = rh_warn(ncclUnhandledCudaError, rh_cuda_error_name(error));
    const void *owners[] = {calls[i].comm, calls[i].comm->shared};
    for (size_t k = 0; k < RH_LENGTH(owners) && result == ncclSuccess; k++) {
      const rh_grouped_call **first;
      RH_CHECK_OR_EXIT(state, RH_ENSURE(&firsts, &scratch, rh_key_of(owners[k], 0), first));
      *first = *first ? *first : &calls[i];
      result = check_mixing(*first, &calls[i]);
    }
  }
  rh_arena_free(&scratch);
  return result;
}

static void replay(rh_lookalike *state, const rh_graph_node *node, const cudaStream_t *streams) {
  const captured_group *group = node->object;
  rh_grouped_call *calls = calloc(group->count, sizeof *calls);
  RH_CHECK_OR_EXIT(state, rh_allocated(calls));
  for (size_t i = 0; i < group->count; i++) {
    calls[i] = group->items[i];
    calls[i].stream = streams[calls[i].branch];
    if (calls[i].comm->is_destroyed || calls[i].comm->is_stopped)
      rh_lookalike_end(state, RH_OUTCOME_ERROR,
                       "cudaGraphLaunch: the graph has a call of %s on a communicator that was "
                       "destroyed, aborted or revoked",
                       calls[i].call);
  }
  rh_launch_calls(state, calls, group->count);
  free(calls);
}

static void release(rh_lookalike *state, const rh_graph_node *node) {
  (void)state;
  const captured_group *group = node->object;
  for (size_t i = 0; i < group->count; i++) {
    group->items[i].comm->captured_calls--;
    group->items[i].comm->local->captured_calls--;
  }
}

// A communicator's kernel comes after all the streams of its calls and before them all, and after
// its earlier kernels. One node launches the whole group.
static void capture_group(rh_lookalike *state, const rh_capture *capture, rh_grouped_call *calls,
                          size_t count) {
  rh_arena *arena = &capture->graph->arena;
  captured_group *group;
  RH_CHECK_OR_EXIT(state, RH_NEW(arena, group, 1));
  for (rh_grouped_call *call = calls; call < calls + count; call++) {
    if (!rh_is_communication(call) || call->stream->capture != capture)
      continue;
    call->branch = call->stream->branch;
    call->comm->captured_calls++;
    call->comm->local->captured_calls++;
    rh_capture_use(state, call->stream, call->operation.in.address);
    rh_capture_use(state, call->stream, call->operation.out.address);
    rh_capture_add(state, call->stream, (rh_graph_node){RH_GRAPH_NODE_WORK, .link = call->comm});
    rh_capture_private_record(state, call->stream, call->comm);
    RH_CHECK_OR_EXIT(state, RH_PUSH(arena, *group, *call));
    call->comm = NULL;
  }
  for (size_t i = 0; i < group->count; i++)
    rh_capture_add(state, group->items[i].stream,
                   (rh_graph_node){RH_GRAPH_NODE_DEPENDENCY, .link = group->items[i].comm});
  rh_capture_add(state, calls->stream,
                 (rh_graph_node){RH_GRAPH_NODE_DEPENDENCY, group, replay, .release = release});
}

void rh_capture_calls(rh_lookalike *state, rh_grouped_call *calls, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (rh_is_communication(&calls[i]) && calls[i].stream->capture)
      capture_group(state, calls[i].stream->capture, calls + i, count - i);
}

// Instantiates, launches and destroys captured graphs.
#include "mock/lookalike/cudart/capture.h"

struct CUgraphExec_st {
  cudaGraph_t graph;     // NULL once it is destroyed
  cudaStream_t *streams; // for each branch; NULL until a launch needs it
  void **objects;        // for each node, in place of its own; NULL unless it was changed
  cudaStream_t latest;   // the stream of its latest launch
  rh_fence *end;         // of that launch
  uint64_t latest_work;  // of that stream, up to the launch
};

// The struct is kept, so that a later use is an error code and no crash.
void rh_graph_release(rh_lookalike *state, cudaGraph_t graph) {
  if (--graph->references)
    return;
  for (size_t i = 0; i < graph->nodes.count; i++) {
    const rh_graph_node *node = &graph->nodes.items[i];
    rh_map_remove(&graph->branches.items[0]->gpu->process->handles,
                  rh_key_of(node, RH_HANDLE_NODE));
    if (node->release)
      node->release(state, node);
  }
  rh_arena_free(&graph->arena);
  *graph = (struct CUgraph_st){0};
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  rh_lookalike *state = rh_lookalike_state();
  if (!graph || !graph->has_handle)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  graph->has_handle = false;
  rh_graph_release(state, graph);
  return rh_cuda_leave(state, cudaSuccess);
}

// The two valid flags have no effect, since graphs hold no allocations and priorities are equal.
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  const unsigned long long known =
      cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUseNodePriority;
  rh_lookalike *state = rh_lookalike_state();
  if (!executable || !graph || !graph->has_handle || flags & ~known)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, *executable, 1));
  RH_CHECK_OR_EXIT(state, RH_NEW(&graph->arena, (*executable)->streams, graph->branches.count));
  RH_CHECK_OR_EXIT(state, RH_NEW(&graph->arena, (*executable)->objects, graph->nodes.count));
  (*executable)->graph = graph;
  rh_add_handle(state, RH_HANDLE_EXECUTABLE, *executable);
  graph->references++;
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return cudaGraphInstantiateWithFlags(executable, graph, flags);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  rh_lookalike *state = rh_lookalike_state();
  if (!executable || !executable->graph)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  for (size_t i = 0; i < executable->graph->branches.count; i++)
    if (executable->streams[i])
      rh_stream_close(state, executable->streams[i]);
  rh_fence_release(state->engine, executable->end);
  rh_graph_release(state, executable->graph);
  executable->graph = NULL;
  return rh_cuda_leave(state, cudaSuccess);
}

static void check_allocations(rh_lookalike *state, cudaGraph_t graph) {
  for (size_t i = 0; i < graph->allocations.count; i++) {
    const rh_allocation *used = &graph->allocations.items[i];
    const rh_allocation *found = rh_allocation_find(rh_this_process(), used->start);
    if (!found || found->serial != used->serial)
      rh_lookalike_end(state, RH_OUTCOME_ERROR,
                       "cudaGraphLaunch: the graph uses an allocation of %zu bytes that was freed",
                       used->bytes);
  }
}

// An executable runs once at a time. A scenario can say so only while nothing else has followed the
// launch before.
static void follow_latest_launch(rh_lookalike *state, cudaGraphExec_t executable,
                                 cudaStream_t stream) {
  cudaStream_t latest = executable->latest;
  if (!latest || latest == stream)
    return;
  if (latest->work == executable->latest_work) {
    rh_stream_follow(state, stream, latest);
    return;
  }
  rh_recorded_event wait = rh_stream_event(stream, RH_THUNK_WAIT);
  wait.awaited_device = (uint32_t)latest->gpu->ordinal;
  rh_stream_wait(state, stream, executable->end,
                 rh_recorder_add_event(state, wait, "cudaGraphLaunch"));
  rh_happens_before(state, executable, stream->queue);
}

static void end_launch(rh_stream_callback *callback) {
  rh_graph_release(callback->state, callback->to);
}

// A scenario's graph is on one device, and shares no event with what is around it.
static bool is_self_contained(cudaGraph_t graph) {
  for (size_t i = 0; i < graph->branches.count; i++)
    if (graph->branches.items[i]->gpu != graph->branches.items[0]->gpu)
      return false;
  for (const rh_graph_node *node = graph->nodes.items;
       node && node < graph->nodes.items + graph->nodes.count; node++)
    if (node->replay &&
        (node->type == cudaGraphNodeTypeEventRecord || node->type == cudaGraphNodeTypeWaitEvent))
      return false;
  return true;
}

static void replay(rh_lookalike *state, cudaGraphExec_t executable) {
  cudaGraph_t graph = executable->graph;
  cudaStream_t first = executable->streams[0];
  const bool is_block = rh_recorder_is_on(state) && is_self_contained(graph);
  if (is_block)
    rh_recorder_add_event(state, rh_stream_event(first, RH_THUNK_GRAPH), NULL);
  state->is_recording_graph = is_block;
  state->is_launching_graph = true;
  for (size_t i = 0; i < graph->nodes.count; i++) {
    rh_graph_node node = graph->nodes.items[i];
    if (executable->objects[i])
      node.object = executable->objects[i];
    if (node.replay)
      node.replay(state, &node, executable->streams);
  }
  state->is_launching_graph = state->is_recording_graph = false;
}

// The first branch runs on the caller's stream, unless that is another GPU's.
static void launch(rh_lookalike *state, cudaGraphExec_t executable, cudaStream_t stream) {
  cudaGraph_t graph = executable->graph;
  cudaStream_t *streams = executable->streams;
  const bool is_same_gpu = graph->branches.items[0]->gpu == stream->gpu;
  check_allocations(state, graph);
  for (size_t i = is_same_gpu; i < graph->branches.count; i++)
    if (!streams[i])
      streams[i] = rh_stream_open(state, graph->branches.items[i]->gpu, false);
  cudaStream_t own = streams[0];
  if (is_same_gpu)
    streams[0] = stream;
  rh_stream_order(state, stream);
  follow_latest_launch(state, executable, stream);
  if (!is_same_gpu)
    rh_stream_follow(state, streams[0], stream);
  replay(state, executable);
  if (!is_same_gpu)
    rh_stream_follow(state, stream, streams[0]);
  streams[0] = own;
  graph->references++;
  rh_stream_callback_enqueue(state, stream, (rh_stream_callback){end_launch, .to = graph});
  rh_fence_release(state->engine, executable->end);
  executable->end = rh_stream_fence(state, stream);
  executable->latest = stream;
  executable->latest_work = stream->work;
  rh_snapshot_order(state, stream->queue, executable);
}

static cudaError_t check_launch(rh_lookalike *state, cudaGraphExec_t executable,
                                cudaStream_t stream) {
  if (!executable || !executable->graph)
    return cudaErrorInvalidValue;
  if (stream && stream->capture)
    return rh_capture_fail(stream->capture, cudaErrorStreamCaptureUnsupported);
  return rh_stream_check(state, stream);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  const cudaError_t error = check_launch(state, executable, stream);
  if (error == cudaSuccess)
    launch(state, executable, stream);
  return rh_cuda_leave(state, error);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  const cudaError_t error = check_launch(state, executable, stream);
  if (error == cudaSuccess)
    follow_latest_launch(state, executable, stream);
  return rh_cuda_leave(state, error);
}

// CUDA promises no order. The last comes first here, so that a program that expects one fails.
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
  rh_lookalike *state = rh_lookalike_state();
  if (!graph || !graph->has_handle || !count)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  const size_t room = nodes ? *count : SIZE_MAX;
  if (nodes)
    nodes =
        rh_borrow(state, nodes, RH_MIN_OF(room, SIZE_MAX / 2 / sizeof(void *)) * sizeof(void *));
  *count = 0;
  for (size_t i = graph->nodes.count; i-- > 0 && *count < room;) {
    if (graph->nodes.items[i].role != RH_GRAPH_NODE_WORK)
      continue;
    rh_add_handle(state, RH_HANDLE_NODE, &graph->nodes.items[i]);
    if (nodes)
      nodes[*count] = &graph->nodes.items[i];
    ++*count;
  }
  for (size_t i = *count; nodes && i < room; i++)
    nodes[i] = NULL;
  return rh_cuda_leave(state, cudaSuccess);
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type) {
  if (!node || !type)
    return rh_cuda_leave(rh_lookalike_state(), cudaErrorInvalidValue);
  *type = node->type;
  return cudaSuccess;
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t *event) {
  if (!node || !event || node->type != cudaGraphNodeTypeEventRecord)
    return rh_cuda_leave(rh_lookalike_state(), cudaErrorInvalidValue);
  *event = node->object;
  rh_add_handle(rh_lookalike_state(), RH_HANDLE_EVENT, *event);
  return cudaSuccess;
}

// The node is the graph's, so it is gone once the program has destroyed that.
cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaEvent_t event) {
  rh_lookalike *state = rh_lookalike_state();
  cudaGraph_t graph = executable ? executable->graph : NULL;
  if (!graph || !graph->has_handle)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  const size_t index = ((uintptr_t)node - (uintptr_t)graph->nodes.items) / sizeof *node;
  if (index >= graph->nodes.count || node->type != cudaGraphNodeTypeEventRecord ||
      !rh_event_can_replace(event, node->object))
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  executable->objects[index] = event;
  return rh_cuda_leave(state, cudaSuccess);
}

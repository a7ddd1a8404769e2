#include "mock/lookalike/cudart/capture.h"

static _Thread_local enum cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

cudaError_t rh_capture_fail(rh_capture *capture, cudaError_t error) {
  capture->is_invalid = true;
  return error;
}

// Returns whether work on `stream` would implicitly wait for `other`, and that is being captured.
static bool is_implied(cudaStream_t stream, cudaStream_t other) {
  return stream->number == 0 && other->is_blocking && other->capture;
}

cudaError_t rh_stream_check(rh_lookalike *state, cudaStream_t stream) {
  if (!stream)
    return cudaErrorInvalidResourceHandle;
  rh_check_polled(state, stream);
  if (stream->capture)
    return stream->capture->is_invalid ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
  cudaError_t error = cudaSuccess;
  for (size_t i = 0; stream->gpu->process->captures && i < stream->gpu->streams.count; i++)
    if (is_implied(stream, stream->gpu->streams.items[i]))
      error =
          rh_capture_fail(stream->gpu->streams.items[i]->capture, cudaErrorStreamCaptureImplicit);
  return error;
}

cudaError_t rh_check_unsafe_call(void) {
  cudaError_t error = cudaSuccess;
  for (rh_capture *capture = rh_this_process()->captures; capture; capture = capture->next) {
    const bool forbids = pthread_equal(capture->thread, pthread_self())
                             ? capture->mode != cudaStreamCaptureModeRelaxed &&
                                   thread_mode != cudaStreamCaptureModeRelaxed
                             : capture->mode == cudaStreamCaptureModeGlobal &&
                                   thread_mode == cudaStreamCaptureModeGlobal;
    if (forbids)
      error = rh_capture_fail(capture, cudaErrorStreamCaptureUnsupported);
  }
  return error;
}

cudaError_t rh_check_stream_wait(rh_lookalike *state, cudaStream_t stream) {
  if (stream && stream->capture)
    return rh_capture_fail(stream->capture, cudaErrorStreamCaptureUnsupported);
  const cudaError_t error = rh_stream_check(state, stream);
  return error == cudaSuccess ? rh_check_unsafe_call() : error;
}

cudaError_t rh_check_gpu_wait(rh_lookalike *state, const rh_gpu *gpu) {
  cudaError_t error = cudaSuccess;
  for (size_t i = 0; i < gpu->streams.count; i++) {
    rh_check_polled(state, gpu->streams.items[i]);
    if (gpu->streams.items[i]->capture)
      error = rh_capture_fail(gpu->streams.items[i]->capture, cudaErrorStreamCaptureUnsupported);
  }
  return error;
}

void rh_capture_join(rh_lookalike *state, rh_capture *capture, cudaStream_t stream) {
  cudaGraph_t graph = capture->graph;
  stream->capture = capture;
  stream->branch = (uint32_t)graph->branches.count;
  RH_CHECK_OR_EXIT(state, RH_PUSH(&graph->arena, graph->branches, stream));
}

void rh_capture_add(rh_lookalike *state, cudaStream_t stream, rh_graph_node node) {
  cudaGraph_t graph = stream->capture->graph;
  node.branch = stream->branch;
  RH_CHECK_OR_EXIT(state, RH_PUSH(&graph->arena, graph->nodes, node));
}

void rh_capture_use(rh_lookalike *state, cudaStream_t stream, const void *address) {
  cudaGraph_t graph = stream->capture->graph;
  const rh_allocation *allocation = rh_allocation_find(stream->gpu->process, address);
  if (!allocation)
    return;
  bool *is_noted;
  RH_CHECK_OR_EXIT(state, RH_ENSURE(&graph->used, &graph->arena,
                                    rh_key_of(graph, allocation->serial), is_noted));
  if (!*is_noted)
    RH_CHECK_OR_EXIT(state, RH_PUSH(&graph->arena, graph->allocations, *allocation));
  *is_noted = true;
}

cudaGraph_t rh_capture_end(rh_capture *capture) {
  cudaGraph_t graph = capture->graph;
  for (size_t i = 0; i < graph->branches.count; i++)
    graph->branches.items[i]->capture = NULL;
  rh_capture **link = &rh_this_process()->captures;
  while (*link != capture)
    link = &(*link)->next;
  *link = capture->next;
  capture->graph = NULL;
  return graph;
}

// Returns whether the end of the first branch comes after all the work, by walking back from there.
static bool is_joined(rh_lookalike *state, cudaGraph_t graph) {
  rh_arena scratch = {0};
  rh_map links = {0};
  bool *is_before_end;
  RH_CHECK_OR_EXIT(state, RH_NEW(&scratch, is_before_end, graph->branches.count));
  is_before_end[0] = true;
  bool is_whole = true;
  for (size_t i = graph->nodes.count; is_whole && i-- > 0;) {
    const rh_graph_node *node = &graph->nodes.items[i];
    bool *branch = &is_before_end[node->branch];
    if (node->link) {
      bool *link;
      RH_CHECK_OR_EXIT(state, RH_ENSURE(&links, &scratch, rh_key_of(node->link, 0), link));
      *branch |= *link && node->role != RH_GRAPH_NODE_WAIT;
      *link |= *branch && node->role != RH_GRAPH_NODE_RECORD;
    }
    is_whole = *branch || node->role != RH_GRAPH_NODE_WORK;
  }
  rh_arena_free(&scratch);
  return is_whole;
}

static cudaError_t begin(rh_lookalike *state, cudaStream_t stream,
                         enum cudaStreamCaptureMode mode) {
  if (!stream)
    return cudaErrorInvalidResourceHandle;
  if ((unsigned)mode > cudaStreamCaptureModeRelaxed)
    return cudaErrorInvalidValue;
  if (stream->number == 0)
    return cudaErrorStreamCaptureUnsupported;
  if (stream->capture)
    return cudaErrorIllegalState;
  rh_capture *capture;
  cudaGraph_t graph;
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, capture, 1));
  RH_CHECK_OR_EXIT(state, RH_NEW(&state->arena, graph, 1));
  graph->references = 1;
  rh_add_handle(state, RH_HANDLE_GRAPH, graph);
  *capture = (rh_capture){graph, ++state->capture_count, mode, pthread_self(),
                          .next = rh_this_process()->captures};
  rh_this_process()->captures = capture;
  rh_capture_join(state, capture, stream);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
  rh_lookalike *state = rh_lookalike_state();
  return rh_cuda_leave(state,
                       begin(state, rh_stream_of(state, rh_current_gpu(state), stream), mode));
}

static cudaError_t end(rh_lookalike *state, cudaStream_t stream, cudaGraph_t *made) {
  if (!stream)
    return cudaErrorInvalidResourceHandle;
  rh_check_polled(state, stream);
  rh_capture *capture = stream->capture;
  if (!capture)
    return cudaErrorIllegalState;
  if (stream->branch != 0)
    return rh_capture_fail(capture, cudaErrorStreamCaptureUnmatched);
  cudaGraph_t graph = rh_capture_end(capture);
  const bool is_foreign = capture->mode != cudaStreamCaptureModeRelaxed &&
                          !pthread_equal(capture->thread, pthread_self());
  const cudaError_t error = is_foreign                 ? cudaErrorStreamCaptureWrongThread
                            : capture->is_invalid      ? cudaErrorStreamCaptureInvalidated
                            : !is_joined(state, graph) ? cudaErrorStreamCaptureUnjoined
                                                       : cudaSuccess;
  graph->has_handle = error == cudaSuccess;
  if (graph->has_handle)
    *made = graph;
  else
    rh_graph_release(state, graph);
  return error;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  rh_lookalike *state = rh_lookalike_state();
  if (!graph)
    return rh_cuda_leave(state, cudaErrorInvalidValue);
  *graph = NULL;
  return rh_cuda_leave(state,
                       end(state, rh_stream_of(state, rh_current_gpu(state), stream), graph));
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **dependencies,
                                     const cudaGraphEdgeData **edges, size_t *dependency_count) {
  rh_lookalike *state = rh_lookalike_state();
  stream = rh_stream_of(state, rh_current_gpu(state), stream);
  if (!stream || !status)
    return rh_cuda_leave(state, stream ? cudaErrorInvalidValue : cudaErrorInvalidResourceHandle);
  for (size_t i = 0; stream->gpu->process->captures && i < stream->gpu->streams.count; i++)
    if (is_implied(stream, stream->gpu->streams.items[i]))
      return rh_cuda_leave(state, cudaErrorStreamCaptureImplicit);
  const rh_capture *capture = stream->capture;
  *status = !capture              ? cudaStreamCaptureStatusNone
            : capture->is_invalid ? cudaStreamCaptureStatusInvalidated
                                  : cudaStreamCaptureStatusActive;
  if (capture && (dependencies || edges || dependency_count))
    rh_lookalike_end(state, RH_OUTCOME_ERROR,
                     "%s: the look-alike cannot list a capture's dependencies", __func__);
  if (dependency_count)
    *dependency_count = 0;
  if (capture && id)
    *id = capture->id;
  if (capture && graph)
    *graph = capture->graph;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
  return cudaStreamGetCaptureInfo(stream, status, NULL, NULL, NULL, NULL, NULL);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
  if (!mode || (unsigned)*mode > cudaStreamCaptureModeRelaxed)
    return rh_cuda_leave(rh_lookalike_state(), cudaErrorInvalidValue);
  const enum cudaStreamCaptureMode previous = thread_mode;
  thread_mode = *mode;
  *mode = previous;
  return cudaSuccess;
}

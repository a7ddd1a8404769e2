#include "real/nccl/graph.h"

#include <stdlib.h>

#include "base/map.h"
#include "real/nccl/driver.h"

typedef struct cuda_graph {
  cudaGraph_t captured; // it has the nodes, so it lives as long as the executable
  cudaGraphExec_t executable;
  size_t event_count;
  cudaGraphNode_t event_nodes[];
} cuda_graph;

#define CUDA(...) RH_CUDA(rh_nccl_library_of(driver), __VA_ARGS__)

// Under the default mode, the thread that reads other events would ruin the capture.
rh_status rh_nccl_begin_capture(rh_driver *driver, void *stream) {
  return CUDA(cudaStreamBeginCapture, stream, cudaStreamCaptureModeThreadLocal);
}

rh_status rh_nccl_record_in_graph(rh_driver *driver, void *stream, void *event) {
  return CUDA(cudaEventRecordWithFlags, event, stream, cudaEventRecordExternal);
}

// The nodes come in no order, and some of those that record an event are NCCL's.
static rh_status find_event_nodes(rh_driver *driver, rh_arena *scratch, cuda_graph *graph,
                                  void *const *events) {
  rh_map by_event = {0};
  cudaGraphNode_t *nodes;
  size_t count = 0;
  RH_TRY(CUDA(cudaGraphGetNodes, graph->captured, NULL, &count));
  RH_TRY(RH_NEW(scratch, nodes, count));
  RH_TRY(CUDA(cudaGraphGetNodes, graph->captured, nodes, &count));
  for (size_t i = 0; i < count; i++) {
    enum cudaGraphNodeType type;
    cudaEvent_t event;
    RH_TRY(CUDA(cudaGraphNodeGetType, nodes[i], &type));
    if (type != cudaGraphNodeTypeEventRecord)
      continue;
    RH_TRY(CUDA(cudaGraphEventRecordNodeGetEvent, nodes[i], &event));
    RH_TRY(rh_map_put(&by_event, scratch, rh_key_of(event, 0), nodes[i]));
  }
  for (size_t i = 0; i < graph->event_count; i++)
    if (!(graph->event_nodes[i] = rh_map_get(&by_event, rh_key_of(events[i], 0))))
      return RH_FAIL(RH_INTERNAL, "the captured graph lacks an event that was recorded in it");
  return RH_OK;
}

rh_status rh_nccl_end_capture(rh_driver *driver, void *stream, void *const *events,
                              size_t event_count, void **graph) {
  cuda_graph *made = calloc(1, sizeof *made + event_count * sizeof(cudaGraphNode_t));
  RH_TRY(rh_allocated(*graph = made));
  made->event_count = event_count;
  RH_TRY(CUDA(cudaStreamEndCapture, stream, &made->captured));
  RH_TRY(CUDA(cudaGraphInstantiateWithFlags, &made->executable, made->captured, 0));
  rh_arena scratch = {0};
  const rh_status status = event_count ? find_event_nodes(driver, &scratch, made, events) : RH_OK;
  rh_arena_free(&scratch);
  return status;
}

// Setting a node's event has no effect on earlier launches.
rh_status rh_nccl_launch_graph(rh_driver *driver, void *stream, void *graph, void *const *events) {
  const cuda_graph *own = graph;
  for (size_t i = 0; i < own->event_count; i++)
    RH_TRY(CUDA(cudaGraphExecEventRecordNodeSetEvent, own->executable, own->event_nodes[i],
                events[i]));
  return CUDA(cudaGraphLaunch, own->executable, stream);
}

void rh_nccl_destroy_graph(rh_driver *driver, void *graph) {
  cuda_graph *own = graph;
  if (own->executable)
    rh_nccl_library_of(driver)->cudaGraphExecDestroy(own->executable);
  if (own->captured)
    rh_nccl_library_of(driver)->cudaGraphDestroy(own->captured);
  free(own);
}

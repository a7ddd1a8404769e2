// Steps that the suites on graphs share.
#ifndef TESTS_LOOKALIKE_GRAPHS_H
#define TESTS_LOOKALIKE_GRAPHS_H

#include "lookalike/ranks.h"

static inline cudaStream_t new_stream(void) {
  cudaStream_t stream;
  assert_success(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

static inline cudaEvent_t new_event(void) {
  cudaEvent_t event;
  assert_success(cudaEventCreate(&event));
  return event;
}

static inline void order(cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event = new_event();
  assert_success(cudaEventRecord(event, first));
  assert_success(cudaStreamWaitEvent(second, event, 0));
  assert_success(cudaEventDestroy(event));
}

static inline void begin(cudaStream_t stream) {
  assert_success(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

// Only the executable outlives the call.
static inline cudaGraphExec_t finish(cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  assert_success(cudaStreamEndCapture(stream, &graph));
  assert_success(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  assert_success(cudaGraphDestroy(graph));
  return executable;
}

#endif

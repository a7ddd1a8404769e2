// Stream capture. A graph is the list of what was enqueued on its streams, which are its branches.
// A launch enqueues that list again on streams of its own, which gives the same dependencies.
#ifndef RH_MOCK_LOOKALIKE_CUDART_CAPTURE_H
#define RH_MOCK_LOOKALIKE_CUDART_CAPTURE_H

#include "mock/lookalike/cudart/stream.h"

// How a node orders its branch with its `link`, which is an event's record or a communicator.
typedef enum rh_graph_node_role {
  RH_GRAPH_NODE_WORK,       // in both directions, if it has one
  RH_GRAPH_NODE_DEPENDENCY, // likewise, but it is no work that needs joining
  RH_GRAPH_NODE_RECORD,     // the link comes after the branch
  RH_GRAPH_NODE_WAIT        // the branch comes after the link
} rh_graph_node_role;

typedef struct CUgraphNode_st {
  rh_graph_node_role role;
  void *object;

  // Either may be NULL. `streams` has a stream for each branch.
  void (*replay)(rh_lookalike *state, const struct CUgraphNode_st *node,
                 const cudaStream_t *streams);
  void (*release)(rh_lookalike *state, const struct CUgraphNode_st *node);

  const void *link;
  enum cudaGraphNodeType type; // of work, which alone is a node to the program
  uint32_t branch;
} rh_graph_node;

struct CUgraph_st {
  rh_arena arena;
  uint64_t references; // from the program's handle, executables and unfinished launches
  bool has_handle;
  RH_VECTOR(cudaStream_t) branches; // the first is the stream that began the capture
  RH_VECTOR(rh_graph_node) nodes;
  RH_VECTOR(rh_allocation) allocations; // that its nodes use
  rh_map used;                          // the same, by serial
};

typedef struct rh_capture {
  cudaGraph_t graph; // NULL once it has ended
  uint64_t id;
  enum cudaStreamCaptureMode mode;
  pthread_t thread;
  bool is_invalid;
  struct rh_capture *next;
} rh_capture;

// Each of these checks gives CUDA's error, and invalidates the captures that the call would break.

// This one precedes work on a stream. NULL stands for a stream that was destroyed.
cudaError_t rh_stream_check(rh_lookalike *state, cudaStream_t stream);

// These precede a call in which the host waits for, or asks about, a stream or a whole GPU.
cudaError_t rh_check_stream_wait(rh_lookalike *state, cudaStream_t stream);
cudaError_t rh_check_gpu_wait(rh_lookalike *state, const rh_gpu *gpu);

// This one precedes a call that the capture modes govern: one that allocates, frees, waits or
// polls.
cudaError_t rh_check_unsafe_call(void);

// Invalidates the capture, and returns `error`.
cudaError_t rh_capture_fail(rh_capture *capture, cudaError_t error);

void rh_capture_join(rh_lookalike *state, rh_capture *capture, cudaStream_t stream);
void rh_capture_add(rh_lookalike *state, cudaStream_t stream, rh_graph_node node);

// Adds a record of an event that is none of the program's, as NCCL does after each of its kernels.
void rh_capture_private_record(rh_lookalike *state, cudaStream_t stream, const void *link);

// Returns whether the event exists, and could be recorded in place of `recorded`.
bool rh_event_can_replace(cudaEvent_t event, cudaEvent_t recorded);

// Notes that the stream's graph uses the allocation at `address`, if there is one, so that a launch
// after it is freed is caught.
void rh_capture_use(rh_lookalike *state, cudaStream_t stream, const void *address);

// Frees the capture's streams, and hands over its reference to the graph.
cudaGraph_t rh_capture_end(rh_capture *capture);

void rh_graph_release(rh_lookalike *state, cudaGraph_t graph);

#endif

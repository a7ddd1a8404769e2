// What the thunks in a `graph` declare, and which of them CUDA could not capture.
//
// A graph that is new, or whose inputs have changed, first has a dry run. That enqueues nothing,
// and does what blocks a host while CUDA captures: it makes the cliques, and on virtual GPUs their
// connections. The launch that follows never blocks.
#ifndef RH_RUNTIME_JOB_GRAPH_H
#define RH_RUNTIME_JOB_GRAPH_H

#include "runtime/job/thunk.h"

// The values of a graph's rh_frame.stage.
enum {
  RH_GRAPH_DRY_RUN,
  RH_GRAPH_LAUNCH,
  RH_GRAPH_END,
};

// A stream's origin is the stream on which its work is launched: itself, or that of the graphs that
// use it. This stands for more than one.
#define RH_SEVERAL_ORIGINS UINT32_MAX

struct rh_graph {
  const rh_thunk *thunk;
  uint32_t index;                   // in its program
  RH_VECTOR(uint32_t) side_streams; // all that it uses but its own
  RH_VECTOR(uint32_t) slots;
  RH_VECTOR(uint32_t) events; // which no thunk outside it has
  bool loops_read[RH_MAX_VARIABLES];
};

// Refuses a kind of thunk that cannot be in that block, because either is a graph.
rh_status rh_graph_check_place(const rh_block *block, rh_thunk_kind kind,
                               const rh_thunk_class *class);

// These are called for every thunk, whether or not it is in a graph.
rh_status rh_graph_note_stream(const rh_thunk *thunk, uint32_t stream);
rh_status rh_graph_note_clique(const rh_thunk *thunk);

// Sets the thunk's `event` from its `subject`. Refuses one that would cross the edge of a graph.
rh_status rh_declare_event(rh_thunk *thunk, rh_namespace space);

#endif

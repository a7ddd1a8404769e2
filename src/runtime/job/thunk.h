// A thunk as its job holds it: its arguments parsed, and the streams, events and cliques that it
// uses numbered.
#ifndef RH_RUNTIME_JOB_THUNK_H
#define RH_RUNTIME_JOB_THUNK_H

#include "rehearse/executor.h"
#include "runtime/job/program.h"
#include "runtime/job/thunk_class.h"

struct rh_thunk {
  rh_thunk_info info;
  const rh_thunk_class *class;
  const rh_block *parent_block;
  rh_thunk *next;

  const rh_expression *when;
  const rh_clique_def *clique_def; // NULL if it has no clique
  uint32_t slot;
  const char *stream_name;
  uint32_t stream;
  uint32_t other_stream; // the one that it waits for
  uint32_t event;
  uint32_t scratch_event;
  bool names_stream;
  const char *subject; // its mutex, or its async pair

  // `in` and `out`, where it has them, are the last of its slices.
  RH_VECTOR(rh_slice) slices;
  const rh_slice *in;
  const rh_slice *out;
  rh_type type;
  bool is_watched;          // for races or undefined elements. See race_candidates.h.
  bool is_tracked;          // for the latter
  bool may_overlap;         // its `in` and `out`, other than in place
  bool shares_communicator; // perhaps, with another stream
  bool is_well_typed;       // if not, reaching it is an error

  rh_reduction op;
  rh_method method;
  const rh_expression *peer; // or root, or `to`
  rh_value_list pairs;
  const rh_values *value;
  const rh_expression *amount; // `time` or `times`
  const rh_expression *flops;
  const rh_expression *bytes;
  const rh_kernel_shape *shape;           // of a compute that has no time
  RH_VECTOR(const rh_expression *) sizes; // of that shape, unless it is constant. Some are NULL.
  const rh_loop *loop;                    // that its blocks are in
  rh_graph *graph;                        // likewise, or NULL
  RH_VECTOR(const rh_block *) blocks;
};

// Calls can meet only if this is the same for them.
static inline rh_thunk_kind rh_kind_to_match(rh_thunk_kind kind) {
  return kind == RH_THUNK_RECV ? RH_THUNK_SEND : kind;
}

// The names that the thunk's arguments may use.
rh_scope rh_thunk_names(const rh_thunk *thunk);

// Declares a stream that the thunk enqueues work on or waits for.
rh_status rh_thunk_use_stream(const rh_thunk *thunk, const char *name, uint32_t *stream);

// The `prepare` of every thunk that needs a communicator.
rh_status rh_thunk_request_clique(rh_thunk *thunk);

#endif

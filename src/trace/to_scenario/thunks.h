// One call as a thunk's text, and the buffers and cliques that such thunks use.
#ifndef RH_TRACE_TO_SCENARIO_THUNKS_H
#define RH_TRACE_TO_SCENARIO_THUNKS_H

#include "trace/to_scenario/cliques.h"
#include "trace/to_scenario/reroll_loops.h"

// A rank that left no trace gives each clique a stream, since its order is unknown.
#define RH_STREAM_OF_CLIQUE UINT32_MAX

// All that a thunk's text depends on. It has no padding, and is a key.
typedef struct rh_thunk_key {
  const rh_trace_clique *clique;
  const char *name;
  uint64_t count;
  uint64_t offset; // in the output buffer, since the calls of a group run at once
  int64_t root;    // for a peer, its distance from the rank
  rh_trace_kind kind;
  rh_type type;
  rh_reduction op;
  uint32_t stream;
} rh_thunk_key;

// Start with `{arena}`.
typedef struct rh_thunk_writer {
  rh_arena *arena;
  rh_map pieces;
  rh_map declared;
  RH_VECTOR(const rh_trace_clique *) cliques;
  RH_VECTOR(struct rh_trace_buffer *) buffers;
} rh_thunk_writer;

// The kind of thunk that waits as the call does. A gather is a `reduce`, and a barrier an
// `all_reduce`.
const char *rh_thunk_kind_for(rh_trace_kind kind);

// Whether a scenario would see no difference between the two.
bool rh_thunks_match(const rh_thunk_key *a, const rh_thunk_key *b);

rh_status rh_thunk_write(rh_thunk_writer *writer, const rh_thunk_key *order,
                         const rh_loop_node **piece);

// The keys `cliques` and `buffers`.
void rh_append_declarations(rh_string_builder *text, const rh_thunk_writer *writer);

#endif

// What each rank of a trace runs, as lists of thunks that ranks share where they can. Scenarios are
// written from these, and `diagnose` hands the same ones to the engine.
#ifndef RH_TRACE_TO_SCENARIO_PROGRAMS_H
#define RH_TRACE_TO_SCENARIO_PROGRAMS_H

#include "trace/dry_run.h"
#include "trace/to_scenario/cliques.h"
#include "trace/to_scenario/reroll_loops.h"

// A rank that left no trace gives each clique a stream, since the order of its calls is unknown.
#define RH_STREAM_OF_CLIQUE UINT32_MAX

// A call, or a sync of the device. It has no padding, and so can be a key.
typedef struct rh_trace_thunk {
  const rh_trace_clique *clique; // NULL for a sync
  const char *name;              // or NULL
  uint64_t in_count;
  uint64_t out_count;
  uint64_t offset; // in the output buffer, since the calls of a group run at once
  rh_thunk_kind kind;
  rh_call_variant variant;
  rh_type type;
  rh_reduction op;
  int32_t root; // for a send or a receive, the peer's distance from the rank
  uint32_t stream;
} rh_trace_thunk;

typedef struct rh_trace_program {
  rh_loop_nodes nodes; // each leaf is an rh_trace_thunk
  rh_device_set ranks;
} rh_trace_program;

typedef struct rh_trace_programs {
  RH_VECTOR(rh_trace_program *) all;
  rh_trace_program **by_rank; // NULL for a rank that does nothing
  bool has_scaled_counts;
} rh_trace_programs;

// A thunk, in the program of one rank.
typedef struct rh_trace_site {
  uint32_t rank;
  rh_trace_thunk thunk;
} rh_trace_site;

// Unless `is_whole`, the programs have only the calls that cannot end. They live in `arena`.
//
// A stuck rank never made the calls that others wait for. Its program has them after a sync, so
// that the wait graph leads through it to the cause.
rh_status rh_trace_programs_find(rh_arena *arena, rh_dry_run *run, bool is_whole,
                                 rh_trace_programs *programs);

#endif

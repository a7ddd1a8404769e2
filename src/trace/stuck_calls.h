// Plays calls in the order of their streams, to trim what can end from what cannot, and to find
// which calls must have been launched as one group. Why the rest cannot end is for the wait graph.
#ifndef RH_TRACE_STUCK_CALLS_H
#define RH_TRACE_STUCK_CALLS_H

#include "trace/matching.h"

// What the input leaves open.
typedef struct rh_interpretation {
  bool is_serial;      // each stream of a rank waits for the others
  bool blames_missing; // a rank that left no trace makes no more calls; else it makes all it should
} rh_interpretation;

// Plays either the settled meetings or the others. Sets their `is_met`, and their calls' `launch`
// and `has_run`.
rh_status rh_trace_replay(rh_trace *trace, rh_interpretation reading, bool plays_settled);

// It has begun, and cannot end.
static inline bool rh_call_is_stuck(const rh_trace_call *call) {
  return call->meeting && rh_matched_call_is_open(call->meeting) && call->has_run;
}

// The rank's first such call, or NULL.
const rh_trace_call *rh_rank_stuck_call(const rh_trace_rank *rank);

#endif

// The calls that a scenario has and the input does not: those that stuck ranks never reached, and
// those of ranks that left no trace.
#ifndef RH_TRACE_TO_SCENARIO_MISSING_CALLS_H
#define RH_TRACE_TO_SCENARIO_MISSING_CALLS_H

#include "trace/dry_run.h"

// A call that a rank has not made, at its position in the group.
typedef struct rh_missing_call {
  const rh_trace_match *match;
  uint32_t position;
} rh_missing_call;

typedef struct rh_missing_calls {
  RH_VECTOR(rh_missing_call) calls;
  uint32_t representative; // the first rank that lacks the same calls, which alone has the list
} rh_missing_calls;

// Whether a scenario has the match. A send to a rank that left no trace is left out, unless that
// rank is to blame.
static inline bool rh_match_is_in_scenario(const rh_dry_run *run, const rh_trace_match *match,
                                           bool is_whole) {
  return (is_whole || rh_dry_run_is_open(run, match)) &&
         !(rh_event_is_message(match->calls) && match->has_missing &&
           !run->interpretation.blames_missing);
}

// Gives a list for each rank, in `arena`.
rh_status rh_missing_calls_find(rh_arena *arena, const rh_dry_run *run, bool is_whole,
                                rh_missing_calls **by_rank);

#endif

// The calls that a scenario has and the input does not: those that stuck ranks never reached, and
// those of ranks that left no trace.
#ifndef RH_TRACE_TO_SCENARIO_MISSING_CALLS_H
#define RH_TRACE_TO_SCENARIO_MISSING_CALLS_H

#include "trace/stuck_calls.h"

// A call that a rank has not made, at its position in the group.
typedef struct rh_missing_call {
  const rh_matched_call *meeting;
  uint32_t position;
} rh_missing_call;

typedef struct rh_missing_calls {
  RH_VECTOR(rh_missing_call) debts;
  uint32_t model; // the first rank that owes just the same, which alone has the list
} rh_missing_calls;

// Whether a scenario has the meeting. A send to a rank that left no trace is left out, unless that
// rank is to blame.
static inline bool rh_matched_call_is_written(const rh_matched_call *meeting,
                                              rh_interpretation reading, bool is_whole) {
  return (is_whole || rh_matched_call_is_open(meeting)) &&
         !(rh_trace_is_transfer(meeting->calls) && meeting->has_missing && !reading.blames_missing);
}

// Gives a debtor for each rank, in `arena`.
rh_status rh_missing_calls_find(rh_arena *arena, const rh_trace *trace, rh_interpretation reading,
                                bool is_whole, rh_missing_calls **debtors);

#endif

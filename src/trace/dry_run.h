// A dry run takes a trace's calls in the order of their streams. It infers which calls were
// launched as one group, which the engine must be told, and trims the calls that can end. The
// engine's wait graph says why the rest cannot.
#ifndef RH_TRACE_DRY_RUN_H
#define RH_TRACE_DRY_RUN_H

#include "trace/matching.h"

// Answers to what the input leaves open.
typedef struct rh_interpretation {
  bool is_serial;      // each stream of a rank waits for the others
  bool blames_missing; // a rank that left no trace makes no more calls; else it makes all it should
  bool is_ungrouped;   // calls that may have been launched as one group were not
} rh_interpretation;

typedef struct rh_call_progress {
  uint32_t launch : 30; // the event's, or that of the launch that it must have been part of
  bool has_started : 1;
  bool has_retired : 1; // it has ended, and so have all calls before it
} rh_call_progress;

typedef struct rh_match_progress {
  uint32_t started : 31;
  bool has_ended : 1;
} rh_match_progress;

// Start with `{trace}`. The tables live in the trace's arena.
typedef struct rh_dry_run {
  rh_trace *trace;
  rh_interpretation interpretation;
  rh_call_progress **calls;   // by rank, and by index among its events
  rh_match_progress *matches; // by index
} rh_dry_run;

// Runs the matches that are not settled, in place of any earlier run.
rh_status rh_dry_run_unsettled(rh_dry_run *run, rh_interpretation interpretation);

// Infers the launches of the settled matches too.
rh_status rh_dry_run_settled(rh_dry_run *run);

static inline rh_call_progress *rh_dry_run_progress(const rh_dry_run *run,
                                                    const rh_trace_event *call) {
  return &run->calls[call->rank][call - run->trace->ranks[call->rank].events.items];
}

// Whether the match cannot end.
static inline bool rh_dry_run_is_open(const rh_dry_run *run, const rh_trace_match *match) {
  return !match->is_settled && !run->matches[match->index].has_ended;
}

// Whether the call has started, and cannot end.
static inline bool rh_dry_run_is_stuck(const rh_dry_run *run, const rh_trace_event *call) {
  return call->match && rh_dry_run_is_open(run, call->match) &&
         rh_dry_run_progress(run, call)->has_started;
}

// Returns the rank's first such call, or NULL.
const rh_trace_event *rh_dry_run_stuck_call(const rh_dry_run *run, uint32_t rank);

// Takes the matches that cannot end out of the trace.
void rh_dry_run_drop_open(const rh_dry_run *run);

#endif

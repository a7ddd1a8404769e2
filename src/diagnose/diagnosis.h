// Finds from a trace whether a job hung, and which ranks are to blame.
#ifndef RH_DIAGNOSE_DIAGNOSIS_H
#define RH_DIAGNOSE_DIAGNOSIS_H

#include "trace/evidence.h"
#include "trace/to_scenario/programs.h"

// The ranks whose first unfinished call is in one match.
typedef struct rh_match_front {
  uint32_t ranks : 31;
  bool has_started : 1; // the input says so of at least one
} rh_match_front;

typedef struct rh_diagnosis {
  rh_trace *trace;
  rh_dry_run run;         // under the interpretation that gave the cause
  rh_match_front *fronts; // by a match's index
  rh_trace_verdict verdict;
  rh_cause cause;
  const char *doubt;              // why it is inconclusive
  bool is_reproducible;           // the engine found the cause, so a scenario can show it
  rh_trace_site site;             // where the engine found it
  uint32_t line;                  // of that site, once the reproducer is written
  const rh_trace_match *mismatch; // for that cause
  bool is_tied;                   // nothing shows which side of it is wrong, so `culprits` has all
  const rh_fact *reported;        // the first error, or the report that a rank does not answer
  rh_device_set culprits;   // none if no rank differs from the rest, or the one at fault is unknown
  rh_device_set waiting;    // the others that are stuck
  rh_device_set missing;    // left no trace
  rh_device_set unfinished; // have a call that is not shown to have ended
} rh_diagnosis;

// Judges by all the evidence. The diagnosis may be of one of the trace's `others`.
rh_status rh_diagnose_job(rh_trace *trace, rh_diagnosis *diagnosis);

// Judges by the calls of this trace. All of the diagnosis lives in its arena.
rh_status rh_diagnose(rh_trace *trace, rh_diagnosis *diagnosis);

// Writes the calls that cannot end, of a diagnosis that is reproducible.
rh_status rh_diagnosis_write_reproducer(rh_diagnosis *diagnosis, const char **text);

// Writes all calls. If nothing is wrong, those that were under way are first taken out of the
// trace, so that the scenario ends.
rh_status rh_diagnosis_write_scenario(rh_diagnosis *diagnosis, const char **text);

// Turns a cause into a verdict, by how far the input can be trusted.
void rh_diagnosis_weigh(rh_diagnosis *diagnosis);

// Returns the rank's first call that the input shows not to have ended, or NULL. A source that
// lacks completion shows that only of the creation of a communicator.
const rh_trace_event *rh_unfinished_call(const rh_trace *trace, uint32_t rank);

// Returns the first call of the rank's that others have finished and it has not, or NULL.
const rh_trace_event *rh_lagging_call(const rh_trace *trace, uint32_t rank);

// Whether no rank's host got further past the call that it is stuck in than a launch queue allows.
bool rh_do_hosts_stop_soon(const rh_dry_run *run);

// Whether the job hung of a mismatch for which no rank can be blamed.
static inline bool rh_is_tied_hang(const rh_diagnosis *d) {
  return d->verdict == RH_TRACE_HANG && d->cause == RH_CAUSE_MISMATCH && d->is_tied;
}

bool rh_ranks_have(const rh_device_set *ranks, uint32_t rank);

#endif

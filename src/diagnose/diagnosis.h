// Whether a job hung, and whose fault it is.
#ifndef RH_DIAGNOSE_DIAGNOSIS_H
#define RH_DIAGNOSE_DIAGNOSIS_H

#include "trace/stuck_calls.h"

typedef enum rh_trace_verdict {
  RH_TRACE_HEALTHY,
  RH_TRACE_HANG,
  RH_TRACE_INCONCLUSIVE,
} rh_trace_verdict;

typedef enum rh_cause {
  RH_CAUSE_NONE,
  RH_CAUSE_ABSENT,  // the culprits never made a call that others wait in
  RH_CAUSE_MISSING, // others wait for ranks that left no trace
  RH_CAUSE_CYCLE,
  RH_CAUSE_MISMATCH,
  RH_CAUSE_UNFINISHED, // all calls match, but the culprits' did not end
} rh_cause;

typedef struct rh_diagnosis {
  rh_trace *trace;
  rh_trace_verdict verdict;
  rh_cause cause;
  const char *doubt; // why it is inconclusive
  rh_interpretation reading;
  const char *reproducer;          // NULL unless the wait graph found the cause
  uint32_t line;                   // of the reproducer
  const rh_matched_call *mismatch; // for that cause
  rh_device_set culprits;
  rh_device_set waiting;    // the others that are stuck
  rh_device_set missing;    // left no trace
  rh_device_set unfinished; // have a call that did not end, or in logs closed no communicator
} rh_diagnosis;

// Leaves the trace replayed under the diagnosis's reading. All lives in the trace's arena.
rh_status rh_diagnose(rh_trace *trace, rh_diagnosis *diagnosis);

// Turns a cause into a verdict, by how far the input can be trusted.
void rh_diagnosis_weigh(rh_diagnosis *diagnosis);

// The rank's first call that the input shows not to have ended, or NULL. Logs show that only of
// the making of a communicator.
const rh_trace_call *rh_unfinished_call(const rh_trace *trace, uint32_t rank);

bool rh_ranks_have(const rh_device_set *ranks, uint32_t rank);

#endif

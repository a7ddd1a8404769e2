// Hands the calls that cannot end to the engine, which finds the ranks that are to blame.
#ifndef RH_DIAGNOSE_WAIT_ANALYSIS_H
#define RH_DIAGNOSE_WAIT_ANALYSIS_H

#include "trace/to_scenario/programs.h"

typedef struct rh_wait_analysis {
  bool is_mismatch;       // or else a deadlock
  rh_device_set culprits; // sorted, in the trace's arena; none if the engine ends all calls
  rh_trace_site site;     // the call that is nearest to the cause
} rh_wait_analysis;

// Some match of the dry run must be open.
rh_status rh_analyse_waits(rh_dry_run *run, rh_wait_analysis *analysis);

#endif

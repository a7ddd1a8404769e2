// Records the diagnosis of a real job as a run, whose outcome is its verdict.
#ifndef RH_RECORD_DIAGNOSIS_H
#define RH_RECORD_DIAGNOSIS_H

#include "rehearse/tools/diagnose.h"
#include "store/record.h"

// "healthy", "hang", "failed" or "inconclusive".
const char *rh_trace_verdict_name(rh_trace_verdict verdict);

// `path` is the first of the job's, and names the run. `tag` may be NULL. The store is open.
rh_status rh_record_diagnosis(rh_store *store, const rh_hang_report *report, const char *path,
                              const char *tag, rh_uuid *id);

#endif

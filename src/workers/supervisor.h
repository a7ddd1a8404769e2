// Runs a job on a real backend. Even ncclCommAbort can block for ever, so the GPUs are driven by
// worker processes, and the deadline and the result belong to this one, which never touches CUDA.
#ifndef RH_WORKERS_SUPERVISOR_H
#define RH_WORKERS_SUPERVISOR_H

#include <jansson.h>

#include "backends/run_setup.h"

typedef struct rh_run_report {
  const rh_backend_entry *backend; // the look-alike, if that is what the nccl backend found
  rh_result *result;
  json_t *environment; // the `versions` and `hardware` that workers found, or NULL
} rh_run_report;

// A rank that has aborted makes its clique anew when the job runs again, and would wait for ever
// for the ranks that have not. So a job with an `abort` gets no warm-up.
bool rh_can_warm_up(const rh_job *job);

// RH_UNAVAILABLE if the backend cannot run the job here. A timeout or a lost worker is a result.
// The caller frees the report's result and environment whatever happens. No worker is left
// afterwards. The setup's time limit is the deadline of each pass.
rh_status rh_supervise(const rh_backend_entry *backend, const rh_prepared_run *run,
                       rh_run_report *report);

#endif

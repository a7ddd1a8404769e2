// Runs a job on a real backend. Even ncclCommAbort can block for ever, so the GPUs are driven by
// worker processes, and the deadline and the result belong to this one, which never touches CUDA.
#ifndef RH_WORKERS_SUPERVISOR_H
#define RH_WORKERS_SUPERVISOR_H

#include <jansson.h>

#include "backends/backends.h"
#include "real/mpi/dynamic_module.h"
#include "real/timing.h"
#include "rehearse/cluster.h"
#include "rehearse/scenario.h"
#include "rehearse/sim.h"

typedef struct rh_real_run {
  const rh_backend_entry *backend;
  const rh_mpi *launcher; // NULL unless mpirun or srun started this process
  const rh_scenario *scenario;
  const rh_setting *settings;
  size_t setting_count;
  rh_job *job;                // built from those
  rh_cluster_options options; // the time limit is each pass's deadline
  int64_t warmups;            // negative leaves it to the backend
  bool shares_gpu;
  rh_timing_policy timing;
  rh_method method;          // for the collectives that can use it and have none of their own
  const rh_machine *machine; // gives the time of a `compute` that has none
} rh_real_run;

typedef struct rh_real_report {
  rh_result *result;
  json_t *facts;                   // `versions` and `hardware`; NULL if no worker got that far
  const rh_backend_entry *backend; // the look-alike, if that is what the nccl backend found
} rh_real_report;

// A rank that has aborted makes its clique anew when the job runs again, and would wait for ever
// for the ranks that have not. So a job with an `abort` gets no warm-up.
bool rh_can_warm_up(const rh_job *job);

// RH_UNAVAILABLE if the backend cannot run the job here. A timeout or a lost worker is a result.
// The caller frees the report's result and facts whatever happens. No worker is left afterwards.
rh_status rh_supervise(const rh_real_run *run, rh_real_report *report);

#endif

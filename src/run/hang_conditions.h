// Says what a hang depends on, by running the job again under kinder assumptions.
#ifndef RH_RUN_HANG_CONDITIONS_H
#define RH_RUN_HANG_CONDITIONS_H

#include "rehearse/run.h"

// Adds a line to the deadlock of `result`, which came from a run with these options. The backend
// must be free.
rh_status rh_explain_hang(rh_job *job, rh_backend *backend, rh_cluster_options options,
                          const rh_run_options *run_options, rh_result *result);

#endif

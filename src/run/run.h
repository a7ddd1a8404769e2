// Runs a whole job in a run mode, as the search and the shrinker do.
#ifndef RH_RUN_RUN_H
#define RH_RUN_RUN_H

#include "rehearse/run.h"
#include "runtime/run_mode.h"

// The arguments of rh_run, and a mode or NULL.
typedef struct rh_run_request {
  rh_job *job;
  rh_backend *backend;
  rh_cluster_options options;
  const rh_run_options *run_options;
  const rh_run_mode *mode;
} rh_run_request;

rh_status rh_run_in_mode(const rh_run_request *request, rh_result **result);

#endif

// What the options of `run` ask for.
#ifndef RH_CLI_RUN_PLAN_H
#define RH_CLI_RUN_PLAN_H

#include "cli/backends.h"
#include "cli/inputs.h"
#include "rehearse/cluster.h"

typedef struct rh_run_plan {
  rh_words paths;
  rh_sweep sweep;
  RH_VECTOR(const rh_backend_choice *) backends;
  const char *machine;
  const char *tag;
  int64_t repeat;
  int64_t warmups; // negative if not given
  bool shares_gpu;
  bool is_forced;
  const rh_mpi *launcher; // NULL unless mpirun or srun started this process
  rh_cluster_options options;
} rh_run_plan;

extern const rh_option rh_run_options_table[];

rh_status rh_run_plan_read(rh_invocation *call, rh_run_plan *plan);

#endif

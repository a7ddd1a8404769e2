// Makes sweeps of the Inspector's records: one for each job, collective and shape of communicator.
#ifndef RH_IMPORT_NCCL_INSPECTOR_SWEEPS_H
#define RH_IMPORT_NCCL_INSPECTOR_SWEEPS_H

#include "import/nccl_inspector/records.h"

typedef struct rh_inspected_job {
  const char *path; // of its first file
  rh_nccl_tests tests;
} rh_inspected_job;

typedef RH_VECTOR(rh_inspected_job) rh_inspected_jobs;

// Call it once, after the last file. A job with no timed collective is left out.
rh_status rh_inspector_make_sweeps(rh_arena *arena, rh_inspector_records *records,
                                   rh_inspected_jobs *jobs);

#endif

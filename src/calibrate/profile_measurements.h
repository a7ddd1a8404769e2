// The transfers of profiled jobs that a machine can be fitted to.
#ifndef RH_CALIBRATE_PROFILE_MEASUREMENTS_H
#define RH_CALIBRATE_PROFILE_MEASUREMENTS_H

#include "importers/importer.h"
#include "sim/calibration/predict.h"

// One job, from its traces or from the database.
typedef struct rh_profiled_job {
  const char *source;
  const char *gpu; // these two are NULL if unknown
  const char *nccl_version;
  rh_measurements rows; // one for each shape of transfer; never none
} rh_profiled_job;

typedef RH_VECTOR(rh_profiled_job) rh_profiled_jobs;

// Appends the jobs of a batch of traces. One that cannot be used is reported.
rh_status rh_measure_profiles(const rh_import_batch *batch, rh_profiled_jobs *jobs);

// Appends the runs from traces that an id, a tag or a backend selects, which may be none.
rh_status rh_measure_stored_profiles(rh_import_state *state, const char *selector,
                                     rh_profiled_jobs *jobs);

#endif

// Gathers the measured times that a machine is fitted to, from output of nccl-tests, profiler
// traces and imported runs.
#ifndef RH_CALIBRATE_INPUTS_H
#define RH_CALIBRATE_INPUTS_H

#include "importers/importer.h"
#include "sim/calibration/predict.h"

// The rows that one sweep or one profiled job gave.
typedef struct rh_calibration_part {
  const char *place;
  size_t first;
  size_t count;
} rh_calibration_part;

typedef struct rh_calibration_inputs {
  rh_measurements rows;
  RH_VECTOR(rh_calibration_part) parts;
  const char *nccl_version; // of the last part that names a release 2.x, or NULL
} rh_calibration_inputs;

// Reads the paths of the state's options, and reports each input that cannot be used. A path that
// names no file may select imported runs. The inputs live in the state's arena.
rh_status rh_calibration_inputs_read(rh_import_state *state, rh_calibration_inputs *inputs);

#endif

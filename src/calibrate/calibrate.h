// Fits a machine to the files that a cluster's benchmarks and profiler wrote, and judges the fit.
#ifndef RH_CALIBRATE_CALIBRATE_H
#define RH_CALIBRATE_CALIBRATE_H

#include "import/nccl_tests/nccl_tests.h"
#include "rehearse/tools/store.h"
#include "rehearse/tools/types.h"
#include "sim/calibration/calibration.h"

typedef struct rh_calibrate_options {
  rh_text_list paths; // files, folders and selectors of imported runs
  const rh_machine *base;
  const char *output;   // the file that the caller will write, which must be no input
  rh_sweep_shape given; // what output of nccl-tests may not show
  rh_listener listener;
} rh_calibrate_options;

typedef struct rh_machine_fit {
  rh_machine machine;
  size_t row_count;
  size_t part_count;       // of sweeps and profiled jobs
  rh_errors before, after; // of the base and of a trial fit, on the rows held back from that
  bool is_poor;            // the machine should not be used
} rh_machine_fit;

// Fails unless every input can be used.
rh_status rh_calibrate_files(rh_store *store, const rh_calibrate_options *options,
                             rh_machine_fit *fit);

// One sentence on the errors before and after.
rh_short_string rh_format_fit_errors(const rh_machine_fit *fit);

// Gives the text of the machine file, which lives in `arena`.
rh_status rh_machine_fit_write(rh_arena *arena, const rh_calibrate_options *options,
                               const rh_machine_fit *fit, const char **file);

#endif

// The rows of an nccl-tests sweep that a machine can be fitted to.
#ifndef RH_WORKLOADS_BENCH_CALIBRATION_ROWS_H
#define RH_WORKLOADS_BENCH_CALIBRATION_ROWS_H

#include "import/nccl_tests/nccl_tests.h"
#include "sim/calibration/predict.h"

// Appends the rows, with the time out of place where a row has both. `omission` says what was left
// out and why, and is NULL if every row that moved data was taken.
rh_status rh_sweep_measurements(rh_arena *arena, const rh_measured_sweep *sweep,
                                rh_measurements *rows, const char **omission);

// RH_THUNK_KIND_COUNT if the simulator has no formula for it.
rh_thunk_kind rh_benchmark_kind(rh_benchmark benchmark);

#endif

// Rows of nccl-tests, and what a machine makes of them without running anything.
#ifndef RH_SIM_CALIBRATION_PREDICT_H
#define RH_SIM_CALIBRATION_PREDICT_H

#include "sim/cost/nccl_tuning.h"

typedef struct rh_measurement {
  rh_collective_desc request; // a send stands for `sendrecv`, in which each rank sends to the next
  uint32_t ranks;
  uint32_t gpus_per_node;
  uint32_t gpus_per_thread;
  rh_method forced;           // over the machine's own
  double time;                // in nanoseconds; above 0
  uint32_t job_gpus_per_node; // if its ranks were only one group of a larger job; else 0
} rh_measurement;

typedef RH_VECTOR(rh_measurement) rh_measurements;

// The part of a prediction that does not follow a machine's figures smoothly.
typedef struct rh_row_plan {
  rh_layout layout;
  rh_plan plan;
} rh_row_plan;

// Each fills in one entry for every row. A plan needs its layout.
void rh_lay_out(const rh_machine *machine, const rh_measurements *rows, rh_row_plan *settings);
void rh_plan_rows(const rh_machine *machine, const rh_measurements *rows, rh_row_plan *settings);

// nccl-tests enqueues its calls back to back, so each takes the longer of the host's time and the
// device's.
void rh_time_rows(const rh_machine *machine, const rh_measurements *rows,
                  const rh_row_plan *settings, double *times);

// All three steps. The times live in `arena`.
rh_status rh_predict(rh_arena *arena, const rh_machine *machine, const rh_measurements *rows,
                     double **times);

// From this size on, bandwidth decides a time.
#define RH_LARGE_BYTES (64.0 * 1024 * 1024)

// Of |predicted / measured - 1|. With no rows, the figures are NaN.
typedef struct rh_errors {
  size_t rows;
  double median;
  double ninetieth; // percentile
} rh_errors;

// Over the rows of at least `least_bytes`.
rh_status rh_errors_of(const rh_machine *machine, const rh_measurements *rows, double least_bytes,
                       rh_errors *errors);

#endif

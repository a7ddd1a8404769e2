// Predicts the times of nccl-tests' rows from the cost formulae alone, without a simulation.
#ifndef RH_SIM_CALIBRATION_PREDICT_H
#define RH_SIM_CALIBRATION_PREDICT_H

#include "sim/cost/nccl_tuning.h"

typedef struct rh_measurement {
  rh_collective_desc
      collective; // a send stands for `sendrecv`, in which each rank sends to the next
  uint32_t ranks;
  uint32_t gpus_per_node;
  uint32_t gpus_per_thread;
  rh_method forced;           // overrides the machine's
  double time;                // in nanoseconds; above 0
  uint32_t job_gpus_per_node; // if its ranks were only one group of a larger job; else 0
} rh_measurement;

typedef RH_VECTOR(rh_measurement) rh_measurements;

// The part of a prediction that is not a smooth function of the machine's parameters.
typedef struct rh_row_tuning {
  rh_layout layout;
  rh_call_tuning tuning;
} rh_row_tuning;

// Each fills in one entry for every row. A tuning needs its layout.
void rh_lay_out_rows(const rh_machine *machine, const rh_measurements *rows,
                     rh_row_tuning *tunings);
void rh_tune_rows(const rh_machine *machine, const rh_measurements *rows, rh_row_tuning *tunings);

// nccl-tests enqueues its calls back to back, so each takes the longer of the host's time and the
// device's.
void rh_time_rows(const rh_machine *machine, const rh_measurements *rows,
                  const rh_row_tuning *tunings, double *times);

// Runs the three steps above. The times live in `arena`.
rh_status rh_predict(rh_arena *arena, const rh_machine *machine, const rh_measurements *rows,
                     double **times);

typedef struct rh_row_prediction {
  double time, low, high;
  rh_range_kind kind; // that decides most of the range
} rh_row_prediction;

rh_row_prediction rh_predict_row(const rh_machine *machine, const rh_measurement *row);

// Sorts the values. Returns NaN if there are none.
double rh_percentile(double *values, size_t count, double share);

// From this size on, bandwidth decides a time.
#define RH_LARGE_BYTES (64.0 * 1024 * 1024)

// Statistics of |predicted / measured - 1|, which are NaN if there are no rows.
typedef struct rh_errors {
  size_t rows;
  double median;
  double p90;
} rh_errors;

// Counts only the rows of at least `least_bytes`.
rh_status rh_errors_of(const rh_machine *machine, const rh_measurements *rows, double least_bytes,
                       rh_errors *errors);

#endif

// What a benchmark measures, in the terms of nccl-tests' options.
#ifndef RH_WORKLOADS_BENCH_SETUP_H
#define RH_WORKLOADS_BENCH_SETUP_H

#include "import/nccl_tests/nccl_tests.h"

// Whose time a row shows.
typedef enum rh_average {
  RH_AVERAGE_FIRST,
  RH_AVERAGE_MEAN,
  RH_AVERAGE_LEAST,
  RH_AVERAGE_MOST,
} rh_average;

typedef struct rh_bench_setup {
  rh_measured_sweep sweep; // its rows, in the order in which they run, have no times yet
  uint32_t threads;        // in a process
  uint32_t processes;
  uint64_t least_bytes;
  uint64_t most_bytes;
  uint64_t step_bytes;
  uint32_t step_factor; // used in place of the step if it is more than 1
  uint32_t warmups;
  bool checks;
  bool is_real; // it runs on a real backend
  rh_average average;
} rh_bench_setup;

#endif

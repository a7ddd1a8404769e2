// The scenario that measures one row of `bench`.
#ifndef RH_WORKLOADS_BENCH_SCENARIO_H
#define RH_WORKLOADS_BENCH_SCENARIO_H

#include "rehearse/scenario.h"
#include "workloads/bench/setup.h"

// A row is timed twice. The index of each half is whether it is in place.
enum {
  RH_BENCH_HALVES = 2
};

// The scenario's lines by which a result refers to the thunks and the check of one half.
typedef struct rh_bench_half {
  uint32_t start; // the sync before the timed calls
  uint32_t call;
  uint32_t end;   // the sync after them
  uint32_t check; // the expectation of its output, or 0 if it has none
} rh_bench_half;

typedef struct rh_bench_handles {
  rh_bench_half halves[RH_BENCH_HALVES];
} rh_bench_handles;

// A half times `launches` launches, each of a graph or else of a call or a group.
typedef struct rh_bench_counts {
  uint32_t launches;
  uint32_t calls_in_launch;
} rh_bench_counts;

rh_bench_counts rh_bench_counts_of(const rh_bench_setup *setup);

// The caller destroys the scenario.
rh_status rh_bench_scenario_create(const rh_bench_setup *setup, const rh_measured_row *row,
                                   rh_scenario **scenario, rh_bench_handles *handles);

#endif

// Works out the times and bandwidths of a row from the result of its scenario.
#ifndef RH_WORKLOADS_BENCH_TIMING_H
#define RH_WORKLOADS_BENCH_TIMING_H

#include "rehearse/result.h"
#include "workloads/bench/scenario.h"

// Fills in both halves of the row, from a run that completed.
rh_status rh_bench_time_row(rh_arena *scratch, const rh_bench_setup *setup,
                            const rh_bench_handles *handles, const rh_result *result,
                            rh_measured_row *row);

// The algorithm that the simulator used most for the calls out of place, or NULL if the result does
// not say.
const rh_algorithm_use *rh_bench_algorithm(const rh_bench_handles *handles,
                                           const rh_result *result);

#endif

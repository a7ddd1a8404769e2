// What the result of a row's scenario says of its timed calls.
#ifndef RH_CLI_BENCH_TIMING_H
#define RH_CLI_BENCH_TIMING_H

#include "cli/options/bench_options.h"

// Fills in both halves of the row, from a run that completed.
rh_status rh_bench_time_row(rh_arena *scratch, const rh_bench_plan *plan, const rh_result *result,
                            rh_measured_row *row);

// How the simulator did them. NULL if the result does not say.
const rh_algorithm_use *rh_bench_algorithm(const rh_result *result);

#endif

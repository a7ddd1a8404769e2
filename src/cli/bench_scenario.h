// The scenario that measures one row of `bench`, and the times that its result holds.
#ifndef RH_CLI_BENCH_SCENARIO_H
#define RH_CLI_BENCH_SCENARIO_H

#include "cli/bench_plan.h"

rh_status rh_bench_scenario_write(rh_text *text, const rh_bench_plan *plan,
                                  const rh_measured_row *row);

// Fills in both halves of the row, from a run that completed.
rh_status rh_bench_scenario_time(rh_arena *scratch, const rh_bench_plan *plan,
                                 const rh_result *result, rh_measured_row *row);

// How the simulator did the timed calls. NULL if the result does not say.
const rh_algorithm_use *rh_bench_scenario_algorithm(const rh_result *result);

#endif

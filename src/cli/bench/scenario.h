// The scenario that measures one row of `bench`.
#ifndef RH_CLI_BENCH_SCENARIO_H
#define RH_CLI_BENCH_SCENARIO_H

#include "cli/options/bench_options.h"

// The names by which a result tells of one half of a row.
typedef struct rh_bench_phase {
  const char *buffer; // that has its output
  const char *start;  // these three are thunks
  const char *call;
  const char *end;
} rh_bench_phase;

// Out of place, and then in place.
extern const rh_bench_phase rh_bench_halves[2];

// A half times `launches` launches, each of a graph or else of a call or a group.
typedef struct rh_bench_counts {
  uint32_t launches;
  uint32_t calls_in_launch;
} rh_bench_counts;

rh_bench_counts rh_bench_counts_of(const rh_bench_plan *plan);

// The text lives in `arena`.
rh_status rh_bench_scenario_write(rh_arena *arena, const rh_bench_plan *plan,
                                  const rh_measured_row *row, const char **text);

#endif

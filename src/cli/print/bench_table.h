// Prints a sweep as nccl-tests does, or as JSON.
#ifndef RH_CLI_PRINT_BENCH_TABLE_H
#define RH_CLI_PRINT_BENCH_TABLE_H

#include <jansson.h>

#include "backends/run_setup.h"
#include "workloads/bench/setup.h"

// Start with the plans, the format and an arena for `methods`.
typedef struct rh_bench_table {
  const rh_bench_setup *setup;
  const rh_run_setup *run;
  bool is_json;
  rh_string_builder methods; // where the simulator's algorithm or protocol changes
  rh_short_string method;
  rh_short_string ranges[2]; // of the first row and the last
  const char *machine_name;  // NULL unless it is simulated
  bool is_beyond_measured_scale;
  size_t rows;
  double busbw_sum;
  double wrong;
  bool is_checked;
  const char *member; // what tells this table from the command's others, or NULL
} rh_bench_table;

// The header comes with the first row, when the setup's sweep has its backend and clock. `run` is
// empty if the row was not recorded, and `use` may be NULL.
rh_status rh_bench_table_add(rh_bench_table *table, const rh_measured_row *row, const char *run,
                             const rh_algorithm_use *use);

void rh_bench_table_end(const rh_bench_table *table);

#endif

// --shrink, which `run` and `check` share.
#ifndef RH_CLI_OPTIONS_SHRINK_FLAG_H
#define RH_CLI_OPTIONS_SHRINK_FLAG_H

#include "cli/options/run_matrix.h"

// Entries for a command's table of options.
// clang-format off
#define RH_SHRINK_OPTIONS                                                               \
  {RH_OPT_SHRINK, "OUT.yaml", "write the smallest scenario that fails in the same way"},     \
  {RH_OPT_SHRINK_BUDGET, "T", "stop shrinking after this long (default 30s)"}
// clang-format on

typedef struct rh_shrink_order {
  const char *path; // NULL if nothing is to be shrunk, or no more
  rh_nanoseconds budget;
} rh_shrink_order;

// Refuses now what would fail after the runs. The plan has its paths.
rh_status rh_shrink_order_read(rh_invocation *cli, const rh_run_plan *plan, rh_shrink_order *order);

// These shrink the first trial that they are given, which has failed, and report what goes wrong.
void rh_shrink_run(const rh_run_config *config, const rh_backend_choice *backend,
                   rh_outcome outcome);
void rh_shrink_search(const rh_run_config *config, const rh_search_options *options,
                      uint64_t schedules, const rh_witness *witness);

// Says so if nothing came to be shrunk.
void rh_shrink_order_close(const rh_invocation *cli, const rh_shrink_order *order);

#endif

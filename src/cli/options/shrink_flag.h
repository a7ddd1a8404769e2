// Carries out --shrink for `run` and `check`.
#ifndef RH_CLI_OPTIONS_SHRINK_FLAG_H
#define RH_CLI_OPTIONS_SHRINK_FLAG_H

#include "cli/options/command.h"
#include "reproduce/shrink_failure.h"

// Entries for a command's table of options.
// clang-format off
#define RH_SHRINK_OPTIONS                                                               \
  {RH_OPT_SHRINK, "OUT.yaml", "write the smallest scenario that fails in the same way"},     \
  {RH_OPT_SHRINK_BUDGET, "T", "stop shrinking after this long (default 30s)"}
// clang-format on

typedef struct rh_shrink_flag {
  rh_invocation *cli;
  const char *path; // NULL if the flag was not given, or a failure has been shrunk
  rh_nanoseconds budget;
} rh_shrink_flag;

// Refuses now what would fail after the runs.
rh_status rh_shrink_flag_read(rh_invocation *cli, const rh_run_setup *setup, const rh_words *paths,
                              rh_shrink_flag *flag);

// Shrinks the first failure that it is given, and reports what goes wrong.
void rh_shrink_flag_apply(rh_shrink_flag *flag, rh_failure failure);

// Tells the user if there was no failure to shrink.
void rh_shrink_flag_close(const rh_shrink_flag *flag);

#endif

// The options by which `runs`, `history` and `prune` choose among the recorded runs.
#ifndef RH_CLI_OPTIONS_RUN_FILTER_H
#define RH_CLI_OPTIONS_RUN_FILTER_H

#include "cli/options/command.h"
#include "store/read_runs.h"

// clang-format off
#define RH_FILTER_OPTIONS                                                                  \
  {RH_OPT_TAG, "NAME", "only runs with this tag"},                                         \
  {RH_OPT_BACKEND, "B", "only runs on this backend"},                                      \
  {RH_OPT_SINCE, "DATE", "only runs from then on: 2026-03-31, 2026-03-31T14:00 (UTC) or 30d"}, \
  {RH_OPT_BEFORE, "DATE", "only earlier runs"}
#define RH_SCENARIO_FILTER_OPTION {RH_OPT_SCENARIO, "NAME", "only runs of this scenario or file"}
#define RH_FAILED_OPTION {RH_OPT_FAILED, NULL, "only runs that did not pass"}
#define RH_LAST_OPTION {RH_OPT_LAST, "N", "only the latest N"}
// clang-format on

// The store is open.
rh_status rh_run_filter_read(rh_invocation *cli, rh_run_filter *filter);

#endif

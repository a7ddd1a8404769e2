// Runs from profiler traces, as people read them.
#ifndef RH_CLI_PRINT_PROFILE_H
#define RH_CLI_PRINT_PROFILE_H

#include "cli/print/output.h"

// What its import assumed, its steps, and its straggler. Other runs have none of these.
rh_status rh_present_profile(const json_t *run);

// Of a comparison that has `transfers`.
rh_status rh_present_transfers(const json_t *comparison);

#endif

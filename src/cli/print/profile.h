// Prints what only a run from profiler traces has.
#ifndef RH_CLI_PRINT_PROFILE_H
#define RH_CLI_PRINT_PROFILE_H

#include "cli/print/output.h"

// Prints what its import assumed, its steps, and its straggler. Other runs have none of these.
rh_status rh_print_profile(const json_t *run);

// Prints the `transfers` of a comparison that has them.
rh_status rh_print_transfers(const json_t *comparison);

#endif

// Prints where a simulated run's time went.
#ifndef RH_CLI_PRINT_BREAKDOWN_H
#define RH_CLI_PRINT_BREAKDOWN_H

#include "cli/print/output.h"

// Takes a run with its detail. Prints nothing for one that was not simulated.
rh_status rh_print_breakdown(const json_t *run);

#endif

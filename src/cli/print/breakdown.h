// Why a simulated run took its time, as people read it.
#ifndef RH_CLI_PRINT_BREAKDOWN_H
#define RH_CLI_PRINT_BREAKDOWN_H

#include "cli/print/output.h"

// Takes a run with its detail. Prints nothing for one that has no answers.
rh_status rh_present_answers(const json_t *run);

#endif

// Refuses options that contradict each other, and names those that a backend does not use.
#ifndef RH_CLI_OPTIONS_OPTION_EFFECTS_H
#define RH_CLI_OPTIONS_OPTION_EFFECTS_H

#include "cli/options/command.h"

rh_status rh_check_assume_option(rh_invocation *cli);
rh_status rh_check_run_options(rh_invocation *cli);
rh_status rh_check_bench_options(rh_invocation *cli);

#endif

// Refuses options that contradict each other, and names those that a backend does not heed.
#ifndef RH_CLI_OPTIONS_OPTION_EFFECTS_H
#define RH_CLI_OPTIONS_OPTION_EFFECTS_H

#include "cli/command.h"

rh_status rh_check_option_effects(rh_invocation *cli, const rh_command *command);

#endif

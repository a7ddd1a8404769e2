// Refuses an option that the rest of the command line leaves with no effect.
#ifndef RH_CLI_OPTION_EFFECTS_H
#define RH_CLI_OPTION_EFFECTS_H

#include "cli/command.h"

rh_status rh_check_option_effects(rh_invocation *call, const rh_command *command);

#endif

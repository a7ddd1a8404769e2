// Reads the lists that make a sweep: those of --set, --machine, --algorithm, --protocol and --seed.
#ifndef RH_CLI_OPTIONS_PARAMETER_SWEEP_H
#define RH_CLI_OPTIONS_PARAMETER_SWEEP_H

#include "cli/options/command.h"
#include "sweep/axes.h"

// Refuses a parameter that none of several scenarios has. A single scenario reports that when it is
// built. With no `paths`, --set names only figures of the machine.
rh_status rh_parameter_sweep_read(rh_invocation *cli, const rh_words *paths, rh_axes *axes);

#endif

// Changes single figures of a machine by their names, as --set does.
#ifndef RH_SIM_MACHINE_FIGURES_H
#define RH_SIM_MACHINE_FIGURES_H

#include "rehearse/scenario.h"
#include "sim/machine/parameters.h"

// Finds a parameter by a name such as "nic.count", and suggests one if it is unknown.
rh_status rh_figure_find(const char *name, const rh_parameter **parameter);

// The context owns the copy, which keeps the machine's name.
rh_status rh_machine_set(rh_context *context, const rh_machine *machine, const rh_setting *figures,
                         size_t count, const rh_machine **changed);

#endif

// Virtual GPUs that keep a simulated clock.
#ifndef REHEARSE_SIM_H
#define REHEARSE_SIM_H

#include "rehearse/backend.h"

RH_BEGIN_DECLARATIONS

// The figures of a cluster. docs/machines.md describes the file.
typedef struct rh_machine rh_machine;

// Reads a preset, such as "h100", or else a file. The context owns the machine.
rh_status rh_machine_load(rh_context *context, const char *name, const rh_machine **machine);

// Registers the collectives "sim" and "stub" for the platform "sim". A context takes one simulator
// at a time. The caller destroys it.
rh_status rh_sim_create(rh_context *context, const rh_machine *machine, rh_backend **backend);

RH_END_DECLARATIONS

#endif

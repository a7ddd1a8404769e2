// The backends that --backend names.
#ifndef RH_CLI_BACKENDS_H
#define RH_CLI_BACKENDS_H

#include "rehearse/sim.h"

typedef struct rh_backend_choice {
  const char *name; // also that of its collectives in the registry
  rh_status (*create)(rh_context *context, const rh_machine *machine, rh_backend **backend);
} rh_backend_choice;

// RH_UNAVAILABLE for one that this build lacks: it is never replaced by another.
rh_status rh_backend_choose(const char *name, const rh_backend_choice **choice);

#endif

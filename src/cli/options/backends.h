// The backends that --backend names.
#ifndef RH_CLI_OPTIONS_BACKENDS_H
#define RH_CLI_OPTIONS_BACKENDS_H

#include "rehearse/search.h"
#include "rehearse/sim.h"
#include "workers/supervisor.h"

typedef struct rh_backend_choice {
  const char *name; // for a virtual one, also that of its collectives in the registry

  // NULL for a real one, which runs in worker processes.
  rh_status (*create)(rh_context *context, const rh_machine *machine, rh_backend **backend);
} rh_backend_choice;

// Up to one with no name.
extern const rh_backend_choice rh_backend_choices[];

rh_status rh_backend_choose(const char *name, const rh_backend_choice **choice);

// Runs a job on any backend. A virtual one needs only the job and the options of `run`, and can
// follow a schedule, which may be NULL. RH_UNAVAILABLE if the backend cannot run it here: it is
// never replaced by another.
rh_status rh_backend_run(const rh_backend_choice *choice, const rh_machine *machine,
                         rh_real_run run, const rh_schedule *schedule, rh_real_report *report);

#endif

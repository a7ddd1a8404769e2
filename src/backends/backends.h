// The table of backends that --backend names. Other code asks a backend for a capability, and never
// for its name.
#ifndef RH_BACKENDS_BACKENDS_H
#define RH_BACKENDS_BACKENDS_H

#include "base/text.h"
#include "rehearse/result.h"
#include "rehearse/sim.h"

typedef enum rh_capability {
  RH_IS_VIRTUAL = 1 << 0,        // it runs in this process, with faults, assumptions and a seed
  RH_IS_REAL = 1 << 1,           // it runs in worker processes
  RH_SIMULATES = 1 << 2,         // it predicts times for a machine, and holds no values
  RH_FOLLOWS_SCHEDULES = 1 << 3, // it can replay what a search found
  RH_REPEATS_ROUNDING = 1 << 4,  // the same job always gives the same bits
  RH_CALLS_NCCL = 1 << 5,
  RH_CALLS_MPI = 1 << 6,
  RH_NEEDS_GPUS = 1 << 7, // without it, NCCL is the look-alike's
} rh_capability;

typedef struct rh_backend_entry {
  const char *name;      // a virtual backend's collectives have this name in the registry
  unsigned capabilities; // a set of rh_capability

  // Only a virtual backend has this.
  rh_status (*create)(rh_context *context, const rh_machine *machine, rh_backend **backend);
} rh_backend_entry;

typedef enum rh_backend_id {
  RH_MOCK_BACKEND,
  RH_SIM_BACKEND,
  RH_STUB_BACKEND,
  RH_NCCL_BACKEND,
  RH_MPI_BACKEND,
  RH_LOOKALIKE_BACKEND,
  RH_BACKEND_COUNT
} rh_backend_id;

extern const rh_backend_entry rh_backends[RH_BACKEND_COUNT];

#define RH_DEFAULT_BACKEND (&rh_backends[RH_MOCK_BACKEND])

// Whether it has any of these capabilities. NULL, an unknown backend, has none.
static inline bool rh_backend_has(const rh_backend_entry *backend, unsigned capabilities) {
  return backend && backend->capabilities & capabilities;
}

// Whether the backend itself failed, and not the job.
static inline bool rh_backend_has_failed(const rh_result *result) {
  return (result->code == RH_UNIMPLEMENTED || result->code == RH_UNAVAILABLE) && !result->passed;
}

// Returns NULL for a name that is not in the table, as a stored run may have.
const rh_backend_entry *rh_backend_named(const char *name);

// Looks up a name that the user typed, and suggests one if it is unknown.
rh_status rh_backend_choose(const char *name, const rh_backend_entry **backend);

// Lists those with any of the capabilities, as in "mock, sim or stub". `last_joint` is " or ".
rh_short_string rh_format_backends(unsigned capabilities, const char *last_joint);

#endif

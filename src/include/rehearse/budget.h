// What stops a run that would otherwise never end, or take all memory.
#ifndef REHEARSE_BUDGET_H
#define REHEARSE_BUDGET_H

#include "rehearse/status.h"
#include "rehearse/types.h"

// A zero leaves the choice to the library: see docs/limits.md.
typedef struct rh_limits {
  uint64_t steps;      // thunks and loop iterations, over all devices
  uint64_t memory;     // bytes
  rh_nanoseconds time; // on this machine's clock
} rh_limits;

// What a run may still use. Everything that takes steps or memory for a run draws on it.
typedef struct rh_budget {
  uint64_t steps;
  uint64_t memory;
  bool memory_ran_out;
  uint64_t steps_in_while;                      // those taken so far by `while` loops
  rh_status (*renew)(struct rh_budget *budget); // adds steps when none are left, or fails; or NULL
} rh_budget;

#endif

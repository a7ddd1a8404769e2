// What stops a run that would otherwise never end, or take all memory.
#ifndef REHEARSE_BUDGET_H
#define REHEARSE_BUDGET_H

#include "rehearse/types.h"

// A zero leaves the choice to the library: see docs/commands.md.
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
} rh_budget;

#endif

// How a run ends, and what it can find.
#ifndef REHEARSE_OUTCOME_H
#define REHEARSE_OUTCOME_H

#include "rehearse/status.h"

RH_BEGIN_DECLARATIONS

typedef enum rh_outcome {
  RH_OUTCOME_COMPLETED,
  RH_OUTCOME_DEADLOCK, // proved by the wait graph
  RH_OUTCOME_MISMATCH, // matched calls disagree, so real NCCL is undefined
  RH_OUTCOME_TIMEOUT,  // a real backend's deadline passed
  RH_OUTCOME_LIMIT,    // a budget of steps, memory or time ran out
  RH_OUTCOME_ERROR,
  RH_OUTCOME_COUNT,
} rh_outcome;

typedef enum rh_finding_kind {
  RH_FINDING_DEADLOCK,
  RH_FINDING_MISMATCH,
  RH_FINDING_CROSSED, // matched calls agree, but their labels differ
  RH_FINDING_WRONG_VALUE,
  RH_FINDING_RACE, // two accesses to the same elements, one a write, with no ordering between them
  RH_FINDING_UNDEFINED_READ,
  RH_FINDING_DEVICE_LOST,
  RH_FINDING_OUT_OF_MEMORY, // a device needs more than the simulated GPU has
  RH_FINDING_KIND_COUNT,
} rh_finding_kind;

// Every time is kept with the clock that it was read from.
typedef enum rh_clock {
  RH_CLOCK_HOST, // this machine's, which says nothing about GPUs
  RH_CLOCK_SIMULATED,
  RH_CLOCK_GPU,        // CUDA events, with a GPU for each rank
  RH_CLOCK_SHARED_GPU, // the same with all ranks on one card, which predicts nothing
} rh_clock;

const char *rh_outcome_name(rh_outcome outcome);
const char *rh_finding_kind_name(rh_finding_kind kind);
const char *rh_clock_name(rh_clock clock);

// The outcomes that stand for this one, itself too, as `1U << outcome`. A real backend cannot prove
// a deadlock; it can only run out of time.
unsigned rh_outcomes_like(rh_outcome outcome);

RH_END_DECLARATIONS

#endif

#include "rehearse/outcome.h"

const char *rh_outcome_name(rh_outcome outcome) {
  static const char *const names[RH_OUTCOME_COUNT] = {
      [RH_OUTCOME_COMPLETED] = "completed", [RH_OUTCOME_DEADLOCK] = "deadlock",
      [RH_OUTCOME_MISMATCH] = "mismatch",   [RH_OUTCOME_TIMEOUT] = "timeout",
      [RH_OUTCOME_LIMIT] = "limit",         [RH_OUTCOME_ERROR] = "error",
  };
  return names[outcome];
}

unsigned rh_outcomes_like(rh_outcome outcome) {
  const unsigned hangs = 1U << RH_OUTCOME_DEADLOCK | 1U << RH_OUTCOME_TIMEOUT;
  return hangs & 1U << outcome ? hangs : 1U << outcome;
}

const char *rh_finding_kind_name(rh_finding_kind kind) {
  static const char *const names[RH_FINDING_KIND_COUNT] = {
      [RH_FINDING_DEADLOCK] = "deadlock",
      [RH_FINDING_MISMATCH] = "mismatch",
      [RH_FINDING_CROSSED] = "crossed",
      [RH_FINDING_WRONG_VALUE] = "wrong_value",
      [RH_FINDING_RACE] = "race",
      [RH_FINDING_UNDEFINED_READ] = "undefined_read",
      [RH_FINDING_DEVICE_LOST] = "device_lost",
      [RH_FINDING_OUT_OF_MEMORY] = "out_of_memory",
  };
  return names[kind];
}

const char *rh_clock_name(rh_clock clock) {
  static const char *const names[] = {
      [RH_CLOCK_HOST] = "host",
      [RH_CLOCK_SIMULATED] = "simulated",
      [RH_CLOCK_GPU] = "gpu",
      [RH_CLOCK_SHARED_GPU] = "shared_gpu",
  };
  return names[clock];
}

// Whether a run fails in the same way as another, of a larger scenario.
#ifndef RH_SHRINK_SAME_FAILURE_H
#define RH_SHRINK_SAME_FAILURE_H

#include "rehearse/result.h"

// The ways in which an edit may change a failure, and leave it the same failure.
typedef enum rh_shrink_change {
  RH_SAME_WORK,     // it only takes things away, so what is left must do as it did
  RH_OTHER_NUMBERS, // it changes how often or on how much
  RH_OTHER_DEVICES,
} rh_shrink_change;

// Whether it has a finding or an error. A limit says nothing about where the fault lies, and a lost
// device is no failure if the job gets over it.
bool rh_has_failure(const rh_result *result);

// The first finding of that kind, or NULL.
const rh_finding *rh_first_finding(const rh_result *result, rh_finding_kind kind);

// The lines of thunks and expectations identify them in both.
bool rh_fails_alike(const rh_result *before, const rh_result *after, rh_shrink_change allowed);

#endif

// How a library that goes through many inputs tells its caller of them, since it may not print.
#ifndef RH_BASE_REPORTER_H
#define RH_BASE_REPORTER_H

#include "rehearse/tools/types.h"

// Start with `{listener}`.
typedef struct rh_reporter {
  rh_listener listener;
  size_t failures;
  rh_status first_failure; // kept only if the listener takes none
} rh_reporter;

void rh_reporter_notify(const rh_reporter *reporter, rh_notice kind, const char *format, ...)
    RH_PRINTF(3, 4);

// Takes ownership of the failure of one input. Accepts RH_OK.
void rh_reporter_fail(rh_reporter *reporter, rh_status status);

// Gives what the call returns: the first failure that the listener did not take, or else `status`.
rh_status rh_reporter_finish(rh_reporter *reporter, rh_status status);

#endif

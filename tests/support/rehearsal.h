// Runs a scenario, given as text, inside the test's own process.
#ifndef TESTS_SUPPORT_REHEARSAL_H
#define TESTS_SUPPORT_REHEARSAL_H

#include "rehearse/rehearse.h"
#include "support/check.h"

typedef struct rehearsal {
  rh_context *context;
  rh_result *result;
  uint64_t throttle_count; // how often a host was held back
} rehearsal;

// `backend` is "mock", "sim", "sim with no compiling" or "stub". `options` may be NULL. The test
// fails if the text is refused.
rehearsal rehearse(const char *backend, const char *scenario, const rh_cluster_options *options);
void rehearsal_free(rehearsal *run);

// The run meets the scenario's `expect`.
void assert_passes(const char *backend, const char *scenario);

// The first finding of that kind. The test fails if there is none.
const rh_finding *finding_of(const rehearsal *run, rh_finding_kind kind);

#endif

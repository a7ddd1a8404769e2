// Holds a finished run to what its job expects.
#ifndef RH_RUNNER_JUDGE_H
#define RH_RUNNER_JUDGE_H

#include "runtime/cluster.h"

// The relative error that rounding can explain in a buffer. docs/format.md gives the rule.
double rh_buffer_bound(const rh_buffer *buffer);

rh_status rh_add_check(rh_result *result, const char *subject, rh_verdict verdict,
                       const char *detail);

// Adds a check for each expected buffer, and a `wrong_value` finding for each that fails.
rh_status rh_judge_buffers(rh_cluster *cluster);

// Adds the other checks, and decides whether the run passed.
rh_status rh_judge_run(const rh_expectations *expected, rh_result *result);

#endif

// Compares a prediction with a run from profiler traces, collective by collective.
#ifndef RH_COMPARE_TRANSFERS_H
#define RH_COMPARE_TRANSFERS_H

#include "store/statement.h"

// Gives the comparison `transfers` and `transfer_error_percent`. `a` and `b` are ids,
// and at least one is of a profiled run. An error is relative to the profiled run, or to the first
// if both are.
rh_status rh_compare_transfers(const rh_store *store, const char *a, const char *b,
                               json_t *comparison);

#endif

// Compares what the buffers of two runs held.
#ifndef RH_COMPARE_VALUES_H
#define RH_COMPARE_VALUES_H

#include "base/arena.h"
#include "compare/compare.h"

// Integers must be equal, and floats within the sum of their bounds. The check's detail lives in
// the arena. Sets `first_difference` in `comparison`.
rh_status rh_compare_values(const rh_store *store, rh_arena *arena, rh_compared_run a,
                            rh_compared_run b, rh_check *check, json_t *comparison);

#endif

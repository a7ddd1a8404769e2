#ifndef RH_RESULTS_COMPARE_VALUES_H
#define RH_RESULTS_COMPARE_VALUES_H

#include "results/statement.h"

// Compares what the buffers of two runs held: integers exactly, and floats within the wider of
// their bounds. Sets `values_agree`, `values` (in words) and `first_difference` in `comparison`.
rh_status rh_compare_values(const rh_store *store, const char *a, const char *b,
                            json_t *comparison);

#endif

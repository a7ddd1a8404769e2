// Compares recorded runs: their outcomes, values and times.
#ifndef RH_RESULTS_COMPARE_H
#define RH_RESULTS_COMPARE_H

#include "results/statement.h"

// `a` and `b` describe runs. Gives what `compare --json` prints, which the caller releases.
rh_status rh_compare_runs(const rh_store *store, const json_t *a, const json_t *b,
                          json_t **comparison);

// The run of `candidates` to compare with `run`: the latest of its scenario and parameters, on the
// same backend if there is one. A measurement takes the nearest of its subject, unless another run
// of its own side is nearer to that. NULL if there is none. All have their parameters as objects.
const json_t *rh_find_partner(const json_t *run, const json_t *own_side, const json_t *candidates);

#endif

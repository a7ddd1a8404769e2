// Decides which runs of two selections are compared with each other.
#ifndef RH_COMPARE_PAIRING_H
#define RH_COMPARE_PAIRING_H

#include <jansson.h>

#include "base/arena.h"

#define RH_NO_PARTNER SIZE_MAX

// A position in each side. One of them is RH_NO_PARTNER for a run that is left over.
typedef struct rh_pair {
  size_t runs[2];
} rh_pair;

typedef RH_VECTOR(rh_pair) rh_pairs;

// The sides are arrays of runs as `rh_run_describe` gives them. Each run is in at least one pair,
// and the pairs are in the order of the first side, then of the second.
//
// Partners share their scenario and parameters. Among those, runs with equal traits are paired.
// Where the sides have no value of a trait in common, runs are paired if there is no choice: one
// with one, or one with several.
rh_status rh_pair_runs(rh_arena *arena, const json_t *const sides[2], rh_pairs *pairs);

#endif

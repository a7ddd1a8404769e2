// Makes a failing scenario as small as it can be while it fails in the same way.
#ifndef RH_SHRINK_SHRINK_H
#define RH_SHRINK_SHRINK_H

#include "rehearse/budget.h"
#include "rehearse/result.h"
#include "scenario/scenario.h"

// Runs a candidate within the limits, and gives a result that the shrinker destroys. It may leave
// that NULL, or fail with RH_INVALID_ARGUMENT, for a candidate that shows nothing.
typedef rh_status rh_shrink_test(void *state, const rh_scenario *candidate, rh_job *job,
                                 rh_limits limits, rh_result **result);

// A setting of the failing run that the shrunk file must state itself.
typedef struct rh_override {
  const char *section; // a top-level map such as "params", or NULL for the top level
  const char *key;
  const char *value;
} rh_override;

typedef struct rh_shrink_options {
  rh_shrink_test *test;
  void *state;
  rh_nanoseconds budget; // on this machine's clock
  rh_limits limits;      // for each run; its steps and time are lowered as fits
  const rh_override *overrides;
  size_t override_count;
  const char *description; // for the new file
} rh_shrink_options;

typedef struct rh_shrink_count {
  const char *noun;
  uint64_t before;
  uint64_t after;
} rh_shrink_count;

typedef struct rh_shrunk {
  const char *text; // the new file, with an `expect` that names the failure
  RH_VECTOR(rh_shrink_count) counts;
  RH_VECTOR(uint32_t) lines; // where the thunks that are left stood in the original
  uint64_t candidates;       // that were run
  bool is_minimal;           // no edit is left that keeps the failure; if not, time ran out
} rh_shrunk;

// `shrunk` lives in `arena`. RH_FAILED_PRECONDITION if the scenario shows no failure.
rh_status rh_shrink(const rh_scenario *scenario, const rh_shrink_options *options, rh_arena *arena,
                    rh_shrunk *shrunk);

#endif

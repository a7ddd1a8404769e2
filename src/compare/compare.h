// Compares runs: their outcomes, values and times.
#ifndef RH_COMPARE_COMPARE_H
#define RH_COMPARE_COMPARE_H

#include "rehearse/result.h"
#include "store/statement.h"

typedef struct rh_compared_run {
  const json_t *run;       // as `rh_run_describe` gives it, perhaps with `other_repeats`
  const rh_result *result; // if it is at hand, its values stand in for the stored ones
} rh_compared_run;

// What is asked of a comparison.
typedef struct rh_pair_request {
  rh_compared_run a;
  rh_compared_run b;
  rh_compared_run values_of_a; // if it has a run, B's values are compared with that one's
  bool limits_time;
  double most_slower;  // in percent
  bool needs_two_runs; // a run that is its own partner shows that the other is missing
} rh_pair_request;

// Gives what `compare --json` prints, which the caller releases whatever happens. Its `checks` say
// what was asked and established, and `conclusion` and the other verdicts follow from them.
rh_status rh_compare_runs(const rh_store *store, const rh_pair_request *request,
                          json_t **comparison);

// Describes a run that has no partner. It has the `run`, and `why` as the only one of the `checks`.
rh_status rh_compare_with_nothing(const json_t *run, rh_check why, json_t **comparison);

// The check with this subject, or NULL.
const json_t *rh_comparison_check(const json_t *comparison, const char *subject);

// The first check that has the comparison's own verdict, or NULL if it passed.
const json_t *rh_comparison_cause(const json_t *comparison);

#endif

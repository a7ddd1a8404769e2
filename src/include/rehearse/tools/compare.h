// Compares recorded runs, as `rehearse compare` does: their outcomes, their values and their times.
#ifndef REHEARSE_TOOLS_COMPARE_H
#define REHEARSE_TOOLS_COMPARE_H

#include "rehearse/tools/store.h"
#include "rehearse/tools/types.h"
#include "rehearse/verdict.h"

RH_BEGIN_DECLARATIONS

typedef struct rh_compare_options {
  // Side A and side B. Each is a run's id, a tag, a backend or the start of an id.
  const char *selectors[2];
  bool limits_time;
  double most_slower;   // with `limits_time`, B fails if it takes over this many percent longer
  bool allows_unpaired; // a passed run that only one side has leaves the verdict alone
  rh_listener listener;
} rh_compare_options;

// Two runs that were compared, or one that has no partner.
typedef struct rh_compared_pair {
  const char *runs[2]; // their ids; NULL for the side that has none
  const char *scenario;
  rh_verdict verdict; // RH_NOT_CHECKED for a run that is allowed to have no partner
  const rh_check *checks;
  size_t check_count;
  double time_ratio; // B's time over A's, or 0 if they are not comparable
} rh_compared_pair;

typedef struct rh_comparison {
  rh_verdict verdict; // RH_PASSED only if the runs were shown to agree
  const rh_compared_pair *const *pairs;
  size_t pair_count;
} rh_comparison;

// Runs that differ are a verdict, not a failure. Fails with RH_NOT_FOUND if a selector names no
// run, or no run has a partner. The caller destroys the comparison, which a failure may leave NULL.
rh_status rh_compare(rh_store *store, const rh_compare_options *options,
                     rh_comparison **comparison);

// Accepts NULL.
void rh_comparison_destroy(rh_comparison *comparison);

RH_END_DECLARATIONS

#endif

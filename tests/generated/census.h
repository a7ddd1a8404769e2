// All the endings that one search of a generated scenario reaches.
#ifndef TESTS_GENERATED_CENSUS_H
#define TESTS_GENERATED_CENSUS_H

#include "generated/trial.h"
#include "search/explorer.h"

// What tells one ending from another.
typedef rh_key ending_key(const rh_job *job, const rh_result *result);

typedef struct ending {
  rh_key key;
  const char *description;
} ending;

typedef struct census {
  rh_explorer explorer;
  trial *t;
  ending_key *key_of;
  rh_map by_key;
  RH_VECTOR(ending) endings;
} census;

// Of at most `most` schedules.
census take_census(trial *t, ending_key *key_of, bool is_plain, bool is_random, uint64_t most);

// Reduced, and with the job's connections made.
census take_warm_census(trial *t, ending_key *key_of, uint64_t most);

// `lacking` names the search of `all`.
void assert_among(const census *some, const census *all, const char *lacking);

#endif

// All the endings that one search of a generated scenario reaches.
#ifndef TESTS_GENERATED_ENDINGS_H
#define TESTS_GENERATED_ENDINGS_H

#include "generated/trial.h"
#include "search/explorer.h"

// What tells one ending from another.
typedef rh_key ending_key(const rh_job *job, const rh_result *result);

typedef struct ending {
  rh_key key;
  const char *description;
} ending;

typedef struct ending_set {
  rh_explorer explorer;
  trial *t;
  ending_key *key_of;
  rh_map by_key;
  RH_VECTOR(ending) endings;
} ending_set;

// Of at most `most` schedules.
ending_set collect_endings(trial *t, ending_key *key_of, bool is_plain, bool is_random,
                           uint64_t most);

// Reduced, and with the job's connections made.
ending_set collect_warm_endings(trial *t, ending_key *key_of, uint64_t most);

// `lacking` names the search of `all`.
void assert_among(const ending_set *some, const ending_set *all, const char *lacking);

#endif

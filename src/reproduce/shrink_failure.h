// Shrinks the scenario of a failed run or search. The new scenario states the parameters,
// assumptions and machine that the setup gave, so that it fails by itself.
#ifndef RH_REPRODUCE_SHRINK_FAILURE_H
#define RH_REPRODUCE_SHRINK_FAILURE_H

#include "backends/run_setup.h"
#include "shrink/shrink.h"

// How to test whether a smaller scenario still fails.
typedef struct rh_failure {
  const rh_prepared_run *run;
  rh_assumptions assumptions;      // under which it failed
  const rh_backend_entry *backend; // a virtual one, or NULL to search
  bool needs_all_values;
  rh_search_options search;
} rh_failure;

rh_failure rh_failure_of_run(const rh_prepared_run *run, const rh_backend_entry *backend,
                             rh_outcome outcome);
rh_failure rh_failure_of_search(const rh_prepared_run *run, rh_search_options options,
                                const rh_search *search);

// Whether the new scenario must still be given the setup's machine. A scenario cannot both name a
// machine file and change its parameters.
bool rh_shrunk_needs_machine(const rh_prepared_run *run);

// Gives the preset or the file that the new scenario will name, or NULL.
rh_status rh_shrunk_machine(rh_arena *arena, const rh_prepared_run *run, const char **machine);

// `shrunk` lives in `arena`.
rh_status rh_shrink_failure(rh_arena *arena, rh_failure failure, rh_nanoseconds budget,
                            const char *description, rh_shrunk *shrunk);

#endif

// Stateless model checking: runs a job again and again under one set of assumptions, each time with
// other choices.
#ifndef RH_SEARCH_EXPLORER_H
#define RH_SEARCH_EXPLORER_H

#include "rehearse/search.h"
#include "runtime/run_mode.h"

// A choice that was made.
typedef struct rh_decision {
  rh_turn turn;
  rh_host_action action;
  size_t choice;
  size_t persistent_set_size;
} rh_decision;

// Set the first group of fields, and free the arena afterwards.
typedef struct rh_explorer {
  rh_job *job;
  rh_backend *backend;
  const rh_search_options *options;
  rh_run_mode run_mode;
  rh_nanoseconds deadline; // on this machine's clock
  rh_nanoseconds reserve;  // before the deadline, in which a run may end but none begins
  // If set, it is shown each run that is not cut short at a known state.
  rh_status (*observe)(struct rh_explorer *explorer, const rh_result *result);

  rh_arena arena;
  uint64_t schedules;
  uint32_t outcomes;
  uint32_t findings;
  bool is_exhausted;
  bool has_failed;
  bool is_settled;   // a failure was found after which no schedule could change the verdict
  const char *limit; // the message of the first run that met a limit, or NULL
  rh_reason limit_reason;
  rh_result *result;              // of a failure if there is one; the caller takes it
  RH_VECTOR(rh_decision) witness; // its choices
  rh_assumptions witness_assumptions;

  RH_VECTOR(rh_decision) path; // of the run under way
  rh_map states;
  bool is_random;
  bool met_known_state;
} rh_explorer;

// Tries the schedules in order, and if half the budget does not exhaust them, random ones.
rh_status rh_explore(rh_explorer *explorer);

#endif

// One scenario with one set of parameters, as `run` and `check` go through them.
#ifndef RH_CLI_TRIAL_H
#define RH_CLI_TRIAL_H

#include "cli/run_plan.h"
#include "results/record.h"

typedef struct rh_trial {
  rh_invocation *call;
  const rh_run_plan *plan;
  const rh_scenario *scenario;
  struct rh_shrink_order *shrink;
  rh_setting *settings;
  size_t setting_count;
  rh_context *context;
  rh_job *job; // with what --assume says
  const rh_machine *machine;
} rh_trial;

// Finds the plan's paths and sweep, and visits each trial. Bad input is reported, and stops neither
// the other values nor the other files. A failure of `visit` stops everything.
rh_status rh_each_trial(rh_invocation *call, rh_run_plan *plan,
                        rh_status (*visit)(const rh_trial *trial));

// Opens the database if need be. `facts` may be NULL.
rh_status rh_trial_record(const rh_trial *trial, const char *backend, const rh_result *result,
                          json_t *facts, rh_uuid *id);

#endif

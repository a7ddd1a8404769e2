// What tells a run from others of its scenario and parameters.
#ifndef RH_CLI_OPTIONS_RUN_IDENTITY_H
#define RH_CLI_OPTIONS_RUN_IDENTITY_H

#include "cli/options/run_options.h"

// One name for a file however its path is spelled, as the column `runs.scenario_file` has it. The
// database is open.
rh_status rh_file_identity(rh_invocation *cli, const char *path, const char **file);

// The column `runs.options`: those of the plan that `backend` heeds. `job` and `schedule` may be
// NULL. The caller releases the object whatever happens.
rh_status rh_run_options_json(rh_invocation *cli, const rh_run_plan *plan, const char *backend,
                              const rh_job *job, const rh_schedule *schedule, json_t **options);

#endif

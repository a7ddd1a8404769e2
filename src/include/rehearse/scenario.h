// Scenario files. docs/format.md describes them.
#ifndef REHEARSE_SCENARIO_H
#define REHEARSE_SCENARIO_H

#include "rehearse/job.h"

RH_BEGIN_DECLARATIONS

typedef struct rh_scenario rh_scenario;

// Replaces the expression of one of the file's `params`.
typedef struct rh_setting {
  const char *name;
  const char *value;
} rh_setting;

// Reads the YAML. Errors start with `file:line:column`. The caller destroys the scenario.
rh_status rh_scenario_read(const char *path, rh_scenario **scenario);

// The same for text in memory; `path` is only its name.
rh_status rh_scenario_parse(const char *path, const char *text, size_t size,
                            rh_scenario **scenario);

// Accepts NULL.
void rh_scenario_destroy(rh_scenario *scenario);

const char *rh_scenario_name(const rh_scenario *scenario);
bool rh_scenario_has_parameter(const rh_scenario *scenario, const char *name);

// Checks all but `machine`, and builds the job, which does not need the scenario afterwards.
rh_status rh_scenario_build(const rh_scenario *scenario, rh_context *context,
                            const rh_setting *settings, size_t setting_count, rh_job **job);

RH_END_DECLARATIONS

#endif

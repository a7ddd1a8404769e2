// What the options of `plan` ask for.
#ifndef RH_CLI_OPTIONS_PLAN_OPTIONS_H
#define RH_CLI_OPTIONS_PLAN_OPTIONS_H

#include "cli/options/command.h"
#include "planner/space.h"

#define RH_PLAN_EXAMPLE "--model llama3-70b --devices 512 --sequence 8192 --global-batch 1024"

extern const rh_option rh_plan_options[];

typedef struct rh_plan_setup {
  rh_llm_model model;
  const char *model_path; // NULL for a preset
  rh_llm_framework framework;
  rh_space space; // points at the model and the framework
  uint32_t top;
} rh_plan_setup;

// Starts from a zeroed setup.
rh_status rh_plan_setup_read(rh_invocation *cli, rh_plan_setup *setup);

#endif

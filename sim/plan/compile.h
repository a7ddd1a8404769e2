// Compiles a job: walks each device's program once, and keeps turns of a loop that are alike as
// one.
#ifndef RH_SIM_PLAN_COMPILE_H
#define RH_SIM_PLAN_COMPILE_H

#include "sim/plan/plan.h"

// Start with the plan's job, engine and arena. Declines a job that has an error or a race.
rh_status rh_plan_compile(rh_job_plan *plan, const rh_run_options *options);

#endif

// Simulates a job by compiling it into a plan and running that. The result is the engine's, sooner.
// The plan words no finding and no error: it declines, and the job then runs on the engine.
#ifndef RH_SIM_PLAN_SIMULATE_H
#define RH_SIM_PLAN_SIMULATE_H

#include "mock/engine/engine.h"

// The timing model's `run_plan`.
rh_status rh_plan_simulate(rh_engine *engine, const rh_job *job, const rh_run_options *options);

#endif

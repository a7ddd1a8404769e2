// Simulates a job by compiling it and running the steps. The result is the engine's, sooner.
// The compiled job words no finding and no error: it declines, and the job then runs on the engine.
#ifndef RH_SIM_COMPILED_SIMULATE_H
#define RH_SIM_COMPILED_SIMULATE_H

#include "mock/engine/engine.h"

// The timing model's `run_compiled`.
rh_status rh_compiled_simulate(rh_engine *engine, const rh_job *job, const rh_run_options *options);

#endif

// Compiles a job: walks each device's program once, and keeps turns of a loop that are alike as
// one.
#ifndef RH_SIM_COMPILED_COMPILE_H
#define RH_SIM_COMPILED_COMPILE_H

#include "sim/compiled/job.h"

// Start with its `job`, engine and arena. Declines a job that has an error or a race.
rh_status rh_compile_job(rh_compiled_job *compiled, const rh_run_options *options);

#endif

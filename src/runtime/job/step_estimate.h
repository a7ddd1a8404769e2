// Estimates the steps of a program without running it.
#ifndef RH_RUNTIME_JOB_STEP_ESTIMATE_H
#define RH_RUNTIME_JOB_STEP_ESTIMATE_H

#include "runtime/job/program.h"

// About how many steps the program takes outside `while` loops, if every `conditional` takes its
// longest branch. `variables` are those of rh_job_bind_device. Adds to `*reads` the variables on
// which the answer depends, so without RH_BY_DEVICE it holds for all devices.
double rh_estimate_steps(const rh_program *program, const int64_t *variables, uint32_t *reads);

#endif

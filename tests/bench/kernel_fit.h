// Fits a machine's figures for kernels to measured times.
#ifndef TESTS_BENCH_KERNEL_FIT_H
#define TESTS_BENCH_KERNEL_FIT_H

#include "accuracy_data.h"
#include "sim/machine/parameters.h"

// The logarithm of the predicted time over the measured one.
double kernel_error(const rh_machine *machine, const kernel_sample *row);

// Starts from figures that are the same for all GPUs, so that nothing of an earlier fit remains.
rh_status fit_kernels(rh_arena *arena, const kernel_samples *rows, rh_machine *machine);

bool is_fitted_to_kernels(const rh_parameter *parameter);

#endif

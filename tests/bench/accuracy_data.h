// The public measurements that docs/accuracy.md lists, read from their folder.
#ifndef TESTS_BENCH_ACCURACY_DATA_H
#define TESTS_BENCH_ACCURACY_DATA_H

#include "sim/calibration/predict.h"

typedef struct sample {
  const char *gpu;    // a preset's name, if there is one
  const char *source; // who measured it
  rh_measurement row;
} sample;

typedef RH_VECTOR(sample) samples;

rh_status read_samples(rh_arena *arena, const char *folder, samples *all);

typedef struct kernel_sample {
  const char *gpu;
  rh_kernel_shape shape;
  double time;
} kernel_sample;

typedef RH_VECTOR(kernel_sample) kernel_samples;

rh_status read_kernel_samples(rh_arena *arena, const char *folder, kernel_samples *all);

#endif

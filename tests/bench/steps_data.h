// The published training steps that docs/accuracy.md lists, read from their folder.
#ifndef TESTS_BENCH_STEPS_DATA_H
#define TESTS_BENCH_STEPS_DATA_H

#include "workloads/llm/step.h"

typedef struct published_step {
  const char *group; // whose errors are reported together
  const char *source;
  const char *machine; // the text of a machine file
  rh_llm_model model;
  rh_llm_framework framework;
  rh_llm_workload workload;
  rh_llm_layout layout; // `micro_batch` and `vpp` are 0 where the source does not give them
  bool is_recompute_known;
  bool is_fitted;
  double seconds; // this and the next are 0 for a run that crashed
  double memory;
} published_step;

typedef RH_VECTOR(published_step) published_steps;

// Leaves out the rows with no time, and those of a GPU or a precision that the simulator lacks.
rh_status read_steps(rh_arena *arena, const char *folder, published_steps *all);

rh_status read_playbook(rh_arena *arena, const char *folder, published_steps *all);

#endif

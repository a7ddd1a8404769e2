// Fits again the few figures that were taken from whole steps, with a model left out. A prediction
// is taken to be linear in each of them.
#ifndef TESTS_BENCH_STEPS_FIT_H
#define TESTS_BENCH_STEPS_FIT_H

#include "sim/machine/machine.h"
#include "steps_data.h"

enum {
  FIGURE_COUNT = 14
};

// What the figures belong to.
typedef struct figure_owners {
  rh_machine machine;
  rh_llm_framework framework;
} figure_owners;

const char *figure_name(size_t figure);

// Makes the figure larger by a share of its value, which it returns: 0 if that step does not
// depend on it.
double raise_figure(size_t figure, const published_step *step, figure_owners *owners);

// Factors on a predicted time.
typedef struct time_range {
  double low, high;
} time_range;

typedef struct prediction {
  const published_step *published;
  bool is_memory;
  double error; // predicted / measured - 1
  time_range range;
  double f8_ratio;             // of its machine's two slowdowns
  double slopes[FIGURE_COUNT]; // of the error, for each share by which a figure grows
  double left_out_error;
} prediction;

typedef RH_VECTOR(prediction) predictions;

// Gives the share by which each figure should grow for the least absolute errors, with every group
// weighing the same, and every model within it. `left_out` may be NULL.
rh_status fit_figures(rh_arena *arena, const predictions *all, const rh_llm_model *left_out,
                      double changes[FIGURE_COUNT]);

// Sets each `left_out_error`.
rh_status leave_models_out(rh_arena *arena, predictions *all);

#endif

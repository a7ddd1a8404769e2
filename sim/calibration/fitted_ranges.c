#include "sim/calibration/fitted_ranges.h"

#include <math.h>

#define FOLDS 5

// Fewer rows than these say too little of a kind of work to replace its range.
#define FEWEST_ROWS 4

// The high end for an all-to-all on a network that was fitted to other collectives only, as found
// on Polaris.
#define UNMEASURED_ALL_TO_ALL 1.75

// Logarithms of measured over predicted times.
typedef RH_VECTOR(double) errors;

static rh_status add_fold(rh_arena *arena, const rh_machine *prior, const rh_parameter_set *held,
                          const rh_measurements *rows, size_t fold, rh_machine trial,
                          errors by_kind[RH_RANGE_KIND_COUNT]) {
  rh_measurements kept = {0};
  rh_fitter *fitter;
  for (size_t i = 0; i < rows->count; i++)
    if (i % FOLDS != fold)
      RH_TRY(RH_PUSH(arena, kept, rows->items[i]));
  RH_TRY(rh_fitter_create(arena, &kept, &fitter));
  rh_fitter_hold(fitter, held);
  rh_fit(fitter, prior, RH_FIT_TOLERANCE, 25, &trial);
  for (size_t i = fold; i < rows->count; i += FOLDS) {
    const rh_row_prediction predicted = rh_predict_row(&trial, &rows->items[i]);
    RH_TRY(RH_PUSH(arena, by_kind[predicted.kind], log(rows->items[i].time / predicted.time)));
  }
  return RH_OK;
}

// The rows come from one day's runs on a few nodes, and do not show how other runs differ. That
// adds an error of its own, which is less where bandwidth decides the time.
static double spread_of_runs(rh_range_kind kind) {
  return kind == RH_RANGE_NVLINK_LARGE || kind == RH_RANGE_NETWORK_LARGE ? 0.03 : 0.08;
}

rh_status rh_fit_ranges(rh_arena *arena, const rh_machine *prior, const rh_parameter_set *held,
                        const rh_measurements *rows, rh_machine *machine) {
  errors by_kind[RH_RANGE_KIND_COUNT] = {0};
  for (size_t fold = 0; rows->count >= FEWEST_ROWS && fold < FOLDS; fold++)
    RH_TRY(add_fold(arena, prior, held, rows, fold, *machine, by_kind));
  if (by_kind[RH_RANGE_NETWORK_SMALL].count >= FEWEST_ROWS &&
      by_kind[RH_RANGE_NETWORK_LARGE].count >= FEWEST_ROWS)
    machine->range_high[RH_RANGE_NETWORK_ALL_TO_ALL] =
        fmin(machine->range_high[RH_RANGE_NETWORK_ALL_TO_ALL], UNMEASURED_ALL_TO_ALL);
  for (rh_range_kind kind = 0; kind < RH_RANGE_KIND_COUNT; kind++) {
    const errors *own = &by_kind[kind];
    if (own->count < FEWEST_ROWS)
      continue;
    // Among few rows, two outliers must not set the range.
    const double tail = fmin(fmax(2.0 / (double)(own->count - 1), 0.1), 0.25);
    const double below = fmin(rh_percentile(own->items, own->count, tail), 0);
    const double above = fmax(rh_percentile(own->items, own->count, 1 - tail), 0);
    machine->range_low[kind] = fmax(exp(-hypot(below, spread_of_runs(kind))), 1e-4);
    machine->range_high[kind] = exp(hypot(above, spread_of_runs(kind)));
  }
  return RH_OK;
}

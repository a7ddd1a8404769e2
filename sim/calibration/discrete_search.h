// The continuous figures of a calibration are least_squares.c's. Here the discrete ones are
// searched: the node's NICs, and the settings that decide where NCCL switches its method.
#ifndef RH_SIM_CALIBRATION_DISCRETE_SEARCH_H
#define RH_SIM_CALIBRATION_DISCRETE_SEARCH_H

#include "sim/calibration/predict.h"

typedef struct rh_search_rows {
  const rh_measurements *all;
  const rh_measurements *searched; // a few, for every candidate
  const rh_measurements *fitted;   // more, for the best
} rh_search_rows;

// `base` has the measured node. `prior` is it with the best discrete figures, and `machine` is that
// after its fit.
rh_status rh_search_machines(rh_arena *arena, const rh_machine *base, const rh_search_rows *rows,
                             rh_machine *prior, rh_machine *machine);

#endif

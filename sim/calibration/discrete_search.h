// Searches a machine's discrete parameters: the node's NICs, and the settings that decide where
// NCCL switches its algorithm or protocol. least_squares.h fits the continuous ones for each
// candidate.
#ifndef RH_SIM_CALIBRATION_DISCRETE_SEARCH_H
#define RH_SIM_CALIBRATION_DISCRETE_SEARCH_H

#include "sim/calibration/predict.h"

typedef struct rh_search_rows {
  const rh_measurements *all;
  const rh_measurements *searched; // a small sample, to which every candidate is fitted
  const rh_measurements *fitted;   // a larger one, for the best candidate
} rh_search_rows;

// `base` has the measured node size. `prior` becomes `base` with the best discrete parameters, and
// `machine` the fit from that prior.
rh_status rh_discrete_search(rh_arena *arena, const rh_machine *base, const rh_search_rows *rows,
                             rh_machine *prior, rh_machine *machine);

#endif

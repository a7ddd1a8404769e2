// Searches a machine's discrete parameters: the node's NICs, and the settings that decide where
// NCCL switches its algorithm or protocol. least_squares.h fits the continuous ones for each
// candidate.
#ifndef RH_SIM_CALIBRATION_DISCRETE_SEARCH_H
#define RH_SIM_CALIBRATION_DISCRETE_SEARCH_H

#include "sim/calibration/predict.h"

// `base` has the measured node size, and every candidate is fitted to `sample`. `prior` becomes
// `base` with the best discrete parameters, and `machine` the fit from that prior.
rh_status rh_discrete_search(rh_arena *arena, const rh_machine *base, const rh_measurements *all,
                             const rh_measurements *sample, rh_machine *prior, rh_machine *machine);

#endif

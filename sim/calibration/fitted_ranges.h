// Gives a calibrated machine the ranges of its own errors, on rows that a fit left out.
#ifndef RH_SIM_CALIBRATION_FITTED_RANGES_H
#define RH_SIM_CALIBRATION_FITTED_RANGES_H

#include "sim/calibration/least_squares.h"

// `machine` was fitted to the rows from `prior`, with `held` left as they were. A kind of work that
// no row shows keeps its range.
rh_status rh_fit_ranges(rh_arena *arena, const rh_machine *prior, const rh_parameter_set *held,
                        const rh_measurements *rows, rh_machine *machine);

#endif

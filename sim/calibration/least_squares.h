// Moves a machine's continuous figures towards measured times.
//
// It minimises, by Levenberg-Marquardt steps on the figures' logarithms, a loss of two parts: each
// row's error, and each figure's distance from its prior. Both grow only logarithmically when far
// out, so an outlier pulls little, and clear evidence can move a figure a long way.
#ifndef RH_SIM_CALIBRATION_LEAST_SQUARES_H
#define RH_SIM_CALIBRATION_LEAST_SQUARES_H

#include "sim/calibration/predict.h"

typedef struct rh_fitter rh_fitter;

// It lives in `arena`, and keeps a pointer to the rows.
rh_status rh_fitter_create(rh_arena *arena, const rh_measurements *rows, rh_fitter **fitter);

// `tolerance` is the relative error beyond which a row counts as an outlier. Takes at most `steps`,
// and returns the loss, which can be compared with others of the same rows and tolerance.
double rh_fit(rh_fitter *fitter, const rh_machine *prior, double tolerance, int steps,
              rh_machine *machine);

#endif

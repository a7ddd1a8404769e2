// Fits a machine's continuous parameters to measured times.
//
// It takes Levenberg-Marquardt steps on the parameters' logarithms. The loss has two parts: each
// row's error, and each parameter's distance from its prior. Both are Cauchy losses, so an outlier
// pulls little, and clear evidence can move a parameter a long way.
#ifndef RH_SIM_CALIBRATION_LEAST_SQUARES_H
#define RH_SIM_CALIBRATION_LEAST_SQUARES_H

#include "sim/calibration/predict.h"

typedef struct rh_fitter rh_fitter;

// The fitter lives in `arena`, and keeps a pointer to the rows.
rh_status rh_fitter_create(rh_arena *arena, const rh_measurements *rows, rh_fitter **fitter);

// `tolerance` is the relative error beyond which a row counts as an outlier. Takes at most `steps`,
// and returns the loss, which can be compared with others of the same rows and tolerance.
double rh_fit(rh_fitter *fitter, const rh_machine *prior, double tolerance, int steps,
              rh_machine *machine);

#endif

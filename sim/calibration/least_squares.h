// Fits a machine's continuous parameters to measured times.
//
// It takes Levenberg-Marquardt steps on the parameters' logarithms. The loss has two parts: each
// row's error, and each parameter's distance from its prior. Both are Cauchy losses, so an outlier
// pulls little, and clear evidence can move a parameter a long way.
#ifndef RH_SIM_CALIBRATION_LEAST_SQUARES_H
#define RH_SIM_CALIBRATION_LEAST_SQUARES_H

#include "sim/calibration/predict.h"
#include "sim/machine/parameters.h"

typedef struct rh_fitter rh_fitter;

// The relative error beyond which a row counts as an outlier, once a fit is close.
#define RH_FIT_TOLERANCE 0.04

typedef struct rh_parameter_set {
  bool has[RH_MAX_PARAMETERS]; // in the order of rh_parameters
} rh_parameter_set;

// The fitter lives in `arena`, and keeps a pointer to the rows.
rh_status rh_fitter_create(rh_arena *arena, const rh_measurements *rows, rh_fitter **fitter);

// `tolerance` is the relative error beyond which a row counts as an outlier. Takes at most `steps`,
// and returns the loss, which can be compared with others of the same rows and tolerance.
double rh_fit(rh_fitter *fitter, const rh_machine *prior, double tolerance, int steps,
              rh_machine *machine);

// Later fits leave these parameters as they are. The fitter keeps the pointer.
void rh_fitter_hold(rh_fitter *fitter, const rh_parameter_set *held);

// Takes a fitted machine, and puts back each parameter that the rows can do without. Of several
// that the rows cannot tell apart, one remains. The fitter then holds those in `held`.
void rh_fit_fewest(rh_fitter *fitter, const rh_machine *prior, double tolerance,
                   rh_machine *machine, rh_parameter_set *held);

#endif

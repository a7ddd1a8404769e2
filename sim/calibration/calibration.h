// Fits a machine to measured times. docs/machines.md has the method.
#ifndef RH_SIM_CALIBRATION_CALIBRATION_H
#define RH_SIM_CALIBRATION_CALIBRATION_H

#include "sim/calibration/predict.h"

// There is at least one row. The same rows give the same machine, with its figures rounded as a
// file would have them. It shares its name and lists with the base.
rh_status rh_calibrate(const rh_machine *base, const rh_measurements *rows, rh_machine *machine);

// Deals every fifth row, from the third, to `held_back`, and the others to `kept`.
rh_status rh_validation_error(rh_arena *arena, const rh_measurements *rows, rh_measurements *kept,
                              rh_measurements *held_back);

#endif

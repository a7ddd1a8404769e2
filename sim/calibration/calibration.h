// Fits a machine to measured times. docs/machines.md has the method.
#ifndef RH_SIM_CALIBRATION_CALIBRATION_H
#define RH_SIM_CALIBRATION_CALIBRATION_H

#include "sim/calibration/predict.h"

// Needs at least one row. The same rows give the same machine, with its parameters rounded as in a
// file. The machine shares its name and link overrides with `base`.
rh_status rh_calibrate(const rh_machine *base, const rh_measurements *rows, rh_machine *machine);

// Puts every fifth row, from the third, in `validation`, and the others in `training`.
rh_status rh_split_for_validation(rh_arena *arena, const rh_measurements *rows,
                                  rh_measurements *training, rh_measurements *validation);

#endif

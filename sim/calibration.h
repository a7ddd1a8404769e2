// Fits a machine to measured times. docs/machines.md has the method.
#ifndef RH_SIM_CALIBRATION_H
#define RH_SIM_CALIBRATION_H

#include "sim/measurement.h"

// One row in so many is kept out of the fit.
#define RH_HELD_BACK_EVERY 5

typedef struct rh_calibration {
  rh_machine machine; // shares its name and lists with the base
  rh_measurements fitted;
  rh_measurements held_back;
} rh_calibration;

// There is at least one row. Those of one sweep stand together, by size. The same rows give the
// same machine, with its figures rounded as a file would have them.
rh_status rh_calibrate(rh_arena *arena, const rh_machine *base, const rh_measurements *rows,
                       rh_calibration *calibration);

#endif

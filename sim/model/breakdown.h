// Where a simulated run's time went: by device, along the critical path, by link and by algorithm.
#ifndef RH_SIM_MODEL_BREAKDOWN_H
#define RH_SIM_MODEL_BREAKDOWN_H

#include "mock/engine/engine.h"

// This is the timing model's `conclude`. It fills in the result's `answers`.
rh_status rh_breakdown_compute(rh_engine *engine);

#endif

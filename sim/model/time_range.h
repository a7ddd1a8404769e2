// The range of a simulated run's time, from the margins of the work that decides it.
#ifndef RH_SIM_MODEL_TIME_RANGE_H
#define RH_SIM_MODEL_TIME_RANGE_H

#include "sim/model/simulation.h"

// The answers have their critical path.
rh_status rh_time_range_compute(const rh_simulation *sim, const rh_result *result,
                                rh_answers *answers);

#endif

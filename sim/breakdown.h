#ifndef RH_SIM_BREAKDOWN_H
#define RH_SIM_BREAKDOWN_H

#include "mock/engine/engine.h"

// The engine model's `conclude`: gives the result its answers.
rh_status rh_answers_gather(rh_engine *engine);

#endif

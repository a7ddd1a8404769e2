#ifndef RH_SIM_ANSWERS_H
#define RH_SIM_ANSWERS_H

#include "mock/world.h"

// The world model's `conclude`: gives the result its answers.
rh_status rh_answers_gather(rh_world *world);

#endif

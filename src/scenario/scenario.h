#ifndef RH_SCENARIO_SCENARIO_H
#define RH_SCENARIO_SCENARIO_H

#include "document/fields.h"
#include "rehearse/scenario.h"

struct rh_scenario {
  rh_document document;
  const char *name;
};

#endif

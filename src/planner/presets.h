// The models that `plan` knows by name.
#ifndef RH_PLANNER_PRESETS_H
#define RH_PLANNER_PRESETS_H

#include "workloads/llm/model.h"

// It ends with a model of no name.
extern const rh_llm_model rh_model_presets[];

// Ignores letter case. Returns NULL if there is none of that name.
const rh_llm_model *rh_model_preset(const char *name);

#endif

// The parameters of a step's scenario: the model, the workload and the layout, and then the sizes
// that follow from them on one device.
#ifndef RH_WORKLOADS_LLM_PARAMETERS_H
#define RH_WORKLOADS_LLM_PARAMETERS_H

#include "workloads/llm/generator.h"

// Gives the map `params`.
const rh_part *rh_llm_put_parameters(const rh_llm_generator *g);

// Refuses the values for which the thunks would not be those of that layout.
void rh_llm_put_requirements(const rh_llm_generator *g);

#endif

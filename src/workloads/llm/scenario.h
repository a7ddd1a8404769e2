// The scenario of a training step.
#ifndef RH_WORKLOADS_LLM_SCENARIO_H
#define RH_WORKLOADS_LLM_SCENARIO_H

#include "scenario/tree.h"
#include "workloads/llm/step.h"

// Starts from a zeroed tree, whose arena the caller frees, and gives its root, to which the caller
// may add a `machine`. scenario/writer.h makes a text or a scenario of it, and reports a lack of
// memory.
rh_part *rh_llm_put_scenario(rh_tree *tree, const rh_llm_step *step);

#endif

// The order of a step's forward and backward passes, and the messages between a pipeline's stages.
#ifndef RH_WORKLOADS_LLM_SCHEDULE_H
#define RH_WORKLOADS_LLM_SCHEDULE_H

#include "workloads/llm/generator.h"

void rh_llm_put_passes(const rh_llm_generator *g, rh_part *block);

#endif

// The arguments of Megatron-LM's pretrain_gpt.py that give a step its layout, batch and precision.
#ifndef RH_PLANNER_MEGATRON_FLAGS_H
#define RH_PLANNER_MEGATRON_FLAGS_H

#include "workloads/llm/step.h"

// Says why Megatron-LM cannot run the step. Returns NULL if it can.
const char *rh_megatron_obstacle(const rh_llm_step *step);

// Appends them as a shell takes them.
void rh_append_megatron_flags(rh_string_builder *flags, const rh_llm_step *step);

// The setting that Megatron-LM demands before Blackwell, or NULL.
const char *rh_megatron_environment(const rh_llm_step *step);

#endif

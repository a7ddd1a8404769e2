// A device's peak memory in a training step, by part. It takes no simulation.
#ifndef RH_WORKLOADS_LLM_MEMORY_H
#define RH_WORKLOADS_LLM_MEMORY_H

#include "workloads/llm/step.h"

typedef enum rh_llm_memory_part {
  RH_LLM_WEIGHTS,
  RH_LLM_GRADIENTS,
  RH_LLM_OPTIMIZER_STATE,
  RH_LLM_ACTIVATIONS, // what the layers keep for the backward pass
  RH_LLM_LOGITS,
  RH_LLM_WORKSPACE, // messages, gathered weights, and what one layer needs while it runs
  RH_LLM_RUNTIME,   // CUDA's, NCCL's and the allocator's own
  RH_LLM_MEMORY_PART_COUNT,
} rh_llm_memory_part;

extern const char *const rh_llm_memory_part_names[RH_LLM_MEMORY_PART_COUNT];

typedef struct rh_llm_memory {
  uint64_t parts[RH_LLM_MEMORY_PART_COUNT];
  uint64_t total;
  uint32_t pipeline_rank;
} rh_llm_memory;

// That of the fullest device, whose `memory` in the step's scenario is `total`.
rh_status rh_llm_peak_memory(const rh_llm_step *step, rh_llm_memory *memory);

#endif

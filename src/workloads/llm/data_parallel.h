// The calls by which the replicas of a weight gather it and reduce its gradient, and the optimizer.
#ifndef RH_WORKLOADS_LLM_DATA_PARALLEL_H
#define RH_WORKLOADS_LLM_DATA_PARALLEL_H

#include "workloads/llm/generator.h"

// The weights that are gathered and reduced together.
typedef struct rh_llm_unit {
  const char *weights;  // NULL for a layer
  const char *is_dense; // as for rh_llm_put_layer
} rh_llm_unit;

// These two go before and after a unit's kernels in a pass. `is_once` is the condition for the
// first micro-batch in a forward pass, and for the last in a backward pass.
void rh_llm_put_gather(const rh_llm_generator *g, rh_part *block, rh_llm_unit unit,
                       bool is_backward, const char *is_once);
void rh_llm_put_reduction(const rh_llm_generator *g, rh_part *block, rh_llm_unit unit,
                          const char *is_once);

// All that follows the last backward pass.
void rh_llm_put_update(const rh_llm_generator *g, rh_part *block);

#endif

// The kernels of the model's layers, with the calls of tensor, context and expert parallelism among
// them.
#ifndef RH_WORKLOADS_LLM_LAYER_H
#define RH_WORKLOADS_LLM_LAYER_H

#include "workloads/llm/generator.h"

// `is_dense` names the condition for a layer without experts, in a model that has both kinds.
void rh_llm_put_layer(const rh_llm_generator *g, rh_part *block, bool is_backward,
                      const char *is_dense);

void rh_llm_put_embedding(const rh_llm_generator *g, rh_part *block, bool is_backward);

// With the loss.
void rh_llm_put_output_layer(const rh_llm_generator *g, rh_part *block, bool is_backward);

#endif

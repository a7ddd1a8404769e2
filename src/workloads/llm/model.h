// The shape of a decoder-only transformer, and what follows from the shape alone.
#ifndef RH_WORKLOADS_LLM_MODEL_H
#define RH_WORKLOADS_LLM_MODEL_H

#include "rehearse/status.h"

// A mixture of experts. All is 0 in a dense model.
typedef struct rh_llm_experts {
  uint32_t count;
  uint32_t top_k;        // experts that a token is routed to
  uint32_t ffn;          // one expert's width
  uint32_t shared_ffn;   // the summed width of the experts that every token goes through
  uint32_t dense_layers; // the first layers, which have a plain MLP
} rh_llm_experts;

// DeepSeek's multi-head latent attention. All is 0 in a model without it.
typedef struct rh_llm_latent_attention {
  uint32_t kv_rank;
  uint32_t q_rank;     // 0 if queries are projected in one step
  uint32_t rope_size;  // the part of `head_size` that is rotated, whose key all heads share
  uint32_t value_size; // of one head
} rh_llm_latent_attention;

typedef struct rh_llm_model {
  const char *name;
  uint32_t layers;
  uint32_t hidden;
  uint32_t ffn; // the plain MLP's width
  uint32_t heads;
  uint32_t kv_heads;
  uint32_t head_size; // of a query or key, with its rotated part
  uint32_t vocabulary;
  uint32_t learned_positions; // rows of the table of positions, or 0
  uint32_t window;            // the most keys that a query attends to, or 0 for all
  bool is_rotary;
  bool is_gated; // an MLP has three matrices
  bool has_tied_embeddings;
  bool has_biases;  // in the linear layers
  bool has_dropout; // of attention's scores and of the hidden state
  bool has_qk_norm; // queries and keys are normalized
  rh_llm_experts experts;
  rh_llm_latent_attention latent;
} rh_llm_model;

// Refuses a shape that no model can have, or whose sizes would overflow. All other calls assume
// a model that passed.
rh_status rh_llm_model_check(const rh_llm_model *model);

uint64_t rh_llm_parameter_count(const rh_llm_model *model);

// The same without the experts that a token is not routed to.
uint64_t rh_llm_active_parameter_count(const rh_llm_model *model);

// The keys that a query attends to, on average.
double rh_llm_attended_keys(const rh_llm_model *model, uint32_t sequence);

// Of the forward and backward pass of one sequence, as MFU counts them: the matrix products, those
// of attention that are not masked, and nothing that is recomputed.
double rh_llm_model_flops(const rh_llm_model *model, uint32_t sequence);

#endif

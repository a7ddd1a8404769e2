// One training step of a model: what is computed, by which framework, and how it is divided among
// the devices.
#ifndef RH_WORKLOADS_LLM_STEP_H
#define RH_WORKLOADS_LLM_STEP_H

#include "workloads/llm/framework.h"
#include "workloads/llm/model.h"

typedef enum rh_llm_precision {
  RH_LLM_BF16,
  RH_LLM_FP16,
  RH_LLM_FP8, // the layers' matrix products; the rest is bf16
  RH_LLM_PRECISION_COUNT,
} rh_llm_precision;

// What the data-parallel ranks divide. Each stage of ZeRO adds to the one before.
typedef enum rh_llm_sharding {
  RH_LLM_UNSHARDED,
  RH_LLM_ZERO1, // the optimizer's state
  RH_LLM_ZERO2, // gradients
  RH_LLM_ZERO3, // weights
  RH_LLM_SHARDING_COUNT,
} rh_llm_sharding;

typedef enum rh_llm_recompute {
  RH_LLM_RECOMPUTE_NONE,
  RH_LLM_RECOMPUTE_SELECTIVE,
  RH_LLM_RECOMPUTE_FULL,
  RH_LLM_RECOMPUTE_COUNT,
} rh_llm_recompute;

extern const char *const rh_llm_precision_names[RH_LLM_PRECISION_COUNT];
extern const char *const rh_llm_sharding_names[RH_LLM_SHARDING_COUNT];
extern const char *const rh_llm_recompute_names[RH_LLM_RECOMPUTE_COUNT];

// What is the same for all layouts that are compared.
typedef struct rh_llm_workload {
  uint32_t devices;
  uint32_t sequence;
  uint32_t global_batch; // in sequences
  rh_llm_precision precision;
  rh_llm_overlap overlap;
  bool sequence_parallel;
} rh_llm_workload;

// Devices are numbered as in Megatron-LM: tp varies fastest, then cp, dp and pp.
typedef struct rh_llm_layout {
  uint32_t tp;
  uint32_t pp;
  uint32_t vpp; // a rank's virtual stages
  uint32_t cp;
  uint32_t ep; // see rh_llm_expert_tp
  uint32_t micro_batch;
  rh_llm_sharding sharding;
  rh_llm_recompute recompute;
} rh_llm_layout;

typedef struct rh_llm_step {
  const rh_llm_model *model;
  const rh_llm_framework *framework;
  rh_llm_workload workload;
  rh_llm_layout layout;
} rh_llm_step;

// Whether the layout can run the workload, memory aside. If not, `reason` says why, unless it is
// NULL. All other calls assume a valid step.
bool rh_llm_step_is_valid(const rh_llm_step *step, rh_short_string *reason);

// How many of those rules a step meets before the first that it breaks.
uint32_t rh_llm_rules_met(const rh_llm_step *step);

static inline uint32_t rh_llm_dp(const rh_llm_step *step) {
  return step->workload.devices / (step->layout.tp * step->layout.cp * step->layout.pp);
}

// The ranks that divide one expert. `ep` takes data-parallel and context-parallel ranks first, and
// tensor-parallel ones only for what those cannot hold. It is 0 if they cannot either.
uint32_t rh_llm_expert_tp(const rh_llm_step *step);

// Whether recomputation is selective, and redoes only latent attention's queries, keys and values.
// Fused attention keeps no scores, so redoing that would free nothing.
static inline bool rh_llm_recomputes_qkv(const rh_llm_step *step) {
  return step->layout.recompute == RH_LLM_RECOMPUTE_SELECTIVE && step->model->latent.kv_rank &&
         step->framework->fuses_attention && !step->framework->selects_matmuls;
}

// Those that go through one pipeline.
static inline uint32_t rh_llm_micro_batches(const rh_llm_step *step) {
  return step->workload.global_batch / (rh_llm_dp(step) * step->layout.micro_batch);
}

// How the layers are dealt to the pp * vpp stages. Where some must have one fewer, those are the
// last stage, which has the output layer, and then the first ones. A framework may instead balance
// the output layer's work.
typedef struct rh_llm_stages {
  uint32_t count;
  uint32_t first_stages;
  uint32_t first_layers;  // in each of the first stages
  uint32_t middle_layers; // in each further one, up to the last
  uint32_t last_layers;
} rh_llm_stages;

rh_llm_stages rh_llm_stages_of(const rh_llm_step *step);

typedef struct rh_llm_stage {
  uint32_t first_layer;
  uint32_t layers;
} rh_llm_stage;

rh_llm_stage rh_llm_stage_at(const rh_llm_step *step, uint32_t stage);

#endif

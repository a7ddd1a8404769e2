// What a training framework does in a step: which kernels it fuses, which types it keeps, and what
// its host costs. It is read from a small YAML file, and frameworks/megatron.yaml explains each
// key.
#ifndef RH_WORKLOADS_LLM_FRAMEWORK_H
#define RH_WORKLOADS_LLM_FRAMEWORK_H

#include "base/embedded_file.h"
#include "yaml/document.h"

#define RH_LLM_DEFAULT_FRAMEWORK "megatron"

// The build embeds the files of the folder `frameworks`.
extern const rh_embedded_file rh_llm_frameworks[];

// Which communication runs beside compute.
typedef struct rh_llm_overlap {
  bool tp;
  bool dp;
} rh_llm_overlap;

// The work of a layer that is bound by memory.
typedef enum rh_llm_kernel {
  RH_LLM_NORM,
  RH_LLM_RESIDUAL,
  RH_LLM_DROPOUT,
  RH_LLM_ROTARY,
  RH_LLM_QKV_COPIES,
  RH_LLM_SCORES,
  RH_LLM_ACTIVATION,
  RH_LLM_GATED_ACTIVATION,
  RH_LLM_BIAS,
  RH_LLM_ROUTING,
  RH_LLM_FP8_CAST,
  RH_LLM_LOSS,
  RH_LLM_WEIGHT,
  RH_LLM_KERNEL_COUNT,
} rh_llm_kernel;

// What a kernel's bytes are counted for.
typedef enum rh_llm_use {
  RH_LLM_FORWARD,
  RH_LLM_BACKWARD,
  RH_LLM_KEPT, // from the forward pass until the backward pass
  RH_LLM_USE_COUNT,
} rh_llm_use;

typedef struct rh_llm_framework {
  rh_short_string name;
  // These two are the defaults of a workload.
  rh_llm_overlap overlap;
  bool sequence_parallel;

  bool fuses_attention;
  bool has_portable_attention;
  double attention_efficiency;
  double dropout_efficiency;
  bool selects_matmuls;
  int64_t bytes[RH_LLM_KERNEL_COUNT][RH_LLM_USE_COUNT]; // for each element

  bool has_f32_gradients;
  bool fuses_accumulation;
  double bias_gradient_cost;
  int64_t state_bytes; // this and the next are for each weight that the device updates
  int64_t update_bytes;
  int64_t gradient_bytes; // for each gradient that it keeps

  bool overlaps_weight_gradients;
  bool zero1_all_reduces;
  bool pipeline_keeps_weights;
  bool balances_output_layer;

  rh_nanoseconds layer_time;
  rh_nanoseconds routing_time;
  rh_nanoseconds expert_time;
  rh_nanoseconds step_time;
  double runtime_bytes;
  double fragmentation;
} rh_llm_framework;

// `name` is that of a built-in framework, or else the path of a file. NULL gives the default.
rh_status rh_llm_framework_load(const char *name, rh_llm_framework *framework);

rh_status rh_llm_framework_read(const rh_document *document, rh_llm_framework *framework);

#endif

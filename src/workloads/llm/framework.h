// What a training framework does in a step: which kernels it fuses, which types it keeps, and what
// its host costs. It is read from a small YAML file.
#ifndef RH_WORKLOADS_LLM_FRAMEWORK_H
#define RH_WORKLOADS_LLM_FRAMEWORK_H

#include "base/embedded_file.h"
#include "base/text.h"

#define RH_LLM_DEFAULT_FRAMEWORK "megatron"

// The build embeds the files of the folder `frameworks`.
extern const rh_embedded_file rh_llm_frameworks[];

// Which communication runs beside compute.
typedef struct rh_llm_overlap {
  bool tp;
  bool dp;
} rh_llm_overlap;

typedef struct rh_llm_framework {
  rh_short_string name;
  // These two are the defaults of a workload.
  rh_llm_overlap overlap;
  bool sequence_parallel;
} rh_llm_framework;

// `name` is that of a built-in framework, or else the path of a file. NULL gives the default.
rh_status rh_llm_framework_load(const char *name, rh_llm_framework *framework);

#endif

// Reads a model's shape from a Hugging Face config.json.
#ifndef RH_PLANNER_MODEL_CONFIG_H
#define RH_PLANNER_MODEL_CONFIG_H

#include "workloads/llm/model.h"
#include "yaml/document.h"

// The model is checked, and named after its `model_type`.
rh_status rh_model_config_read(const rh_document *config, rh_llm_model *model);

// `name` is a preset, or else a config.json or its folder. The texts live in `arena`, and `*path`
// is NULL for a preset.
rh_status rh_model_load(rh_arena *arena, const char *name, rh_llm_model *model, const char **path);

#endif

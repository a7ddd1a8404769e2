// Hugging Face's config.json. A refusal names a place, and a model that loads has a size.
#include "fuzz/yaml_input.h"
#include "planner/model_config.h"
#include "yaml/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rh_document config = {0};
  rh_llm_model model = {0};
  rh_status status = rh_document_parse_json(&config, INPUT_NAME, (const char *)data, size);
  if (!rh_failed(status))
    status = rh_model_config_read(&config, &model);
  rh_arena_free(&config.arena);
  if (rh_failed(status)) {
    insist_placed(status, size);
    return 0;
  }
  insist_ok(rh_llm_model_check(&model));
  const uint64_t active = rh_llm_active_parameter_count(&model);
  insist(active > 0 && active <= rh_llm_parameter_count(&model), "%s", model.name);
  return 0;
}

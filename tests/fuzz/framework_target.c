// Framework files. A refusal names a place, and what loads gives a scenario that builds.
#include "fuzz/yaml_input.h"
#include "scenario/writer.h"
#include "workloads/llm/memory.h"
#include "workloads/llm/scenario.h"

static void check_step(const rh_llm_framework *framework) {
  static const rh_llm_model model = {"small", 4, 64, 128, 4, 2, 16, 256, .is_gated = true};
  const rh_llm_step step = {
      &model,
      framework,
      {8, 16, 4, RH_LLM_FP8, framework->overlap, framework->sequence_parallel},
      {2, 2, 1, 1, 1, 1, RH_LLM_ZERO1, RH_LLM_RECOMPUTE_SELECTIVE}};
  rh_llm_memory memory;
  rh_tree tree = {0};
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  insist_ok(rh_llm_peak_memory(&step, &memory));
  rh_llm_put_scenario(&tree, &step);
  insist_ok(rh_tree_to_scenario(&tree, "step.yaml", true, &scenario));
  insist_ok(rh_context_create(&context));
  insist_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
  rh_arena_free(&tree.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rh_document document = {0};
  rh_llm_framework framework;
  rh_status status = rh_document_parse(&document, INPUT_NAME, (const char *)data, size);
  if (!rh_failed(status))
    status = rh_llm_framework_read(&document, &framework);
  rh_arena_free(&document.arena);
  if (rh_failed(status))
    insist_placed(status, size);
  else
    check_step(&framework);
  return 0;
}

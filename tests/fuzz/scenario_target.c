// Scenario files. A refusal names a place. What loads runs briefly on the mock and the simulator,
// and where the text alone decides the outcome the two agree.
#include "fuzz/yaml_input.h"
#include "runtime/context/context.h"
#include "runtime/job/program.h"
#include "scenario/scenario.h"
#include "sim/machine/machine.h"

// Jobs of many thousand devices would take all the fuzzer's time.
enum {
  JOB_MEMORY = 256 << 10
};

static bool may_depend_on_timing(const rh_job *job, const rh_result *result) {
  bool depends = rh_job_has_contention(job) || rh_job_has_conditions(job) ||
                 (job->programs.count && job->programs.items[0]->aborts);
  for (size_t i = 0; i < result->findings.count; i++)
    depends |= result->findings.items[i].kind == RH_FINDING_RACE;
  return depends;
}

static void compare(const rh_job *job, const rh_result *mock, const rh_result *sim) {
  // The simulator meets no error in values that it does not hold.
  if (may_depend_on_timing(job, mock) || mock->outcome == RH_OUTCOME_ERROR ||
      mock->outcome == RH_OUTCOME_LIMIT || sim->outcome == RH_OUTCOME_LIMIT)
    return;
  // An error and a mismatch both end a run, and either may come first.
  if (mock->outcome == RH_OUTCOME_MISMATCH && sim->outcome == RH_OUTCOME_ERROR)
    return;
  insist(mock->outcome == sim->outcome, "%s on mock, %s on sim: %s", rh_outcome_name(mock->outcome),
         rh_outcome_name(sim->outcome), sim->message ? sim->message : "");
  insist(mock->outcome != RH_OUTCOME_COMPLETED || mock->op_total == sim->op_total, "ops differ");
}

static rh_status build(const rh_scenario *scenario, rh_context *context, rh_job **job,
                       const rh_machine **machine) {
  const rh_node *node = rh_node_get(scenario->document.root, "machine");
  // Any other name is a path, and a target opens no file.
  if (node && node->form == RH_SCALAR && !rh_machine_is_preset(node->text))
    node = NULL;
  RH_TRY(rh_scenario_build(scenario, context, NULL, 0, job));
  return rh_machine_read(context, &scenario->document, node, &(*job)->constants, machine);
}

static void build_and_run(const rh_scenario *scenario) {
  rh_context *context;
  rh_job *job = NULL;
  const rh_machine *machine = NULL;
  rh_budget budget = {.memory = JOB_MEMORY};
  insist_ok(rh_context_create(&context));
  context->arena.budget = &budget;
  const rh_status status = build(scenario, context, &job, &machine);
  context->arena.budget = NULL;
  if (budget.memory_ran_out) {
    insist(rh_failed(status), "a lack of memory went unnoticed");
    rh_status_free(status);
  } else if (rh_failed(status)) {
    insist_placed(status, scenario->document.size);
  } else {
    rh_result *mock = run_briefly(context, job, NULL);
    rh_result *sim = run_briefly(context, job, machine);
    if (sim)
      compare(job, mock, sim);
    rh_result_destroy(mock);
    rh_result_destroy(sim);
  }
  rh_context_destroy(context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rh_scenario *scenario = NULL;
  const rh_status status = rh_scenario_parse(INPUT_NAME, (const char *)data, size, &scenario);
  if (rh_failed(status))
    insist_placed(status, size);
  else
    build_and_run(scenario);
  rh_scenario_destroy(scenario);
  return 0;
}

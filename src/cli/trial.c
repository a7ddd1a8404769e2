#include "cli/trial.h"

#include "cli/shrink.h"
#include "runtime/job.h"
#include "scenario/scenario.h"

rh_status rh_trial_record(const rh_trial *trial, const char *backend, const rh_result *result,
                          json_t *facts, rh_uuid *id) {
  const rh_document *document = &trial->scenario->document;
  rh_run_record run = {
      .scenario = trial->scenario->name,
      .path = document->path,
      .source = document->source,
      .source_size = document->size,
      .source_is_utf16 = document->is_utf16,
      .tag = trial->plan->tag,
      .backend = backend,
      .facts = facts,
      .seed = (int64_t)trial->plan->options.seed,
      .keeps_all = trial->plan->options.record_all,
      .job = trial->job,
      .result = result,
  };
  if (result->clock == RH_CLOCK_SIMULATED) {
    run.machine_name = trial->machine->name;
    RH_TRY(rh_machine_describe(trial->context, trial->machine, &run.machine_figures));
  }
  RH_TRY(rh_invocation_open_store(trial->call, RH_STORE_WRITE));
  return rh_store_record(&trial->call->store, &run, id);
}

static rh_status load(rh_trial *t, const rh_sweep *sweep) {
  t->setting_count = sweep->count;
  RH_TRY(rh_context_create(&t->context));
  RH_TRY(RH_NEW(&t->call->arena, t->settings, sweep->count));
  for (size_t i = 0; i < sweep->count; i++)
    t->settings[i] =
        (rh_setting){sweep->items[i].name, sweep->items[i].values.items[sweep->items[i].at]};
  RH_TRY(rh_scenario_build(t->scenario, t->context, t->settings, sweep->count, &t->job));
  for (size_t i = 0; i < t->plan->assumptions.count; i++) {
    const rh_setting *assumed = &t->plan->assumptions.items[i];
    RH_TRY(rh_option_blame(rh_job_assume(t->job, assumed->name, assumed->value), "assume",
                           rh_phrase_of("%s=%s", assumed->name, assumed->value).text));
  }
  return rh_run_plan_machine(t->plan, t->context, &t->scenario->document, &t->job->constants,
                             t->plan->use, &t->machine);
}

static rh_status visit_sweep(rh_trial blank, rh_status (*visit)(const rh_trial *trial)) {
  const rh_run_plan *plan = blank.plan;
  rh_sweep sweep = {0};
  for (size_t i = 0; i < plan->sweep.count; i++)
    if (plan->paths.count == 1 ||
        rh_scenario_has_parameter(blank.scenario, plan->sweep.items[i].name))
      RH_TRY(RH_PUSH(&blank.call->arena, sweep, plan->sweep.items[i]));
  do {
    rh_trial t = blank;
    const rh_status loaded = load(&t, &sweep);
    const rh_status status = rh_failed(loaded) ? RH_OK : visit(&t);
    rh_invocation_report(t.call, loaded);
    rh_context_destroy(t.context);
    RH_TRY(status);
  } while (rh_sweep_advance(&sweep));
  return RH_OK;
}

rh_status rh_each_trial(rh_invocation *call, rh_run_plan *plan,
                        rh_status (*visit)(const rh_trial *trial)) {
  RH_TRY(rh_find_scenarios(call, &plan->paths));
  RH_TRY(rh_sweep_read(call, &plan->paths, &plan->sweep));
  rh_shrink_order shrink;
  RH_TRY(rh_shrink_order_read(call, plan, &shrink));
  for (size_t i = 0; i < plan->paths.count; i++) {
    rh_scenario *scenario = NULL;
    rh_invocation_report(call, rh_scenario_read(plan->paths.items[i], &scenario));
    const rh_status status =
        scenario ? visit_sweep((rh_trial){call, plan, scenario, &shrink}, visit) : RH_OK;
    rh_scenario_destroy(scenario);
    RH_TRY(status);
  }
  rh_shrink_order_close(call, &shrink);
  return RH_OK;
}

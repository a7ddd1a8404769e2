#include <stdio.h>

#include "cli/present.h"
#include "cli/run_plan.h"
#include "results/compare.h"
#include "results/record.h"
#include "results/runs.h"
#include "runtime/job.h"
#include "scenario/scenario.h"

// One scenario with one set of parameters, on all the backends.
typedef struct trial {
  rh_invocation *call;
  const rh_run_plan *plan;
  const rh_scenario *scenario;
  rh_setting *settings;
  size_t setting_count;
  rh_context *context;
  rh_job *job;
  const rh_machine *machine;
  json_t *reference; // the first run, with which those of other backends are compared
  size_t reference_backend;
} trial;

static rh_status record(const trial *t, const rh_real_report *report, rh_uuid *id) {
  const rh_result *result = report->result;
  const rh_document *document = &t->scenario->document;
  rh_run_record run = {
      .scenario = t->scenario->name,
      .path = document->path,
      .source = document->source,
      .source_size = document->size,
      .source_is_utf16 = document->is_utf16,
      .tag = t->plan->tag,
      .backend = report->backend,
      .facts = report->facts,
      .seed = (int64_t)t->plan->options.seed,
      .keeps_all = t->plan->options.record_all,
      .job = t->job,
      .result = result,
  };
  if (result->clock == RH_CLOCK_SIMULATED) {
    run.machine_name = t->machine->name;
    RH_TRY(rh_machine_describe(t->context, t->machine, &run.machine_figures));
  }
  rh_invocation_note(t->call, rh_exit_of(result));
  return rh_store_record(&t->call->store, &run, id);
}

// Leaves `id` empty if the backend could not run it, which has been reported.
static rh_status run_and_record(const trial *t, const rh_backend_choice *choice, rh_uuid *id) {
  rh_real_run run = rh_run_plan_prepare(t->plan, t->scenario, t->job);
  run.settings = t->settings;
  run.setting_count = t->setting_count;
  rh_real_report report;
  const rh_status ran = rh_backend_run(choice, t->machine, run, &report);
  const rh_status status = rh_failed(ran) ? RH_OK : record(t, &report, id);
  if (rh_failed(ran))
    rh_invocation_report(t->call, RH_PREFIX(ran, "%s: ", t->scenario->name));
  rh_result_destroy(report.result);
  json_decref(report.facts);
  return status;
}

// In JSON the comparison's keys join the run's, so that each line is still one run.
static rh_status print_run(const trial *t, json_t *run, json_t *comparison) {
  if (comparison && !json_is_true(json_object_get(comparison, "agree")))
    rh_invocation_note(t->call, RH_EXIT_UNEXPECTED);
  if (!t->call->is_json) {
    rh_present_run(run, false);
    return comparison ? rh_present_comparison(comparison, false) : RH_OK;
  }
  if (comparison && json_object_update_missing(run, comparison) != 0)
    return RH_OUT_OF_MEMORY;
  rh_print_json(run);
  return RH_OK;
}

static rh_status run_once(trial *t, size_t backend) {
  const rh_store *store = &t->call->store;
  json_t *run = NULL;
  json_t *comparison = NULL;
  rh_uuid id = {""};
  RH_TRY(run_and_record(t, t->plan->backends.items[backend], &id));
  if (!*id.text)
    return RH_OK;
  rh_status status = rh_run_describe(store, id.text, &run);
  if (!rh_failed(status) && t->reference && backend != t->reference_backend)
    status = rh_compare_runs(store, t->reference, run, &comparison);
  if (!rh_failed(status))
    status = print_run(t, run, comparison);
  if (!t->reference) {
    t->reference = json_incref(run);
    t->reference_backend = backend;
  }
  json_decref(comparison);
  json_decref(run);
  fflush(stdout);
  return status;
}

static rh_status load(trial *t, const rh_sweep *sweep) {
  const rh_document *document = &t->scenario->document;
  t->setting_count = sweep->count;
  RH_TRY(rh_context_create(&t->context));
  RH_TRY(RH_NEW(&t->call->arena, t->settings, sweep->count));
  for (size_t i = 0; i < sweep->count; i++)
    t->settings[i] =
        (rh_setting){sweep->items[i].name, sweep->items[i].values.items[sweep->items[i].at]};
  RH_TRY(rh_scenario_build(t->scenario, t->context, t->settings, sweep->count, &t->job));
  return rh_run_plan_machine(t->plan, t->context, document, &t->job->constants, t->plan->use,
                             &t->machine);
}

static bool is_skipped(const trial *t, const rh_backend_choice *choice) {
  if (choice->create || t->plan->is_forced ||
      !(t->job->expected.outcomes & 1U << RH_OUTCOME_MISMATCH))
    return false;
  rh_print_error("rehearse: %s: skipped on %s, since it expects a mismatch, after which anything "
                 "may happen; --force runs it\n",
                 t->scenario->name, choice->name);
  return true;
}

// Bad input is reported, and stops neither the other values nor the other files. A failure of the
// database or of the tool stops everything.
static rh_status run_trial(trial *t, const rh_sweep *sweep) {
  const rh_status loaded = load(t, sweep);
  const bool is_bad = rh_failed(loaded);
  rh_invocation_report(t->call, loaded);
  for (size_t backend = 0; !is_bad && backend < t->plan->backends.count; backend++) {
    if (is_skipped(t, t->plan->backends.items[backend]))
      continue;
    RH_TRY(rh_invocation_open_store(t->call, RH_STORE_WRITE));
    for (int64_t i = 0; i < t->plan->repeat; i++)
      RH_TRY(run_once(t, backend));
  }
  return RH_OK;
}

static rh_status run_sweep(rh_invocation *call, const rh_run_plan *plan,
                           const rh_scenario *scenario) {
  rh_sweep sweep = {0};
  for (size_t i = 0; i < plan->sweep.count; i++)
    if (plan->paths.count == 1 || rh_scenario_has_parameter(scenario, plan->sweep.items[i].name))
      RH_TRY(RH_PUSH(&call->arena, sweep, plan->sweep.items[i]));
  do {
    trial t = {call, plan, .scenario = scenario};
    const rh_status status = run_trial(&t, &sweep);
    json_decref(t.reference);
    rh_context_destroy(t.context);
    RH_TRY(status);
  } while (rh_sweep_advance(&sweep));
  return RH_OK;
}

static rh_status run_files(rh_invocation *call, const rh_mpi *launcher) {
  rh_run_plan plan;
  RH_TRY(rh_run_plan_read_options(call, launcher, &plan));
  RH_TRY(rh_find_scenarios(call, &plan.paths));
  RH_TRY(rh_sweep_read(call, &plan.paths, &plan.sweep));
  for (size_t i = 0; i < plan.paths.count; i++) {
    rh_scenario *scenario = NULL;
    rh_invocation_report(call, rh_scenario_read(plan.paths.items[i], &scenario));
    const rh_status status = scenario ? run_sweep(call, &plan, scenario) : RH_OK;
    rh_scenario_destroy(scenario);
    RH_TRY(status);
  }
  return RH_OK;
}

static rh_status run(rh_invocation *call) {
  return rh_run_on_all_ranks(call, run_files);
}

const rh_command rh_run_command = {
    .name = "run",
    .operands = "FILE|DIR...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Runs scenarios and records the results",
    .example = "scenarios/data-parallel.yaml --backend mock,sim --set gpus=8,16",
    .options = rh_run_options_table,
    .run = run,
};

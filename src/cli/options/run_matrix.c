#include "cli/options/run_matrix.h"

#include "cli/options/input_paths.h"
#include "cli/options/run_identity.h"
#include "cli/options/shrink_flag.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"
#include "sim/machine/machine_writer.h"

rh_status rh_run_config_record(const rh_run_config *config, const char *backend,
                               const rh_result *result, json_t *facts,
                               const rh_search_record *search, rh_uuid *id) {
  const rh_document *document = &config->scenario->document;
  rh_run_record run = {
      .scenario = config->scenario->name,
      .path = document->path,
      .source = document->source,
      .source_size = document->size,
      .source_is_utf16 = document->is_utf16,
      .tag = config->plan->tag,
      .backend = backend,
      .facts = facts,
      .seed = (int64_t)config->plan->options.seed,
      .keeps_all = config->plan->options.record_all,
      .job = config->job,
      .result = result,
      .search = search,
  };
  if (result->clock == RH_CLOCK_SIMULATED) {
    run.machine_name = config->machine->name;
    RH_TRY(rh_machine_describe(config->context, config->machine, &run.machine_figures));
  }
  RH_TRY(rh_file_identity(config->cli, document->path, &run.file));
  rh_status status = rh_run_options_json(config->cli, config->plan, backend, config->job,
                                         config->schedule, &run.options);
  if (!rh_failed(status))
    status = rh_store_record(&config->cli->store, &run, id);
  json_decref(run.options);
  return status;
}

rh_status rh_run_config_begin(const rh_run_config *config, const char *verb, const char *backend) {
  const rh_run_plan *plan = config->plan;
  const rh_run_counts *tally = config->tally;
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  const char *name;
  rh_append(&text, "%s", config->scenario->name);
  for (size_t i = 0; i < config->setting_count; i++)
    rh_append(&text, "%s%s=%s%s", i ? " " : " (", config->settings[i].name,
              config->settings[i].value, i + 1 < config->setting_count ? "" : ")");
  if (backend)
    rh_append(&text, " on %s", backend);
  rh_status status = rh_string_finish(&text, &name);
  if (!rh_failed(status))
    status = rh_exports_begin_case(config->exports, config->scenario->document.path,
                                   config->scenario->name, name);
  rh_progress_show(
      "%s%s%s %s",
      plan->paths.count > 1 ? rh_format("file %zu/%zu, ", tally->file + 1, plan->paths.count).text
                            : "",
      tally->total > 1 ? rh_format("%.0f/%.0f: ", tally->done + 1, tally->total).text : "", verb,
      name);
  rh_arena_free(&arena);
  return status;
}

static rh_status load(rh_run_config *t, const rh_sweep *sweep) {
  RH_TRY(RH_NEW(&t->cli->arena, t->settings, sweep->count));
  t->setting_count = sweep->count;
  for (size_t i = 0; i < sweep->count; i++)
    t->settings[i] =
        (rh_setting){sweep->items[i].name, sweep->items[i].values.items[sweep->items[i].at]};
  RH_TRY(rh_run_config_begin(t, "loading", NULL));
  RH_TRY(rh_context_create(&t->context));
  RH_TRY(rh_scenario_build_within(t->scenario, t->context, t->settings, sweep->count,
                                  t->plan->options.limits.memory, &t->job));
  for (size_t i = 0; i < t->plan->assumptions.count; i++) {
    const rh_setting *assumed = &t->plan->assumptions.items[i];
    RH_TRY(rh_option_blame(rh_job_assume(t->job, assumed->name, assumed->value), RH_OPT_ASSUME,
                           rh_format("%s=%s", assumed->name, assumed->value).text));
  }
  return rh_run_plan_machine(t->plan, t->context, &t->scenario->document, &t->job->constants,
                             t->plan->use, &t->machine);
}

static rh_status visit_sweep(rh_run_config blank, rh_status (*visit)(const rh_run_config *config)) {
  const rh_run_plan *plan = blank.plan;
  rh_sweep sweep = {0};
  for (size_t i = 0; i < plan->sweep.count; i++)
    if (plan->paths.count == 1 ||
        rh_scenario_has_parameter(blank.scenario, plan->sweep.items[i].name))
      RH_TRY(RH_PUSH(&blank.cli->arena, sweep, plan->sweep.items[i]));
  const double each = (double)plan->backends.count * (double)plan->repeat;
  blank.tally->total = each;
  for (size_t i = 0; i < sweep.count; i++)
    blank.tally->total *= (double)sweep.items[i].values.count;
  size_t visited = 0;
  do {
    rh_run_config t = blank;
    t.tally->done = each * (double)visited++;
    const rh_status loaded = load(&t, &sweep);
    const rh_status status = rh_failed(loaded) ? RH_OK : visit(&t);
    rh_invocation_report(t.cli, loaded);
    rh_context_destroy(t.context);
    RH_TRY(status);
  } while (rh_sweep_advance(&sweep));
  return RH_OK;
}

static rh_status visit_files(rh_invocation *cli, const rh_mpi *launcher, const rh_words *paths,
                             rh_exports *exports, rh_status (*visit)(const rh_run_config *config)) {
  rh_run_plan plan;
  rh_shrink_order shrink;
  RH_TRY(rh_run_plan_read_options(cli, launcher, &plan));
  plan.paths = *paths;
  RH_TRY(rh_sweep_read(cli, paths, &plan.sweep));
  RH_TRY(rh_shrink_order_read(cli, &plan, &shrink));
  rh_run_counts tally = {0};
  for (; tally.file < paths->count; tally.file++) {
    const char *path = paths->items[tally.file];
    rh_scenario *scenario = NULL;
    RH_TRY(rh_exports_begin_case(exports, path, "rehearse", path));
    rh_invocation_report(cli, rh_scenario_read(path, &scenario));
    if (!scenario)
      continue;
    const rh_status status =
        visit_sweep((rh_run_config){cli, &plan, scenario, &shrink, exports, &tally}, visit);
    rh_scenario_destroy(scenario);
    RH_TRY(status);
  }
  rh_shrink_order_close(cli, &shrink);
  if (tally.has_skipped && !tally.has_run) {
    rh_print_error("rehearse: everything was skipped, so nothing is established\n");
    rh_invocation_note(cli, RH_EXIT_INCONCLUSIVE);
  }
  return RH_OK;
}

rh_status rh_each_run_config(rh_invocation *cli, const rh_mpi *launcher,
                             rh_status (*visit)(const rh_run_config *config)) {
  rh_words paths = {0};
  rh_exports exports;
  const rh_status found = rh_find_scenarios(cli, &paths);
  const rh_status opened = rh_exports_open(&exports, cli, &paths);
  if (rh_failed(opened))
    rh_invocation_report(cli, found);
  else
    rh_exports_close(
        &exports, rh_failed(found) ? found : visit_files(cli, launcher, &paths, &exports, visit));
  return opened;
}

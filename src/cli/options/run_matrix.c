#include "cli/options/run_matrix.h"

#include "cli/options/input_paths.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "runtime/context/context.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"

rh_status rh_run_matrix_begin(rh_run_matrix *matrix, const rh_prepared_run *run, const char *verb,
                              const char *backend) {
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  const char *name;
  rh_append(&text, "%s", run->scenario->name);
  for (size_t i = 0; i < run->setting_count; i++)
    rh_append(&text, "%s%s=%s%s", i ? " " : " (", run->settings[i].name, run->settings[i].value,
              i + 1 < run->setting_count ? "" : ")");
  if (backend)
    rh_append(&text, " on %s", backend);
  rh_status status = rh_string_finish(&text, &name);
  if (!rh_failed(status))
    status = rh_exports_begin_case(&matrix->exports, run->scenario->document.path,
                                   run->scenario->name, name);
  rh_progress_show(
      "%s%s%s %s",
      matrix->paths.count > 1
          ? rh_format("file %zu/%zu, ", matrix->file + 1, matrix->paths.count).text
          : "",
      matrix->total > 1 ? rh_format("%.0f/%.0f: ", matrix->done + 1, matrix->total).text : "", verb,
      name);
  rh_arena_free(&arena);
  return status;
}

static rh_status load(rh_run_matrix *matrix, const rh_parameter_sweep *sweep, rh_context **context,
                      rh_prepared_run *run) {
  const rh_run_setup *setup = run->setup;
  RH_TRY(RH_NEW(&matrix->cli->arena, run->settings, sweep->count));
  run->setting_count = sweep->count;
  for (size_t i = 0; i < sweep->count; i++)
    run->settings[i] =
        (rh_setting){sweep->items[i].name, sweep->items[i].values.items[sweep->items[i].at]};
  RH_TRY(rh_run_matrix_begin(matrix, run, "loading", NULL));
  RH_TRY(rh_context_create(context));
  (*context)->on_progress = rh_progress_set_share;
  RH_TRY(rh_scenario_build_within(run->scenario, *context, run->settings, sweep->count,
                                  setup->options.limits.memory, &run->job));
  for (size_t i = 0; i < setup->assumptions.count; i++) {
    const rh_setting *assumed = &setup->assumptions.items[i];
    RH_TRY(rh_option_blame(rh_job_assume(run->job, assumed->name, assumed->value), RH_OPT_ASSUME,
                           rh_format("%s=%s", assumed->name, assumed->value).text));
  }
  return rh_run_setup_machine(setup, *context, &run->scenario->document, &run->job->constants,
                              setup->use, &run->machine);
}

static rh_status skip_member(rh_run_matrix *matrix, rh_status refusal) {
  const rh_status status = rh_exports_skip_case(&matrix->exports, rh_status_message(refusal));
  rh_print_error("rehearse: skipped: %s\n", rh_status_message(refusal));
  rh_status_free(refusal);
  return status;
}

static void count_skipped(rh_run_matrix *matrix, const rh_scenario *scenario, size_t skipped,
                          size_t visited) {
  if (skipped == visited)
    rh_invocation_report(matrix->cli, RH_FAIL(RH_INVALID_ARGUMENT,
                                              "%s: none of the %zu combinations meets 'require'",
                                              scenario->document.path, visited));
  else if (skipped)
    rh_print_error("rehearse: %s: skipped %zu of %zu combinations, by 'require'\n", scenario->name,
                   skipped, visited);
}

static rh_status visit_sweep(rh_run_matrix *matrix, const rh_scenario *scenario,
                             rh_run_visitor *visit) {
  rh_parameter_sweep sweep = {0};
  for (size_t i = 0; i < matrix->sweep.count; i++)
    if (matrix->paths.count == 1 ||
        rh_scenario_has_parameter(scenario, matrix->sweep.items[i].name))
      RH_TRY(RH_PUSH(&matrix->cli->arena, sweep, matrix->sweep.items[i]));
  const double each = (double)matrix->setup.backends.count * (double)matrix->setup.repeat;
  matrix->total = each;
  for (size_t i = 0; i < sweep.count; i++)
    matrix->total *= (double)sweep.items[i].values.count;
  size_t visited = 0;
  size_t skipped = 0;
  do {
    rh_context *context = NULL;
    rh_prepared_run run = {&matrix->setup, scenario};
    matrix->done = each * (double)visited++;
    const rh_status loaded = load(matrix, &sweep, &context, &run);
    const bool is_skipped =
        matrix->total > each && rh_status_reason(loaded) == RH_REASON_REQUIREMENT;
    const rh_status status = is_skipped          ? skip_member(matrix, loaded)
                             : rh_failed(loaded) ? RH_OK
                                                 : visit(matrix, &run);
    skipped += is_skipped;
    if (!is_skipped)
      rh_invocation_report(matrix->cli, loaded);
    rh_context_destroy(context);
    RH_TRY(status);
  } while (rh_parameter_sweep_advance(&sweep));
  count_skipped(matrix, scenario, skipped, visited);
  return RH_OK;
}

static rh_status visit_files(rh_run_matrix *matrix, const rh_mpi *launcher, rh_run_visitor *visit) {
  rh_invocation *cli = matrix->cli;
  RH_TRY(rh_run_setup_read_options(cli, launcher, &matrix->setup));
  RH_TRY(rh_parameter_sweep_read(cli, &matrix->paths, &matrix->sweep));
  RH_TRY(rh_shrink_flag_read(cli, &matrix->setup, &matrix->paths, &matrix->shrink));
  for (; matrix->file < matrix->paths.count; matrix->file++) {
    const char *path = matrix->paths.items[matrix->file];
    rh_scenario *scenario = NULL;
    RH_TRY(rh_exports_begin_case(&matrix->exports, path, "rehearse", path));
    rh_invocation_report(cli, rh_scenario_read(path, &scenario));
    if (!scenario)
      continue;
    const rh_status status = visit_sweep(matrix, scenario, visit);
    rh_scenario_destroy(scenario);
    RH_TRY(status);
  }
  rh_shrink_flag_close(&matrix->shrink);
  return RH_OK;
}

rh_status rh_run_matrix_visit(rh_invocation *cli, const rh_mpi *launcher, rh_run_visitor *visit) {
  rh_run_matrix matrix = {cli};
  const rh_status found = rh_find_scenarios(cli, &matrix.paths);
  const rh_status opened = rh_exports_open(&matrix.exports, cli, &matrix.paths);
  if (rh_failed(opened))
    rh_invocation_report(cli, found);
  else
    rh_exports_close(&matrix.exports,
                     rh_failed(found) ? found : visit_files(&matrix, launcher, visit));
  return opened;
}

#include <ctype.h>

#include "base/paths.h"
#include "cli/commands/commands.h"
#include "cli/options/advice.h"
#include "cli/options/option_effects.h"
#include "cli/options/output_paths.h"
#include "cli/options/run_matrix.h"
#include "cli/print/escape.h"
#include "cli/print/run.h"
#include "cli/print/verdict.h"
#include "record/record.h"
#include "reproduce/schedule_file.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"
#include "store/read_runs.h"
#include "store/statement.h"
#include "sweep/series.h"

static const rh_option options[] = {
    {RH_OPT_BUDGET, "T",
     "search each scenario for at most this long (default 30s, or one whole run)"},
    {RH_OPT_STRICT, NULL, "fail on what hangs only under a harsher assumption"},
    {RH_OPT_SCHEDULE, "FILE", "write a failure's schedule here (default: beside the database)"},
    {RH_OPT_SET, "K=V[,V..]", "override a parameter; a list sweeps"},
    RH_ASSUME_OPTION,
    {RH_OPT_SEED, "N[,N..]",
     "of the random schedules that follow if half the budget is not enough"},
    {RH_OPT_NO_FOLD, NULL, "run every device, and not one of each class"},
    RH_TAG_OPTION,
    RH_JUNIT_OPTION,
    RH_SHRINK_OPTIONS,
    RH_LIMIT_OPTIONS,
    {0},
};

static const char *const verdicts[] = {
    [RH_CLEAN] = "clean", [RH_FAILS] = "fails", [RH_INCONCLUSIVE] = "inconclusive"};

// A search is recorded under this name, though it is no backend that a user can choose.
static const rh_backend_entry search_backend = {RH_SEARCH_BACKEND, RH_IS_VIRTUAL};

// What is printed of one search.
typedef struct search_report {
  rh_run_matrix *matrix;
  const rh_prepared_run *run;
  json_t *report;
  json_t *warnings;
  const char *replays[1 + RH_ASSUMPTION_COUNT]; // of the verdict and of each warning, or NULL
} search_report;

// A scenario's name is the user's text, so only its plain characters go into a file's name.
static rh_status default_path(const search_report *a, const rh_uuid *id, const char **path) {
  const char *database = a->matrix->cli->store.path;
  rh_short_string name = rh_format("%.80s", a->run->scenario->name);
  for (char *c = name.text; *c; c++)
    if (!isalnum((unsigned char)*c) && (c == name.text || !strchr("-.", *c)))
      *c = '_';
  rh_string_builder text = {.arena = &a->matrix->cli->arena};
  rh_append(&text, "%.*s%s-%.*s.schedule", rh_folder_length(database), database, name.text,
            RH_SHORT_ID, id->text);
  return rh_string_finish(&text, path);
}

static rh_status write_replay(const search_report *a, const char *schedule, const char **replay) {
  rh_string_builder text = {.arena = &a->matrix->cli->arena};
  rh_append(&text, "rehearse run");
  rh_append_path(&text, a->run->scenario->document.path);
  rh_append(&text, " --schedule");
  rh_append_word(&text, schedule);
  for (size_t i = 0; i < a->run->setting_count; i++) {
    rh_string_builder setting = {.arena = text.arena};
    const char *word;
    rh_append(&setting, "%s=%s", a->run->settings[i].name, a->run->settings[i].value);
    RH_TRY(rh_string_finish(&setting, &word));
    rh_append(&text, " --set");
    rh_append_word(&text, word);
  }
  return rh_string_finish(&text, replay);
}

// The first failure goes to --schedule; any other would overwrite it, and gets a file of its own.
static rh_status write_schedule(const search_report *a, const rh_witness *witness,
                                const rh_uuid *id, bool is_warning, json_t *run,
                                const char **replay) {
  const char *path = is_warning || a->matrix->has_written_schedule
                         ? NULL
                         : rh_option_value(a->matrix->cli, RH_OPT_SCHEDULE);
  a->matrix->has_written_schedule |= !is_warning;
  if (!path)
    RH_TRY(default_path(a, id, &path));
  const rh_status written =
      rh_schedule_write(&a->matrix->cli->arena, path, a->run->job, &witness->schedule);
  rh_invocation_report(a->matrix->cli, written);
  if (rh_failed(written))
    return rh_json_set(run, "schedule", json_null());
  RH_TRY(write_replay(a, path, replay));
  return rh_json_set(run, "schedule", rh_json_string(path));
}

// Records the witness, and describes it as `run` would. Only a failure comes with `replay`.
static rh_status record(const search_report *a, const rh_witness *witness,
                        const rh_search_record *found, json_t **run, const char **replay) {
  rh_uuid id;
  RH_TRY(rh_record_prepared_run(&a->matrix->cli->store, a->run, &search_backend,
                                (rh_run_record){.result = witness->result, .search = found}, &id));
  RH_TRY(rh_run_describe(&a->matrix->cli->store, id.text, run));
  return replay
             ? write_schedule(a, witness, &id, rh_row_is(*run, "verdict", "warning"), *run, replay)
             : rh_json_set(*run, "schedule", json_null());
}

static rh_status record_warnings(search_report *a, const rh_witness *witnesses, size_t count,
                                 const rh_search_record *found) {
  const rh_search_record warning = {"warning", found->conclusion, found->schedules};
  for (size_t i = 0; i < count; i++) {
    json_t *run = NULL;
    const rh_status status = record(a, &witnesses[i], &warning, &run, &a->replays[1 + i]);
    const bool is_kept = json_array_append_new(a->warnings, run) == 0;
    RH_TRY(status);
    if (!is_kept || json_array_append(found->warnings, json_object_get(run, "run")) != 0)
      return RH_OUT_OF_MEMORY;
    // In this command's JSON, `passed` is the run's own, and not the check's as in the database.
    RH_TRY(rh_json_set(run, "passed", json_boolean(witnesses[i].result->passed)));
  }
  return RH_OK;
}

static rh_status describe(search_report *a, const rh_search *search) {
  const rh_witness *witness = &search->witness;
  const rh_search_record found = {verdicts[search->verdict], rh_result_verdict(witness->result),
                                  search->schedules, search->caveat, json_array()};
  // The verdict's run comes last, so that whatever takes the latest run takes that one.
  rh_status status = record_warnings(a, search->warnings, search->warning_count, &found);
  if (!rh_failed(status))
    status =
        record(a, witness, &found, &a->report, search->verdict == RH_FAILS ? a->replays : NULL);
  json_decref(found.warnings);
  RH_TRY(status);
  return rh_json_set(a->report, "warnings", json_incref(a->warnings));
}

static void print_replay(const char *command) {
  if (command)
    rh_print("  replay: %s\n", command);
}

static rh_status print_subject(const void *subject) {
  const search_report *a = subject;
  rh_print_search(a->report, false);
  print_replay(a->replays[0]);
  for (size_t i = 0; i < json_array_size(a->warnings); i++) {
    rh_print_findings(json_array_get(a->warnings, i), "warning: ");
    print_replay(a->replays[1 + i]);
  }
  return RH_OK;
}

static rh_status print_and_export(const search_report *a) {
  const rh_exit exit = rh_exit_of_verdict(rh_conclusion_of(a->report));
  const char *caveat = rh_row_text(a->report, "caveat");
  rh_invocation_note(a->matrix->cli, exit);
  RH_TRY(rh_exports_end_case(
      &a->matrix->exports, exit,
      exit == RH_EXIT_INCONCLUSIVE && caveat ? caveat : rh_format_cause(a->report).text,
      print_subject, a));
  RH_TRY(
      rh_exports_skip_unchecked(&a->matrix->exports, json_object_get(a->report, "expectations")));
  if (!a->matrix->cli->is_json)
    return print_subject(a);
  rh_print_json(a->report);
  return RH_OK;
}

static rh_status check_job(void *state, const rh_member *member, const rh_prepared_run *run) {
  rh_run_matrix *matrix = state;
  rh_search_options chosen = {.seed = run->setup->options.seed,
                              .limits = run->setup->options.limits,
                              .is_strict = run->setup->is_strict,
                              .no_fold = run->setup->options.no_fold};
  rh_search *search;
  RH_TRY(rh_option_time(matrix->cli, RH_OPT_BUDGET, &chosen.budget));
  if (!matrix->has_written_schedule)
    RH_TRY(rh_check_output(matrix->cli, RH_OPT_SCHEDULE, matrix->sweep.paths.items,
                           matrix->sweep.paths.count));
  RH_TRY(rh_invocation_open_store(matrix->cli, RH_STORE_WRITE));
  RH_TRY(rh_run_matrix_begin(matrix, member, "searching the schedules of", NULL));
  RH_TRY(rh_search_job(run->job, &chosen, &search));
  search_report a = {matrix, run, .warnings = json_array()};
  rh_status status = rh_advise_search(search);
  if (!rh_failed(status))
    status = describe(&a, search);
  if (!rh_failed(status))
    status = rh_label_run(a.report, member);
  if (!rh_failed(status))
    status = print_and_export(&a);
  if (!rh_failed(status) && search->verdict == RH_FAILS)
    rh_shrink_flag_apply(&matrix->shrink, rh_failure_of_search(run, chosen, search));
  json_decref(a.report);
  json_decref(a.warnings);
  rh_search_destroy(search);
  return status;
}

// A search has no machine, so every name of --set must be a parameter.
static rh_status check_members(rh_run_matrix *matrix) {
  for (size_t i = 0; i < matrix->sweep.axes.count; i++) {
    rh_sweep_axis *axis = &matrix->sweep.axes.items[i];
    if (axis->kind == RH_AXIS_PARAMETER_OR_FIGURE && matrix->sweep.paths.count == 1)
      axis->kind = RH_AXIS_PARAMETER;
    if (axis->kind == RH_AXIS_FIGURE || axis->kind == RH_AXIS_PARAMETER_OR_FIGURE)
      return RH_FAIL(RH_INVALID_ARGUMENT, "--set %s: check has no machine, and so no figures",
                     axis->name);
  }
  return rh_sweep_visit(&matrix->sweep, (rh_event_listener){rh_run_matrix_tell, matrix}, check_job,
                        matrix);
}

static rh_status check(rh_invocation *cli) {
  return rh_run_matrix_work(cli, NULL, check_members);
}

const rh_command rh_check_command = {
    .name = "check",
    .operands = "FILE|DIR...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Searches every schedule of scenarios for a hang, a race or a wrong value",
    .example = "scenarios/shared-clique.yaml --budget 10s --junit check.xml",
    .options = options,
    .check_options = rh_check_assume_option,
    .run = check,
};

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/present.h"
#include "cli/replace_file.h"
#include "cli/schedule_file.h"
#include "cli/shrink.h"
#include "results/runs.h"
#include "results/statement.h"
#include "runtime/job.h"
#include "scenario/scenario.h"

static const rh_option options[] = {
    {"budget", "T", "search each scenario for at most this long (default 30s)"},
    {"strict", NULL, "fail on what hangs only under a harsher assumption"},
    {"schedule", "FILE", "write a failure's schedule here (default: beside the database)"},
    RH_SCENARIO_OPTIONS,
    {"seed", "N", "of the random schedules that follow if half the budget is not enough"},
    {"tag", "NAME", "label the recorded runs"},
    RH_SHRINK_OPTIONS,
    RH_LIMIT_OPTIONS,
    {0},
};

static const char *const verdicts[] = {
    [RH_CLEAN] = "clean", [RH_FAILS] = "fails", [RH_INCONCLUSIVE] = "inconclusive"};

// A scenario's name is the user's text, so only its plain characters go into a file's name.
static rh_status default_path(const rh_trial *t, const rh_uuid *id, const char **path) {
  const char *database = t->call->store.path;
  const char *slash = strrchr(database, '/');
  rh_phrase name = rh_phrase_of("%.80s", t->scenario->name);
  for (char *c = name.text; *c; c++)
    if (!isalnum((unsigned char)*c) && (c == name.text || !strchr("-.", *c)))
      *c = '_';
  rh_text text = {.arena = &t->call->arena};
  rh_text_add(&text, "%.*s%s-%.*s.schedule", slash ? (int)(slash + 1 - database) : 0, database,
              name.text, RH_SHORT_ID, id->text);
  return rh_text_finish(&text, path);
}

// The first failure goes to --schedule; any other would overwrite it, and gets a file of its own.
static rh_status write_schedule(const rh_trial *t, const rh_witness *witness, const rh_uuid *id,
                                bool is_warning, json_t *run) {
  const char *path =
      is_warning || t->call->has_written_schedule ? NULL : rh_option_value(t->call, "schedule");
  t->call->has_written_schedule |= !is_warning;
  if (path && rh_is_same_file(path, t->scenario->document.path))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--schedule %s is the scenario itself; name another file",
                   path);
  if (!path)
    RH_TRY(default_path(t, id, &path));
  RH_TRY(rh_schedule_write(&t->call->arena, path, t->job, &witness->schedule));
  return rh_json_set(run, "schedule", json_string_nocheck(path));
}

// Records the witness, and describes it as `run` would.
static rh_status record(const rh_trial *t, const rh_witness *witness, bool fails, bool is_warning,
                        json_t **run) {
  rh_uuid id;
  RH_TRY(rh_trial_record(t, "check", witness->result, NULL, &id));
  RH_TRY(rh_run_describe(&t->call->store, id.text, run));
  return fails ? write_schedule(t, witness, &id, is_warning, *run)
               : rh_json_set(*run, "schedule", json_null());
}

static rh_status describe(const rh_trial *t, const rh_search *search, json_t **report) {
  const bool is_strict = rh_option_value(t->call, "strict");
  const size_t promoted = is_strict && search->warning_count;
  const rh_witness *witness = promoted ? &search->warnings[0] : &search->witness;
  rh_search_verdict verdict = promoted ? RH_FAILS : search->verdict;
  const char *caveat = search->caveat;
  if (verdict == RH_CLEAN && !search->are_warnings_exhaustive) {
    caveat = "under harsher assumptions the budget ran out; raise --budget";
    verdict = is_strict ? RH_INCONCLUSIVE : verdict;
  }
  RH_TRY(record(t, witness, verdict == RH_FAILS, false, report));
  const bool passed = verdict != RH_INCONCLUSIVE && witness->result->passed;
  rh_invocation_note(t->call, verdict == RH_INCONCLUSIVE ? RH_EXIT_INCONCLUSIVE
                              : passed                   ? RH_EXIT_AS_EXPECTED
                                                         : RH_EXIT_UNEXPECTED);
  json_t *warnings = json_array();
  RH_TRY(rh_json_set(*report, "warnings", warnings));
  for (size_t i = promoted; i < search->warning_count; i++) {
    json_t *run = NULL;
    const rh_status status = record(t, &search->warnings[i], true, true, &run);
    json_array_append_new(warnings, run);
    RH_TRY(status);
  }
  RH_TRY(rh_json_set(*report, "passed", json_boolean(passed)));
  RH_TRY(rh_json_set(*report, "verdict", json_string(verdicts[verdict])));
  RH_TRY(rh_json_set(*report, "caveat", caveat ? json_string_nocheck(caveat) : json_null()));
  return rh_json_set(*report, "schedules", json_integer((json_int_t)search->schedules));
}

static void print_replay(const rh_trial *t, const json_t *run) {
  if (!rh_row_text(run, "schedule"))
    return;
  rh_print("  replay: rehearse run");
  rh_print_word(t->scenario->document.path);
  rh_print(" --schedule");
  rh_print_word(rh_row_text(run, "schedule"));
  for (size_t i = 0; i < t->setting_count; i++) {
    rh_print(" --set");
    rh_print_word(rh_phrase_of("%s=%s", t->settings[i].name, t->settings[i].value).text);
  }
  rh_print("\n");
}

static void print_report(const rh_trial *t, const json_t *report, uint64_t schedules) {
  const json_t *warnings = json_object_get(report, "warnings");
  const char *verdict = rh_row_text(report, "verdict");
  const bool is_open = strcmp(verdict, verdicts[RH_INCONCLUSIVE]) == 0;
  rh_print("%s  ", is_open                                           ? "OPEN"
                   : json_is_true(json_object_get(report, "passed")) ? "PASS"
                                                                     : "FAIL");
  rh_present_title(report);
  rh_print(": %s after %" PRIu64 " schedule%s, run %.*s\n", verdict, schedules,
           rh_plural(schedules), RH_SHORT_ID, rh_row_text(report, "run"));
  if (!is_open) {
    rh_present_findings(report, "");
    rh_present_expectations(report, false);
  }
  if (rh_row_text(report, "caveat"))
    rh_print("  %s\n", rh_row_text(report, "caveat"));
  print_replay(t, report);
  for (size_t i = 0; i < json_array_size(warnings); i++) {
    rh_present_findings(json_array_get(warnings, i), "warning: ");
    print_replay(t, json_array_get(warnings, i));
  }
}

static rh_status check_trial(const rh_trial *t) {
  rh_search_options chosen = {.seed = t->plan->options.seed, .limits = t->plan->options.limits};
  rh_search *search;
  json_t *report = NULL;
  RH_TRY(rh_option_time(t->call, "budget", &chosen.budget));
  RH_TRY(rh_invocation_open_store(t->call, RH_STORE_WRITE));
  RH_TRY(rh_search_job(t->job, &chosen, &search));
  const rh_status status = describe(t, search, &report);
  if (!rh_failed(status) && t->call->is_json)
    rh_print_json(report);
  else if (!rh_failed(status))
    print_report(t, report, search->schedules);
  fflush(stdout);
  if (!rh_failed(status) && strcmp(rh_row_text(report, "verdict"), verdicts[RH_FAILS]) == 0)
    rh_shrink_search(t, &chosen, search->schedules,
                     search->verdict == RH_FAILS ? &search->witness : &search->warnings[0]);
  json_decref(report);
  rh_search_destroy(search);
  return status;
}

static rh_status check(rh_invocation *call) {
  rh_run_plan plan;
  RH_TRY(rh_run_plan_read_options(call, NULL, &plan));
  return rh_each_trial(call, &plan, check_trial);
}

const rh_command rh_check_command = {
    .name = "check",
    .operands = "FILE|DIR...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Searches every schedule of scenarios for a hang, a race or a wrong value",
    .example = "scenarios --budget 10s --strict",
    .options = options,
    .run = check,
};

#include "cli/present.h"
#include "cli/schedule_file.h"
#include "cli/shrink.h"
#include "results/compare.h"
#include "results/runs.h"
#include "runtime/thunk.h"
#include "scenario/scenario.h"
#include "shrink/likeness.h"

// A trial on all the backends.
typedef struct series {
  const rh_trial *trial;
  const rh_schedule *schedule; // or NULL
  json_t *reference;           // the first run, with which those of other backends are compared
  size_t reference_backend;
  rh_exit exit;       // that the latest run earns
  bool can_shrink;    // that run
  rh_outcome outcome; // of that run, if so
} series;

// Leaves `id` empty if the backend could not run it, which has been reported.
static rh_status run_and_record(series *s, const rh_backend_choice *choice, rh_uuid *id) {
  const rh_trial *t = s->trial;
  rh_real_run run = rh_run_plan_prepare(t->plan, t->scenario, t->job);
  run.settings = t->settings;
  run.setting_count = t->setting_count;
  rh_real_report report;
  const rh_status ran = rh_backend_run(choice, t->machine, run, s->schedule, &report);
  const rh_status status =
      rh_failed(ran) ? RH_OK
                     : rh_trial_record(t, report.backend, report.result, report.facts, NULL, id);
  if (rh_failed(ran))
    rh_invocation_report(t->call, RH_PREFIX(ran, "%s: ", t->scenario->name));
  else
    rh_invocation_note(t->call, s->exit = rh_exit_of(report.result));
  s->can_shrink = choice->create && !rh_failed(ran) && rh_has_failure(report.result);
  if (s->can_shrink)
    s->outcome = report.result->outcome;
  rh_result_destroy(report.result);
  json_decref(report.facts);
  return status;
}

typedef struct account {
  json_t *run;
  json_t *comparison; // or NULL
} account;

static rh_status present(const void *subject) {
  const account *a = subject;
  rh_present_run(a->run, false);
  return a->comparison ? rh_present_comparison(a->comparison, false) : RH_OK;
}

static rh_status tell(const series *s, const account *a) {
  const rh_trial *t = s->trial;
  const bool differs = a->comparison && !json_is_true(json_object_get(a->comparison, "agree"));
  const rh_exit exit = rh_graver_exit(s->exit, differs ? RH_EXIT_UNEXPECTED : RH_EXIT_AS_EXPECTED);
  const rh_phrase cause = exit == s->exit ? rh_cause_phrase(a->run)
                                          : rh_phrase_of("it differs from the run on %s",
                                                         rh_row_text(s->reference, "backend"));
  rh_invocation_note(t->call, exit);
  RH_TRY(rh_exports_add_run(t->exports, rh_row_text(a->run, "run")));
  RH_TRY(rh_exports_end_case(t->exports, exit, cause.text, present, a));
  RH_TRY(rh_exports_skip_unchecked(t->exports, json_object_get(a->run, "expectations")));
  if (!t->call->is_json)
    return present(a);
  // The comparison's keys join the run's, so that each line is still one run.
  if (a->comparison && json_object_update_missing(a->run, a->comparison) != 0)
    return RH_OUT_OF_MEMORY;
  rh_print_json(a->run);
  return RH_OK;
}

static rh_status run_once(series *s, size_t backend) {
  const rh_trial *t = s->trial;
  const rh_store *store = &t->call->store;
  json_t *run = NULL;
  json_t *comparison = NULL;
  rh_uuid id = {""};
  RH_TRY(rh_trial_begin(t, "running", t->plan->backends.items[backend]->name));
  RH_TRY(rh_invocation_open_store(t->call, RH_STORE_WRITE));
  RH_TRY(run_and_record(s, t->plan->backends.items[backend], &id));
  if (!*id.text)
    return RH_OK;
  rh_status status = rh_run_describe(store, id.text, &run);
  if (!rh_failed(status) && s->reference && backend != s->reference_backend)
    status = rh_compare_runs(store, s->reference, run, &comparison);
  if (!rh_failed(status))
    status = tell(s, &(account){run, comparison});
  if (!s->reference) {
    s->reference = json_incref(run);
    s->reference_backend = backend;
  }
  json_decref(comparison);
  json_decref(run);
  if (s->can_shrink)
    rh_shrink_run(t, t->plan->backends.items[backend], s->outcome);
  return status;
}

static bool forces_method(const rh_job *job) {
  for (size_t i = 0; i < job->thunks.count; i++)
    if (job->thunks.items[i]->method.algorithm || job->thunks.items[i]->method.protocol)
      return true;
  return false;
}

static const char *reason_to_skip(const rh_trial *t, const rh_backend_choice *choice) {
  if (choice->create || t->plan->is_forced)
    return NULL;
  if (rh_job_has_conditions(t->job))
    return "only mock and sim can honour 'faults' and 'assume'; --force runs it without them";
  if (strcmp(choice->name, "mpi") == 0 && forces_method(t->job))
    return "MPI has none of NCCL's algorithms and protocols; --force runs it without them";
  return t->job->expected.outcomes & 1U << RH_OUTCOME_MISMATCH
             ? "it expects a mismatch, after which anything may happen; --force runs it"
             : NULL;
}

static rh_status skip(const rh_trial *t, const char *backend, const char *reason) {
  RH_TRY(rh_trial_begin(t, "skipping", backend));
  t->tally->has_skipped = true;
  rh_print_error("rehearse: %s: skipped on %s, since %s\n", t->scenario->name, backend, reason);
  t->tally->done += (double)t->plan->repeat;
  return rh_exports_skip_case(t->exports, reason);
}

static rh_status run_series(series *s) {
  const rh_trial *t = s->trial;
  for (size_t backend = 0; backend < t->plan->backends.count; backend++) {
    const char *reason = reason_to_skip(t, t->plan->backends.items[backend]);
    t->tally->has_run |= !reason;
    if (reason)
      RH_TRY(skip(t, t->plan->backends.items[backend]->name, reason));
    else if (!t->plan->backends.items[backend]->create && t->plan->warmups > 0 &&
             !rh_can_warm_up(t->job))
      rh_print_error("rehearse: %s: no warm-up on %s, since a job that aborts runs only once\n",
                     t->scenario->name, t->plan->backends.items[backend]->name);
    for (int64_t i = 0; !reason && i < t->plan->repeat; i++) {
      RH_TRY(run_once(s, backend));
      t->tally->done++;
    }
  }
  return RH_OK;
}

static rh_status run_trial(const rh_trial *t) {
  const char *path = rh_option_value(t->call, "schedule");
  rh_schedule schedule;
  if (path && t->shrink->path)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a schedule fits only the scenario that it came from; to "
                                        "shrink its failure, use 'check --shrink'");
  if (path)
    RH_TRY(rh_schedule_read(path, t->job, &schedule));
  series s = {t, path ? &schedule : NULL};
  const rh_status status = run_series(&s);
  json_decref(s.reference);
  return status;
}

static rh_status run_files(rh_invocation *call, const rh_mpi *launcher) {
  return rh_each_trial(call, launcher, run_trial);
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

#include "cli/print/run.h"
#include "cli/commands/commands.h"
#include "cli/options/option_effects.h"
#include "cli/options/schedule_file.h"
#include "cli/options/shrink_flag.h"
#include "cli/print/comparison.h"
#include "compare/compare.h"
#include "runtime/job/thunk.h"
#include "scenario/scenario.h"
#include "shrink/same_failure.h"
#include "store/read_runs.h"

typedef struct ended_run {
  json_t *run;
  rh_result *result; // NULL if the backend could not run it, which has been reported
  size_t backend;
} ended_run;

// A trial on all the backends.
typedef struct series {
  const rh_run_config *config;
  ended_run reference; // the first run, with which the later ones are compared
  ended_run valued;    // if that one was simulated, the first that holds all values
} series;

static void release(ended_run *ended) {
  rh_result_destroy(ended->result);
  json_decref(ended->run);
}

static bool is_simulator(const rh_backend_choice *choice) {
  return strcmp(choice->name, "sim") == 0;
}

static bool compares_values(const rh_run_plan *plan) {
  size_t holders = 0;
  for (size_t i = 0; i < plan->backends.count; i++)
    holders += !is_simulator(plan->backends.items[i]);
  return holders > 1;
}

static rh_status run_and_record(const rh_run_config *t, ended_run *ended) {
  rh_real_run run = rh_run_plan_prepare(t->plan, t->scenario, t->job);
  run.settings = t->settings;
  run.setting_count = t->setting_count;
  run.options.keeps_values = compares_values(t->plan);
  rh_real_report report;
  rh_uuid id;
  const rh_status ran = rh_backend_run(t->plan->backends.items[ended->backend], t->machine, run,
                                       t->schedule, &report);
  if (rh_failed(ran)) {
    rh_invocation_report(t->cli, RH_PREFIX(ran, "%s: ", t->scenario->name));
    rh_result_destroy(report.result);
    json_decref(report.facts);
    return RH_OK;
  }
  ended->result = report.result;
  rh_invocation_note(t->cli, rh_exit_of(report.result));
  const rh_status status =
      rh_run_config_record(t, report.backend, report.result, report.facts, NULL, &id);
  json_decref(report.facts);
  return rh_failed(status) ? status : rh_run_describe(&t->cli->store, id.text, &ended->run);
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

static rh_status tell(const series *s, rh_exit own, const account *a) {
  const rh_run_config *t = s->config;
  const rh_verdict verdict = a->comparison ? rh_conclusion_of(a->comparison) : RH_PASSED;
  const rh_exit exit = rh_more_severe_exit(own, rh_exit_of_verdict(verdict));
  const rh_short_string cause =
      exit == own ? rh_format_cause(a->run)
                  : rh_format("it %s the run on %s",
                              verdict == RH_FAILED ? "differs from" : "could not be held to",
                              rh_row_text(s->reference.run, "backend"));
  rh_invocation_note(t->cli, exit);
  RH_TRY(rh_exports_add_run(t->exports, rh_row_text(a->run, "run")));
  RH_TRY(rh_exports_end_case(t->exports, exit, cause.text, present, a));
  RH_TRY(rh_exports_skip_unchecked(t->exports, json_object_get(a->run, "expectations")));
  RH_TRY(rh_exports_skip_unchecked(t->exports, json_object_get(a->comparison, "checks")));
  if (!t->cli->is_json)
    return present(a);
  // The comparison's keys join the run's, so that each line is still one run.
  if (a->comparison &&
      (json_object_update_missing(a->run, a->comparison) != 0 ||
       json_object_set(a->run, "comparison", json_object_get(a->comparison, "conclusion")) != 0))
    return RH_OUT_OF_MEMORY;
  rh_print_json(a->run);
  return RH_OK;
}

// Virtual GPUs repeat themselves, but a real backend's repeats must each be held to something.
static bool is_compared(const series *s, const ended_run *ended) {
  const rh_run_plan *plan = s->config->plan;
  return s->reference.run &&
         (ended->backend != s->reference.backend ||
          (plan->backends.count > 1 && !plan->backends.items[ended->backend]->create));
}

static rh_status compare_and_tell(const series *s, const ended_run *ended) {
  const rh_comparison_terms terms = {{s->reference.run, s->reference.result},
                                     {ended->run, ended->result},
                                     {s->valued.run, s->valued.result}};
  json_t *comparison = NULL;
  rh_status status =
      is_compared(s, ended) ? rh_compare_runs(&s->config->cli->store, &terms, &comparison) : RH_OK;
  if (!rh_failed(status))
    status = tell(s, rh_exit_of(ended->result), &(account){ended->run, comparison});
  json_decref(comparison);
  return status;
}

// Keeps the run if later ones are compared with it.
static void keep_or_release(series *s, ended_run *ended) {
  const rh_run_plan *plan = s->config->plan;
  if (ended->run && !s->reference.run && plan->backends.count > 1)
    s->reference = *ended;
  else if (ended->run && s->reference.run && !s->valued.run &&
           is_simulator(plan->backends.items[s->reference.backend]) && compares_values(plan) &&
           ended->result->clock != RH_CLOCK_SIMULATED &&
           ended->result->outcome == RH_OUTCOME_COMPLETED)
    s->valued = *ended;
  else
    release(ended);
}

static rh_status run_once(series *s, size_t backend) {
  const rh_run_config *t = s->config;
  const rh_backend_choice *choice = t->plan->backends.items[backend];
  ended_run ended = {.backend = backend};
  RH_TRY(rh_run_config_begin(t, "running", choice->name));
  RH_TRY(rh_invocation_open_store(t->cli, RH_STORE_WRITE));
  rh_status status = run_and_record(t, &ended);
  if (!ended.result)
    return status;
  if (!rh_failed(status))
    status = compare_and_tell(s, &ended);
  const bool can_shrink = ended.run && choice->create && rh_has_failure(ended.result);
  const rh_outcome outcome = ended.result->outcome;
  keep_or_release(s, &ended);
  if (can_shrink)
    rh_shrink_run(t, choice, outcome);
  return status;
}

static bool forces_method(const rh_job *job) {
  for (size_t i = 0; i < job->thunks.count; i++)
    if (job->thunks.items[i]->method.algorithm || job->thunks.items[i]->method.protocol)
      return true;
  return false;
}

static const char *reason_to_skip(const rh_run_config *t, const rh_backend_choice *choice) {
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

static rh_status skip(const rh_run_config *t, const char *backend, const char *reason) {
  RH_TRY(rh_run_config_begin(t, "skipping", backend));
  t->tally->has_skipped = true;
  rh_print_error("rehearse: %s: skipped on %s, since %s\n", t->scenario->name, backend, reason);
  t->tally->done += (double)t->plan->repeat;
  return rh_exports_skip_case(t->exports, reason);
}

static rh_status run_series(series *s) {
  const rh_run_config *t = s->config;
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

static rh_status run_config(const rh_run_config *t) {
  const char *path = rh_option_value(t->cli, RH_OPT_SCHEDULE);
  rh_schedule schedule;
  if (path && t->shrink->path)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a schedule fits only the scenario that it came from; to "
                                        "shrink its failure, use 'check --shrink'");
  if (path)
    RH_TRY(rh_schedule_read(path, t->job, &schedule));
  rh_run_config config = *t;
  config.schedule = path ? &schedule : NULL;
  series s = {&config};
  const rh_status status = run_series(&s);
  release(&s.reference);
  release(&s.valued);
  return status;
}

static rh_status run_files(rh_invocation *cli, const rh_mpi *launcher) {
  return rh_each_run_config(cli, launcher, run_config);
}

static rh_status run(rh_invocation *cli) {
  return rh_run_on_all_ranks(cli, run_files);
}

const rh_command rh_run_command = {
    .name = "run",
    .operands = "FILE|DIR...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Runs scenarios and records the results",
    .example = "scenarios/data-parallel.yaml --backend mock,sim --set gpus=8,16",
    .options = rh_run_options_table,
    .check_options = rh_check_run_options,
    .run = run,
};

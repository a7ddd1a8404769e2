#include "cli/print/run.h"
#include "backends/dispatch/dispatch.h"
#include "cli/commands/commands.h"
#include "cli/options/advice.h"
#include "cli/options/option_effects.h"
#include "cli/options/run_matrix.h"
#include "cli/print/comparison.h"
#include "compare/compare.h"
#include "record/record.h"
#include "reproduce/schedule_file.h"
#include "shrink/same_failure.h"
#include "workers/supervisor.h"

typedef struct ended_run {
  json_t *run;
  rh_result *result; // NULL if the backend could not run it, which has been reported
  size_t backend;    // its position in the setup
} ended_run;

// One job on all the backends.
typedef struct series {
  rh_run_matrix *matrix;
  rh_prepared_run run;
  ended_run reference;       // the first run, with which the later ones are compared
  ended_run value_reference; // if that one was simulated, the first that holds all values
} series;

static void release(ended_run *ended) {
  rh_result_destroy(ended->result);
  json_decref(ended->run);
}

static const rh_backend_entry *backend_of(const series *s, const ended_run *ended) {
  return s->run.setup->backends.items[ended->backend];
}

static bool compares_values(const rh_run_setup *setup) {
  size_t holders = 0;
  for (size_t i = 0; i < setup->backends.count; i++)
    holders += !rh_backend_has(setup->backends.items[i], RH_SIMULATES);
  return holders > 1;
}

static rh_status run_and_record(const series *s, ended_run *ended) {
  rh_invocation *cli = s->matrix->cli;
  rh_run_report report;
  rh_uuid id;
  rh_status ran = rh_dispatch_run(backend_of(s, ended), &s->run, &report);
  if (!rh_failed(ran))
    ran = rh_advise_result(report.result);
  if (rh_failed(ran)) {
    rh_invocation_report(cli, RH_PREFIX(ran, "%s: ", s->run.scenario->name));
    rh_result_destroy(report.result);
    json_decref(report.environment);
    return RH_OK;
  }
  ended->result = report.result;
  rh_invocation_note(cli, rh_exit_of(report.result));
  const rh_status status = rh_record_prepared_run(
      &cli->store, &s->run, report.backend,
      (rh_run_record){.result = report.result, .environment = report.environment}, &id);
  json_decref(report.environment);
  return rh_failed(status) ? status : rh_run_describe(&cli->store, id.text, &ended->run);
}

typedef struct compared_run {
  json_t *run;
  json_t *comparison; // or NULL
} compared_run;

static rh_status print_subject(const void *subject) {
  const compared_run *c = subject;
  rh_print_run(c->run, false);
  return c->comparison ? rh_print_comparison(c->comparison, false) : RH_OK;
}

static rh_status print_and_export(const series *s, rh_exit own, const compared_run *c) {
  rh_exports *exports = &s->matrix->exports;
  const rh_verdict verdict = c->comparison ? rh_conclusion_of(c->comparison) : RH_PASSED;
  const rh_exit exit = rh_more_severe_exit(own, rh_exit_of_verdict(verdict));
  const rh_short_string cause =
      exit == own ? rh_format_cause(c->run)
                  : rh_format("it %s the run on %s",
                              verdict == RH_FAILED ? "differs from" : "could not be held to",
                              rh_row_text(s->reference.run, "backend"));
  rh_invocation_note(s->matrix->cli, exit);
  RH_TRY(rh_exports_add_run(exports, rh_row_text(c->run, "run")));
  RH_TRY(rh_exports_end_case(exports, exit, cause.text, print_subject, c));
  RH_TRY(rh_exports_skip_unchecked(exports, json_object_get(c->run, "expectations")));
  RH_TRY(rh_exports_skip_unchecked(exports, json_object_get(c->comparison, "checks")));
  if (!s->matrix->cli->is_json)
    return print_subject(c);
  // The comparison's keys join the run's, so that each line is still one run.
  if (c->comparison &&
      (json_object_update_missing(c->run, c->comparison) != 0 ||
       json_object_set(c->run, "comparison", json_object_get(c->comparison, "conclusion")) != 0))
    return RH_OUT_OF_MEMORY;
  rh_print_json(c->run);
  return RH_OK;
}

// A virtual backend gives the same run each time, but each repeat on a real one must be compared.
static bool is_compared(const series *s, const ended_run *ended) {
  return s->reference.run &&
         (ended->backend != s->reference.backend ||
          (s->run.setup->backends.count > 1 && rh_backend_has(backend_of(s, ended), RH_IS_REAL)));
}

static rh_status compare_and_print(const series *s, const ended_run *ended) {
  const rh_pair_request request = {{s->reference.run, s->reference.result},
                                   {ended->run, ended->result},
                                   {s->value_reference.run, s->value_reference.result}};
  json_t *comparison = NULL;
  rh_status status = is_compared(s, ended)
                         ? rh_compare_runs(&s->matrix->cli->store, &request, &comparison)
                         : RH_OK;
  if (!rh_failed(status))
    status =
        print_and_export(s, rh_exit_of(ended->result), &(compared_run){ended->run, comparison});
  json_decref(comparison);
  return status;
}

// Keeps the run if later ones are compared with it.
static void keep_or_release(series *s, ended_run *ended) {
  const rh_run_setup *setup = s->run.setup;
  if (ended->run && !s->reference.run && setup->backends.count > 1)
    s->reference = *ended;
  else if (ended->run && s->reference.run && !s->value_reference.run &&
           rh_backend_has(backend_of(s, &s->reference), RH_SIMULATES) && compares_values(setup) &&
           ended->result->clock != RH_CLOCK_SIMULATED &&
           ended->result->outcome == RH_OUTCOME_COMPLETED)
    s->value_reference = *ended;
  else
    release(ended);
}

static rh_status run_once(series *s, size_t position) {
  ended_run ended = {.backend = position};
  const rh_backend_entry *backend = backend_of(s, &ended);
  RH_TRY(rh_run_matrix_begin(s->matrix, &s->run, "running", backend->name));
  RH_TRY(rh_invocation_open_store(s->matrix->cli, RH_STORE_WRITE));
  rh_status status = run_and_record(s, &ended);
  if (!ended.result)
    return status;
  if (!rh_failed(status))
    status = compare_and_print(s, &ended);
  const bool can_shrink =
      ended.run && rh_backend_has(backend, RH_IS_VIRTUAL) && rh_has_failure(ended.result);
  const rh_outcome outcome = ended.result->outcome;
  keep_or_release(s, &ended);
  if (can_shrink)
    rh_shrink_flag_apply(&s->matrix->shrink, rh_failure_of_run(&s->run, backend, outcome));
  return status;
}

static rh_status skip(const series *s, const char *backend, const char *reason) {
  RH_TRY(rh_run_matrix_begin(s->matrix, &s->run, "skipping", backend));
  rh_print_error("rehearse: %s: skipped on %s, since %s\n", s->run.scenario->name, backend, reason);
  s->matrix->done += (double)s->run.setup->repeat;
  return rh_exports_skip_case(&s->matrix->exports, reason);
}

static rh_status run_series(series *s) {
  const rh_run_setup *setup = s->run.setup;
  bool is_skipped_on_all = true;
  for (size_t position = 0; position < setup->backends.count; position++) {
    const rh_backend_entry *backend = setup->backends.items[position];
    const char *reason = rh_prepared_run_skip_reason(&s->run, backend);
    is_skipped_on_all &= reason != NULL;
    if (reason)
      RH_TRY(skip(s, backend->name, reason));
    else if (rh_backend_has(backend, RH_IS_REAL) && setup->warmups > 0 &&
             !rh_can_warm_up(s->run.job))
      rh_print_error("rehearse: %s: no warm-up on %s, since a job that aborts runs only once\n",
                     s->run.scenario->name, backend->name);
    for (int64_t i = 0; !reason && i < setup->repeat; i++) {
      RH_TRY(run_once(s, position));
      s->matrix->done++;
    }
  }
  if (is_skipped_on_all) {
    rh_print_error("rehearse: %s: no backend ran it, so nothing is established\n",
                   s->run.scenario->name);
    rh_invocation_note(s->matrix->cli, RH_EXIT_INCONCLUSIVE);
  }
  return RH_OK;
}

static rh_status run_job(rh_run_matrix *matrix, const rh_prepared_run *run) {
  const char *path = rh_option_value(matrix->cli, RH_OPT_SCHEDULE);
  rh_schedule schedule;
  if (path && matrix->shrink.path)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a schedule fits only the scenario that it came from; to "
                                        "shrink its failure, use 'check --shrink'");
  if (path)
    RH_TRY(rh_schedule_read(path, run->job, &schedule));
  rh_run_setup setup = *run->setup;
  setup.options.keeps_values = compares_values(&setup);
  series s = {matrix, *run};
  s.run.setup = &setup;
  s.run.schedule = path ? &schedule : NULL;
  const rh_status status = run_series(&s);
  release(&s.reference);
  release(&s.value_reference);
  return status;
}

static rh_status run_files(rh_invocation *cli, const rh_mpi *launcher) {
  return rh_run_matrix_visit(cli, launcher, run_job);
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

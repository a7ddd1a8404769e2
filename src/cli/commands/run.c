#include "cli/print/run.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/input_paths.h"
#include "cli/options/option_effects.h"
#include "cli/options/run_matrix.h"
#include "cli/print/comparison.h"
#include "scenario/scenario.h"
#include "sweep/ranks.h"
#include "sweep/side_by_side.h"

typedef struct compared_run {
  json_t *run;
  json_t *comparison; // or NULL
} compared_run;

static rh_status print_subject(const void *subject) {
  const compared_run *c = subject;
  rh_print_run(c->run, false);
  return c->comparison ? rh_print_comparison(c->comparison, false) : RH_OK;
}

static rh_status print_as_json(const compared_run *c) {
  // The comparison's keys join the run's, so that each line is still one run.
  if (c->comparison &&
      (json_object_update_missing(c->run, c->comparison) != 0 ||
       json_object_set(c->run, "comparison", json_object_get(c->comparison, "conclusion")) != 0))
    return RH_OUT_OF_MEMORY;
  rh_print_json(c->run);
  return RH_OK;
}

static rh_exit own_exit(const rh_sweep_event *event) {
  return event->has_backend_failed ? RH_EXIT_FAILED : rh_exit_of_verdict(event->verdict);
}

static rh_exit exit_with_comparison(const rh_sweep_event *event) {
  const rh_verdict verdict = event->comparison ? rh_conclusion_of(event->comparison) : RH_PASSED;
  return rh_more_severe_exit(own_exit(event), rh_exit_of_verdict(verdict));
}

static rh_status export(rh_exports *exports, const rh_sweep_event *event, const compared_run *c) {
  const rh_exit exit = exit_with_comparison(event);
  const rh_short_string cause =
      exit == own_exit(event)
          ? rh_format_cause(c->run)
          : rh_format("it %s the run on %s",
                      exit == RH_EXIT_UNEXPECTED ? "differs from" : "could not be held to",
                      event->compared_with->name);
  exports->start = rh_monotonic_time() - event->elapsed;
  RH_TRY(rh_exports_end_case(exports, exit, cause.text, print_subject, c));
  RH_TRY(rh_exports_skip_unchecked(exports, json_object_get(c->run, "expectations")));
  return rh_exports_skip_unchecked(exports, json_object_get(c->comparison, "checks"));
}

static rh_status report_run(rh_run_matrix *matrix, const rh_member *member,
                            const rh_sweep_event *event) {
  rh_invocation *cli = matrix->cli;
  compared_run c = {.comparison = event->comparison};
  matrix->done++;
  rh_invocation_note(cli, exit_with_comparison(event));
  RH_TRY(rh_exports_add_run(&matrix->exports, event->text));
  if (event->is_other_tasks && !matrix->exports.junit)
    return RH_OK;
  rh_status status = rh_run_describe(&cli->store, event->text, &c.run);
  if (!rh_failed(status))
    status = rh_label_run(c.run, member);
  if (!rh_failed(status))
    status = export(&matrix->exports, event, &c);
  if (!rh_failed(status) && !event->is_other_tasks)
    status = cli->is_json ? print_as_json(&c) : print_subject(&c);
  json_decref(c.run);
  return status;
}

// The member may have run in another process, so it is built again. Of a step's tasks, the one
// with the first failure shrinks it.
static rh_status shrink(rh_run_matrix *matrix, const rh_member *member,
                        const rh_sweep_event *event) {
  rh_context *context;
  rh_prepared_run run;
  if (event->is_other_tasks)
    matrix->shrink.path = NULL;
  if (!matrix->shrink.path)
    return RH_OK;
  const rh_status status = rh_member_load(&matrix->sweep, member, &context, &run);
  if (!rh_failed(status))
    rh_shrink_flag_apply(&matrix->shrink, rh_failure_of_run(&run, event->backend, event->outcome));
  rh_context_destroy(context);
  return status;
}

static rh_status skip(rh_run_matrix *matrix, const rh_member *member, const rh_sweep_event *event) {
  RH_TRY(rh_run_matrix_begin(matrix, member, "skipping", event->backend->name));
  rh_print_error("rehearse: %s: skipped on %s, since %s\n", member->scenario->name,
                 event->backend->name, event->text);
  matrix->done += (double)matrix->sweep.setup.repeat;
  return rh_exports_skip_case(&matrix->exports, event->text);
}

static rh_status tell(void *state, const rh_member *member, const rh_sweep_event *event) {
  rh_run_matrix *matrix = state;
  switch (event->kind) {
  case RH_MEMBER_SKIPPED:
    return skip(matrix, member, event);
  case RH_MEMBER_NO_WARM_UP:
    rh_print_error("rehearse: %s: no warm-up on %s, since a job that aborts runs only once\n",
                   member->scenario->name, event->backend->name);
    return RH_OK;
  case RH_MEMBER_RUNNING:
    return rh_run_matrix_begin(matrix, member, "running", event->backend->name);
  case RH_MEMBER_RECORDED:
    return report_run(matrix, member, event);
  case RH_MEMBER_FAULT:
    return shrink(matrix, member, event);
  case RH_MEMBER_FAILED:
    matrix->done++;
    rh_invocation_report(matrix->cli, event->status);
    return RH_OK;
  case RH_MEMBER_NOT_RUN:
    rh_print_error("rehearse: %s: no backend ran it, so nothing is established\n",
                   member->scenario->name);
    rh_invocation_note(matrix->cli, RH_EXIT_INCONCLUSIVE);
    return RH_OK;
  default:
    return rh_run_matrix_tell(matrix, member, event);
  }
}

static rh_status run_members(rh_run_matrix *matrix) {
  rh_invocation *cli = matrix->cli;
  rh_sweep *sweep = &matrix->sweep;
  const rh_event_listener listener = {tell, matrix};
  uint32_t jobs = 0;
  RH_TRY(rh_option_between(cli, RH_OPT_JOBS, 1, UINT32_MAX, &jobs));
  sweep->schedule = rh_option_value(cli, RH_OPT_SCHEDULE);
  if (sweep->schedule && matrix->shrink.path)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a schedule fits only the scenario that it came from; to "
                                        "shrink its failure, use 'check --shrink'");
  const rh_mpi *launcher = sweep->setup.launcher;
  if (launcher && !rh_run_setup_has_backend(&sweep->setup, RH_IS_REAL))
    return rh_sweep_lead_ranks(launcher, sweep, rh_invocation_store(cli), listener);
  // A rank with a command of its own has one core, and must not fork.
  return rh_sweep_run(sweep, rh_invocation_store(cli), listener, rh_launcher_has_ranks() ? 1 : jobs,
                      rh_launcher_step(), rh_command_key(cli));
}

static rh_status lead(rh_invocation *cli, const rh_mpi *launcher) {
  return rh_run_matrix_work(cli, launcher, run_members);
}

// Bad input is left for rank 0 to report. With no MPI, a rank that sees its files claims members.
static rh_status serve(rh_invocation *cli, const rh_mpi *launcher) {
  rh_sweep sweep = {.schedule = rh_option_value(cli, RH_OPT_SCHEDULE)};
  const bool is_read = rh_succeeds(rh_find_scenarios(cli, (rh_listener){0}, &sweep.paths)) &&
                       rh_succeeds(rh_run_matrix_read(cli, launcher, &sweep));
  if (!launcher)
    return is_read && rh_launcher_step().is_shared && rh_sweep_digest_inputs(&sweep, &(rh_key){0})
               ? lead(cli, NULL)
               : RH_OK;
  return rh_sweep_serve(launcher, is_read && rh_sweep_most_members(&sweep) > 1 ? &sweep : NULL,
                        rh_invocation_store(cli));
}

static rh_status run(rh_invocation *cli) {
  return rh_run_on_all_ranks(cli, lead, serve);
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

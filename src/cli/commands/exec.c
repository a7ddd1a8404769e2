// Runs a program over the look-alike, and then its calls as a scenario, so that a hang or a
// mismatch gets the same diagnosis as in `run`.
#include <string.h>

#include "backends/backends.h"
#include "base/atomic_write.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/output_paths.h"
#include "cli/print/run.h"
#include "cli/print/verdict.h"
#include "real/nccl/lookalike.h"
#include "rehearse/mock.h"
#include "rehearse/scenario.h"
#include "run/expect.h"
#include "runtime/cluster.h"
#include "runtime/result/finding.h"
#include "store/read_runs.h"
#include "store/record.h"
#include "workers/exec.h"

typedef struct replay {
  rh_invocation *cli;
  rh_journal journal;
  rh_context *context;
  rh_scenario *scenario;
  rh_backend *backend;
  rh_cluster *cluster;
  json_t *run;
} replay;

static rh_status read_guest(rh_invocation *cli, rh_target_program *guest) {
  int64_t devices = RH_DEFAULT_LOOKALIKE_DEVICES;
  RH_TRY(rh_option_whole(cli, RH_OPT_DEVICES, 1, &devices));
  if (devices > RH_MOST_LOOKALIKE_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "--devices is past the look-alike's limit of %d",
                   RH_MOST_LOOKALIKE_DEVICES);
  RH_TRY(RH_PUSH(&cli->arena, cli->operands, NULL));
  *guest =
      (rh_target_program){cli->operands.items, (uint32_t)devices, .diverts_output = cli->is_json,
                          .skips_races = rh_option_value(cli, RH_OPT_NO_RACES)};
  return rh_option_time(cli, RH_OPT_TIMEOUT, &guest->deadline);
}

// A path that cannot be written is better found before a long run than after.
static rh_status check_output(rh_invocation *cli) {
  RH_TRY(rh_check_output_apart(cli, RH_OPT_OUTPUT, cli->operands.items, cli->operands.count));
  rh_status status = rh_check_output(cli, RH_OPT_OUTPUT, NULL, 0);
  status.code = rh_failed(status) ? RH_UNAVAILABLE : RH_CODE_OK;
  return status;
}

// The look-alike saw the program itself, so its word on how it ended comes first.
static rh_status apply_ending(const replay *r, rh_result *result) {
  const rh_journal *journal = &r->journal;
  if (journal->ending == RH_OUTCOME_COMPLETED)
    return RH_OK;
  // A program that dies leaves calls unmatched, which is no hang.
  if (journal->ending == RH_OUTCOME_ERROR && result->outcome == RH_OUTCOME_DEADLOCK)
    result->findings.count = 0;
  if (journal->ending == RH_OUTCOME_DEADLOCK && result->findings.count == 0) {
    rh_finding_builder draft = {RH_FINDING_DEADLOCK, .message.arena = &r->cli->arena};
    rh_append(&draft.message, "the threads wait for something that no scenario can express, such "
                              "as another device's event or the end of a graph");
    RH_TRY(rh_finding_builder_submit(&draft, r->context, result));
  }
  // Ranks that disagree while another is absent look like a deadlock from inside the program.
  if (journal->ending != RH_OUTCOME_DEADLOCK || result->outcome != RH_OUTCOME_MISMATCH)
    result->outcome = journal->ending;
  result->message = journal->message;
  return RH_OK;
}

// A program that communicates some other way, as over Gloo, has shown nothing about its
// collectives.
static rh_status add_lack_of_calls(const rh_journal *journal, rh_result *result) {
  return rh_result_add_check(
      result, "calls", RH_UNDECIDED,
      journal->has_started ? "the program called CUDA, but made no NCCL communicator"
                           : "no CUDA or NCCL call was recorded; a program that makes any must "
                             "load libcudart.so.13 and libnccl.so.2 as shared libraries");
}

static rh_status diagnose(replay *r, const char *path, rh_job **job) {
  RH_TRY(rh_context_create(&r->context));
  RH_TRY(rh_scenario_parse(path, r->journal.scenario, strlen(r->journal.scenario), &r->scenario));
  RH_TRY(rh_scenario_build(r->scenario, r->context, NULL, 0, job));
  RH_TRY(rh_mock_create(r->context, &r->backend));
  r->backend->holds_values = false;
  RH_TRY(
      rh_cluster_create(*job, r->backend, &(rh_cluster_options){.skips_races = true}, &r->cluster));
  for (size_t i = 0; i < (*job)->programs.count; i++)
    rh_cluster_start(r->cluster, (*job)->programs.items[i], NULL);
  rh_cluster_drive(r->cluster);
  RH_TRY(apply_ending(r, r->cluster->result));
  RH_TRY(rh_expect_outcome(&(rh_finished_run){*job, .result = r->cluster->result}));
  return r->journal.has_clique ? RH_OK : add_lack_of_calls(&r->journal, r->cluster->result);
}

static rh_status execute(replay *r) {
  rh_invocation *cli = r->cli;
  const char *output = rh_option_value(cli, RH_OPT_OUTPUT);
  rh_target_program guest;
  RH_TRY(read_guest(cli, &guest));
  RH_TRY(check_output(cli));
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_WRITE));
  const rh_nanoseconds start = rh_host_time();
  RH_TRY(rh_target_program_run(&cli->arena, &guest, &r->journal));
  const rh_nanoseconds life = rh_host_time() - start;
  if (output)
    rh_invocation_report(cli, rh_replace_file(output, r->journal.scenario));

  rh_job *job;
  rh_uuid id;
  rh_run_record record = {.scenario = basename(guest.words[0]),
                          .path = output ? output : "calls",
                          .source = r->journal.scenario,
                          .source_size = strlen(r->journal.scenario),
                          .tag = rh_option_value(cli, RH_OPT_TAG),
                          .backend = rh_backends[RH_LOOKALIKE_BACKEND].name};
  RH_TRY(diagnose(r, record.path, &job));
  // How long the replay took is of no interest.
  r->cluster->result->first_start = 0;
  r->cluster->result->last_end = life;
  record.job = job;
  record.result = r->cluster->result;
  rh_invocation_note(cli, rh_exit_of_verdict(rh_result_verdict(record.result)));
  RH_TRY(rh_store_record(&cli->store, &record, &id));
  RH_TRY(rh_run_describe(&cli->store, id.text, &r->run));
  if (cli->is_json)
    rh_print_json(r->run);
  else
    rh_print_run(r->run, false);
  if (!output && record.result->findings.count)
    rh_print_error("rehearse: the lines are those of the scenario that -o FILE writes\n");
  return RH_OK;
}

static rh_status exec(rh_invocation *cli) {
  replay r = {.cli = cli};
  const rh_status status = execute(&r);
  json_decref(r.run);
  rh_cluster_destroy(r.cluster);
  rh_backend_destroy(r.backend);
  rh_scenario_destroy(r.scenario);
  rh_context_destroy(r.context);
  return status;
}

static const rh_option options[] = {
    {RH_OPT_DEVICES, "N", "how many GPUs the program finds (default 8)"},
    {RH_OPT_OUTPUT, "FILE", "write its calls as a scenario", 'o'},
    {RH_OPT_TIMEOUT, "T",
     "end it after this long (default: after 30s of waiting with no progress)"},
    {RH_OPT_NO_RACES, NULL, "do not fail it for NCCL calls whose buffers overlap"},
    RH_TAG_OPTION,
    {0},
};

const rh_command rh_exec_command = {
    .name = "exec",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Runs an NCCL program on mock GPUs, and diagnoses a hang",
    .example = "--devices 4 -o calls.yaml -- ./train --steps 3",
    .options = options,
    .ends_options_at_operand = true,
    .run = exec,
};

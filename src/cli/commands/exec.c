// Runs a program over the look-alike, and records the verdict of the engine on which it ran.
#include <string.h>

#include "backends/backends.h"
#include "base/atomic_write.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/output_paths.h"
#include "cli/print/run.h"
#include "cli/print/verdict.h"
#include "import/journal/to_scenario.h"
#include "import/recording/to_result.h"
#include "real/nccl/lookalike.h"
#include "shapes/journal_folder.h"
#include "shapes/judge.h"
#include "store/read_runs.h"
#include "store/record.h"
#include "workers/exec.h"

typedef struct execution {
  rh_invocation *cli;
  rh_context *context;
  rh_target_program program;
  bool is_shapes_only;
  rh_recording recording; // with real values
  rh_played_job played;   // its journals, in either way
  const char *text;       // of the scenario whose lines the result has, or NULL
  rh_scenario *scenario;
  rh_result *result;
  json_t *run;
} execution;

static rh_status read_program(rh_invocation *cli, rh_target_program *program) {
  int64_t devices = RH_DEFAULT_LOOKALIKE_DEVICES;
  RH_TRY(rh_option_whole(cli, RH_OPT_DEVICES, 1, &devices));
  if (devices > RH_MAX_DEVICES)
    return RH_FAIL(RH_INVALID_ARGUMENT, "--devices is past the limit of %d", RH_MAX_DEVICES);
  if (devices > RH_MOST_LOOKALIKE_DEVICES && !rh_option_value(cli, RH_OPT_SHAPES_ONLY))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--devices is past the look-alike's limit of %d",
                   RH_MOST_LOOKALIKE_DEVICES);
  RH_TRY(RH_PUSH(&cli->arena, cli->operands, NULL));
  *program =
      (rh_target_program){cli->operands.items, (uint32_t)devices, .diverts_output = cli->is_json,
                          .skips_races = rh_option_value(cli, RH_OPT_NO_RACES),
                          .follows_world_size = !rh_option_value(cli, RH_OPT_DEVICES)};
  return rh_option_time(cli, RH_OPT_TIMEOUT, &program->deadline);
}

// A path that cannot be written is better found before a long run than after.
static rh_status check_output(rh_invocation *cli) {
  RH_TRY(rh_check_output_apart(cli, RH_OPT_OUTPUT, cli->operands.items, cli->operands.count));
  rh_status status = rh_check_output(cli, RH_OPT_OUTPUT, NULL, 0);
  status.code = rh_failed(status) ? RH_UNAVAILABLE : RH_CODE_OK;
  return status;
}

// A signal ends this process only once the program and its journals are gone.
static rh_status run_with_journals(execution *e, const rh_signal_block *signals) {
  rh_path folder;
  rh_status status;
  RH_TRY(rh_journal_folder_create(&folder));
  if (e->is_shapes_only) {
    status = rh_play_ranks(&e->program, &folder, signals, &e->played);
  } else {
    setenv("REHEARSE_JOURNALS", folder.text, 1);
    status = rh_target_program_run(&e->cli->arena, &e->program, signals, &e->recording);
    if (!rh_failed(status))
      status = rh_journal_job_collect(&e->played.journals, folder.text);
  }
  rh_journal_folder_remove(&folder);
  return status;
}

static rh_status run_program(execution *e) {
  const rh_signal_block signals = rh_signals_block();
  const rh_status status =
      e->is_shapes_only || rh_option_value(e->cli, RH_OPT_OUTPUT)
          ? run_with_journals(e, &signals)
          : rh_target_program_run(&e->cli->arena, &e->program, &signals, &e->recording);
  rh_signals_unblock(&signals);
  return status;
}

static rh_status judge(execution *e, const char *path) {
  RH_TRY(rh_context_create(&e->context));
  if (e->is_shapes_only) {
    rh_judged_job judged = {0};
    const rh_status status =
        rh_judge_played_job(&e->played, path, e->program.skips_races, e->context, &judged);
    e->text = judged.text;
    e->scenario = judged.scenario;
    e->result = judged.result;
    return status;
  }
  rh_recorded_scenario scenario;
  RH_TRY(rh_recording_to_scenario(&e->recording, &scenario));
  e->text = scenario.text;
  return rh_recording_to_result(&e->recording, &scenario, e->context, &e->result);
}

// The journals of PyTorch's ranks also have their kernels, so they give the better scenario.
static rh_status write_output(const execution *e, const char *output) {
  const char *text = e->text;
  if (!e->is_shapes_only && e->played.journals.ranks.count)
    RH_TRY(rh_journal_to_scenario(&e->played.journals, &text));
  return text ? rh_replace_file(output, text) : RH_OK;
}

// A program that is played is known by its script, or else by its last module.
static const char *name_of(const execution *e) {
  const char *const *words = e->program.words;
  const char *name = e->recording.program ? e->recording.program : basename(words[0]);
  for (size_t i = 1; e->is_shapes_only && words[i]; i++) {
    const char *extension = strrchr(words[i], '.');
    if (extension && strcmp(extension, ".py") == 0)
      return basename(words[i]);
    name = strcmp(words[i - 1], "-m") == 0 ? words[i] : name;
  }
  return name;
}

static rh_status execute(execution *e) {
  rh_invocation *cli = e->cli;
  const char *output = rh_option_value(cli, RH_OPT_OUTPUT);
  const char *path = output ? output : "calls";
  RH_TRY(read_program(cli, &e->program));
  RH_TRY(check_output(cli));
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_WRITE));
  const rh_nanoseconds start = rh_monotonic_time();
  RH_TRY(run_program(e));
  const rh_nanoseconds duration = rh_monotonic_time() - start;
  RH_TRY(judge(e, path));
  if (output)
    rh_invocation_report(cli, write_output(e, output));
  e->result->first_start = 0;
  e->result->last_end = duration;
  const rh_run_record record = {
      .scenario = name_of(e),
      .path = path,
      .source = e->text,
      .source_size = e->text ? strlen(e->text) : 0,
      .tag = rh_option_value(cli, RH_OPT_TAG),
      .backend = rh_backends[e->is_shapes_only ? RH_MOCK_BACKEND : RH_LOOKALIKE_BACKEND].name,
      .result = e->result};
  rh_uuid id;
  rh_invocation_note(cli, rh_exit_of_verdict(rh_result_verdict(e->result)));
  RH_TRY(rh_store_record(&cli->store, &record, &id));
  RH_TRY(rh_run_describe(&cli->store, id.text, &e->run));
  // A program that was stopped may be in the middle of a line.
  if (!cli->is_json && !e->is_shapes_only && e->recording.outcome != RH_OUTCOME_COMPLETED)
    rh_print("\n");
  if (cli->is_json)
    rh_print_json(e->run);
  else
    rh_print_run(e->run, false);
  if (!output && e->result->findings.count && e->result->findings.items[0].line)
    rh_print_error("rehearse: the lines are those of the scenario that -o FILE writes\n");
  return RH_OK;
}

static rh_status exec(rh_invocation *cli) {
  execution e = {.cli = cli,
                 .is_shapes_only = rh_option_value(cli, RH_OPT_SHAPES_ONLY),
                 .played.journals.names.arena = &cli->arena};
  const rh_status status = execute(&e);
  json_decref(e.run);
  rh_result_destroy(e.result);
  rh_context_destroy(e.context);
  rh_scenario_destroy(e.scenario);
  return status;
}

static const rh_option options[] = {
    {RH_OPT_DEVICES, "N",
     "how many GPUs the program finds (default 8, or as many as a job has ranks)"},
    {RH_OPT_SHAPES_ONLY, NULL, "play every rank of a PyTorch script, and compute no large tensor"},
    {RH_OPT_OUTPUT, "FILE", "write its calls as a scenario", 'o'},
    {RH_OPT_TIMEOUT, "T",
     "end it after this long (default: after 30s of waiting with no progress)"},
    {RH_OPT_NO_RACES, NULL, "do not look for races, or for NCCL calls whose buffers overlap"},
    RH_TAG_OPTION,
    {0},
};

const rh_command rh_exec_command = {
    .name = "exec",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Runs a PyTorch script or NCCL program on mock GPUs, and finds hangs and races",
    .example = "--devices 4 -o calls.yaml -- ./train --steps 3",
    .options = options,
    .ends_options_at_operand = true,
    .run = exec,
};

#include "cli/options/run_options.h"

#include <string.h>

#include "base/suggest.h"
#include "cli/options/export_flags.h"
#include "cli/options/shrink_flag.h"
#include "runtime/job/method.h"
#include "workers/launcher.h"
#include "workers/mpi_relay.h"

const rh_option rh_run_options_table[] = {
    {RH_OPT_BACKEND, "B[,B..]",
     "mock (default), sim, nccl, mpi, lookalike or stub; several are compared"},
    RH_SCENARIO_OPTIONS,
    RH_MACHINE_OPTIONS,
    {RH_OPT_SEED, "N", "vary the schedule, and draw the jitter (default 0)"},
    {RH_OPT_SCHEDULE, "FILE", "replay a failure that check found, on mock or sim"},
    {RH_OPT_NO_RACES, NULL, "do not look for races"},
    {RH_OPT_NO_FOLD, NULL, "simulate every device, and not one of each class"},
    {RH_OPT_REPEAT, "N", "run and record each N times"},
    {RH_OPT_TIMEOUT, "T", "end a run after this long (default on real backends: 30s)"},
    {RH_OPT_WARMUP, "N", "untimed passes before a real run (default 1 on GPUs, else 0)"},
    RH_TIMING_OPTION,
    {RH_OPT_SHARE_GPU, NULL, "run every rank of the nccl backend on one GPU"},
    {RH_OPT_FORCE, NULL, "run on a real backend what it would skip"},
    RH_TAG_OPTION,
    {RH_OPT_RECORD, "all", "keep every op and value, not a sample of large runs"},
    RH_JUNIT_OPTION,
    RH_TRACE_OPTION,
    RH_SHRINK_OPTIONS,
    RH_LIMIT_OPTIONS,
    {0},
};

static rh_status read_backends(rh_invocation *cli, rh_run_setup *setup) {
  rh_words names = {0};
  RH_TRY(rh_option_list(cli, RH_OPT_BACKEND, &names));
  if (names.count == 0)
    return RH_PUSH(&cli->arena, setup->backends, RH_DEFAULT_BACKEND);
  for (size_t i = 0; i < names.count; i++) {
    const rh_backend_entry *choice;
    RH_TRY(rh_backend_choose(names.items[i], &choice));
    RH_TRY(RH_PUSH(&cli->arena, setup->backends, choice));
  }
  return RH_OK;
}

static rh_status read_assumptions(rh_invocation *cli, rh_run_setup *setup) {
  rh_words parts = {0};
  RH_TRY(rh_option_list(cli, RH_OPT_ASSUME, &parts));
  for (size_t i = 0; i < parts.count; i++) {
    const char *equals = strchr(parts.items[i], '=');
    if (!equals)
      return RH_FAIL(RH_INVALID_ARGUMENT,
                     "--assume %s: write a key and a value, as in kernel_overlap=false",
                     parts.items[i]);
    const char *key =
        rh_arena_copy_text(&cli->arena, parts.items[i], (size_t)(equals - parts.items[i]));
    RH_TRY(rh_allocated(key));
    RH_TRY(RH_PUSH(&cli->arena, setup->assumptions, (rh_setting){key, equals + 1}));
  }
  return RH_OK;
}

static rh_status read_limits(const rh_invocation *cli, rh_limits *limits) {
  int64_t steps = 0;
  int64_t memory = 0;
  RH_TRY(rh_option_whole(cli, RH_OPT_MAX_STEPS, 1, &steps));
  RH_TRY(rh_option_whole(cli, RH_OPT_MAX_MEMORY, 1, &memory));
  *limits = (rh_limits){.steps = (uint64_t)steps, .memory = (uint64_t)memory};
  return rh_option_time(cli, RH_OPT_TIMEOUT, &limits->time);
}

static rh_status read_timing(const rh_invocation *cli, rh_timing_policy *timing) {
  static const char *const names[] = {
      [RH_TIME_OPS] = "op", [RH_TIME_GRAPHS] = "graph", [RH_TIME_NOTHING] = "none"};
  const char *name = rh_option_value(cli, RH_OPT_TIMING);
  size_t index = RH_TIME_OPS;
  if (name)
    RH_TRY(rh_choose(name, "value of --timing", names, RH_LENGTH(names), &index));
  *timing = (rh_timing_policy)index;
  return RH_OK;
}

rh_status rh_run_setup_read_options(rh_invocation *cli, const rh_mpi *launcher,
                                    rh_run_setup *setup) {
  static const char *const amounts[] = {"sample", "all"};
  const char *record = rh_option_value(cli, RH_OPT_RECORD);
  size_t amount = 0;
  int64_t seed = 0;
  *setup = (rh_run_setup){
      .machine = rh_option_value(cli, RH_OPT_MACHINE),
      .use = {.algorithm = rh_option_value(cli, RH_OPT_ALGORITHM),
              .protocol = rh_option_value(cli, RH_OPT_PROTOCOL)},
      .launcher = launcher,
      .tag = rh_option_value(cli, RH_OPT_TAG),
      .repeat = 1,
      .warmups = -1,
      .shares_gpu = rh_option_value(cli, RH_OPT_SHARE_GPU),
      .is_forced = rh_option_value(cli, RH_OPT_FORCE),
      .is_strict = rh_option_value(cli, RH_OPT_STRICT),
      .as_given = {rh_option_value(cli, RH_OPT_TIMING), rh_option_value(cli, RH_OPT_TIMEOUT),
                   rh_option_value(cli, RH_OPT_MAX_STEPS), rh_option_value(cli, RH_OPT_MAX_MEMORY),
                   rh_option_value(cli, RH_OPT_BUDGET)}};
  if (record)
    RH_TRY(rh_choose(record, "value of --record", amounts, RH_LENGTH(amounts), &amount));
  RH_TRY(rh_option_whole(cli, RH_OPT_REPEAT, 1, &setup->repeat));
  RH_TRY(rh_option_whole(cli, RH_OPT_WARMUP, 0, &setup->warmups));
  RH_TRY(rh_option_whole(cli, RH_OPT_SEED, 0, &seed));
  setup->options = (rh_cluster_options){.seed = (uint64_t)seed,
                                        .record_all = amount == 1,
                                        .skips_races = rh_option_value(cli, RH_OPT_NO_RACES),
                                        .no_fold = rh_option_value(cli, RH_OPT_NO_FOLD)};
  RH_TRY(read_limits(cli, &setup->options.limits));
  RH_TRY(rh_method_parse(setup->use.algorithm, setup->use.protocol, &setup->method));
  RH_TRY(read_timing(cli, &setup->timing));
  RH_TRY(read_assumptions(cli, setup));
  return read_backends(cli, setup);
}

// A name that is wrong is left for the leading rank to report.
static unsigned capabilities_asked(rh_invocation *cli) {
  rh_run_setup setup = {0};
  unsigned capabilities = 0;
  rh_status_free(read_backends(cli, &setup));
  for (size_t i = 0; i < setup.backends.count; i++)
    capabilities |= setup.backends.items[i]->capabilities;
  return capabilities;
}

rh_status rh_run_on_all_ranks(rh_invocation *cli,
                              rh_status (*lead)(rh_invocation *cli, const rh_mpi *launcher)) {
  rh_mpi mpi;
  rh_status status = rh_launcher_join(capabilities_asked(cli), &mpi);
  if (!rh_failed(status) && mpi.rank == 0)
    status = lead(cli, mpi.table ? &mpi : NULL);
  else if (!rh_failed(status) && mpi.table)
    status = rh_launcher_relay(&mpi);
  rh_launcher_leave(&mpi);
  return status;
}

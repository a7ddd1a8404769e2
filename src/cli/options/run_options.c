#include "cli/options/run_options.h"

#include <string.h>

#include "base/map.h"
#include "base/suggest.h"
#include "cli/options/export_flags.h"
#include "cli/options/shrink_flag.h"
#include "cli/print/output.h"
#include "sweep/ranks.h"
#include "workers/launcher.h"
#include "workers/mpi_relay.h"

const rh_option rh_run_options_table[] = {
    {RH_OPT_BACKEND, "B[,B..]",
     "mock (default), sim, nccl, mpi, lookalike or stub; several are compared"},
    {RH_OPT_SET, "K=V[,V..]", "override a parameter, or a figure such as nic.count; a list sweeps"},
    RH_ASSUME_OPTION,
    RH_MACHINE_OPTIONS,
    {RH_OPT_SEED, "N[,N..]", "vary the schedule and the jitter (default 0); 0..9 is a range"},
    {RH_OPT_JOBS, "N", "members of a sweep that run side by side (default: one a core)", 'j'},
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
  *setup = (rh_run_setup){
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
  setup->options = (rh_cluster_options){.record_all = amount == 1,
                                        .skips_races = rh_option_value(cli, RH_OPT_NO_RACES),
                                        .no_fold = rh_option_value(cli, RH_OPT_NO_FOLD)};
  RH_TRY(read_limits(cli, &setup->options.limits));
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

static uint64_t key_of_text(const char *text, uint64_t seed) {
  return rh_key_of_bytes(text, strlen(text) + 1, seed).low;
}

// The ranks of a real backend are one job, and only rank 0 records it.
static uint64_t key_of_command(const rh_invocation *cli, bool is_real) {
  uint64_t key = 0;
  for (size_t i = 0; i < cli->operands.count; i++)
    key = key_of_text(cli->operands.items[i], key);
  for (size_t i = 0; i < cli->options.count; i++) {
    const rh_option_id id = cli->options.items[i].id;
    const bool shapes_no_run =
        id == RH_OPT_JOBS || id == RH_OPT_JUNIT || id == RH_OPT_TRACE || id == RH_OPT_JSON;
    if (!shapes_no_run && !(is_real && (id == RH_OPT_DB || id == RH_OPT_TAG)))
      key = key_of_text(cli->options.items[i].value, key + id);
  }
  return key;
}

uint64_t rh_command_key(const rh_invocation *cli) {
  return key_of_command(cli, false);
}

typedef struct rank_command {
  uint64_t key;
  uint64_t is_real;
} rank_command;

static rh_status work_as_rank(rh_invocation *cli, const rh_mpi *mpi, bool is_real,
                              rh_rank_work *lead, rh_rank_work *serve) {
  const rank_command own = {key_of_command(cli, is_real), is_real};
  rank_command first = own;
  RH_TRY(rh_launcher_share_command(mpi, &first, sizeof first));
  if (mpi->rank == 0)
    return lead(cli, mpi);
  if (first.is_real)
    RH_TRY(rh_launcher_relay(mpi));
  else
    RH_TRY(own.key == first.key && serve ? serve(cli, mpi) : rh_sweep_serve(mpi, NULL, NULL));
  if (own.key == first.key)
    return RH_OK;
  return is_real ? RH_FAIL(RH_INVALID_ARGUMENT,
                           "rank %d did not run its command, which differs from rank 0's; on a "
                           "real backend all ranks are one job",
                           mpi->rank)
                 : lead(cli, NULL);
}

static int combine_exits(int a, int b) {
  return (int)rh_more_severe_exit((rh_exit)a, (rh_exit)b);
}

rh_status rh_run_on_all_ranks(rh_invocation *cli, rh_rank_work *lead, rh_rank_work *serve) {
  const unsigned needs = capabilities_asked(cli);
  rh_mpi mpi;
  rh_status status = rh_launcher_join(needs, &mpi);
  if (!mpi.table && !rh_failed(status) && mpi.rank > 0)
    return serve && !(needs & RH_IS_REAL) ? serve(cli, NULL) : RH_OK;
  if (!mpi.table)
    return rh_failed(status) ? status : lead(cli, NULL);
  if (!rh_failed(status))
    status = work_as_rank(cli, &mpi, needs & RH_IS_REAL, lead, serve);
  // A launcher ends the job at the first rank that fails, and reports that one's status.
  rh_invocation_report(cli, status);
  rh_invocation_report(cli, rh_output_flush());
  const int exit = rh_launcher_leave(&mpi, (int)cli->exit, combine_exits);
  if (mpi.rank == 0 || cli->exit != RH_EXIT_AS_EXPECTED)
    rh_invocation_note(cli, (rh_exit)exit);
  return RH_OK;
}

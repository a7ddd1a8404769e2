// The options of `bench`, whose names and defaults are nccl-tests', and those that `import` and
// `calibrate` share with it.
#ifndef RH_CLI_OPTIONS_BENCH_OPTIONS_H
#define RH_CLI_OPTIONS_BENCH_OPTIONS_H

#include "cli/options/run_options.h"
#include "workloads/bench/setup.h"

extern const rh_option rh_bench_options[];

rh_status rh_bench_setup_read(rh_invocation *cli, const rh_mpi *launcher, rh_run_setup *run,
                              rh_bench_setup *setup);

// Entries for a command's table of options, which say what output of nccl-tests leaves out.
// clang-format off
#define RH_SWEEP_OPTIONS                                                                   \
  {RH_OPT_COLLECTIVE, "NAME", "all_reduce, all_gather and so on, where a file does not show it"}, \
  {RH_OPT_DEVICES, "N", "the number of ranks, likewise"},                                       \
  {RH_OPT_GPUS_PER_NODE, "G", "how many of them shared a node, likewise"},                      \
  {RH_OPT_GPUS_PER_THREAD, "T", "nccl-tests' -g, likewise (default 1)"}
// clang-format on

// Reads those options, and leaves 0 for one that is not given.
rh_status rh_sweep_shape_read(const rh_invocation *cli, rh_sweep_shape *given);

#endif

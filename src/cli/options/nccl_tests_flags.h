// The options that say what a file of nccl-tests' output leaves out.
#ifndef RH_CLI_OPTIONS_NCCL_TESTS_FLAGS_H
#define RH_CLI_OPTIONS_NCCL_TESTS_FLAGS_H

#include "cli/options/command.h"
#include "import/nccl_tests/nccl_tests.h"

// Entries for a command's table of options.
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

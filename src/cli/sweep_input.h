// Output of nccl-tests as commands take it, with flags for what a file leaves out.
#ifndef RH_CLI_SWEEP_INPUT_H
#define RH_CLI_SWEEP_INPUT_H

#include "cli/command.h"
#include "import/nccl_tests.h"

// Entries for a command's table of options.
// clang-format off
#define RH_SWEEP_OPTIONS                                                                   \
  {"collective", "NAME", "all_reduce, all_gather and so on, where a file does not show it"}, \
  {"devices", "N", "the number of ranks, likewise"},                                       \
  {"gpus-per-node", "G", "how many of them shared a node, likewise"},                      \
  {"gpus-per-thread", "T", "nccl-tests' -g, likewise (default 1)"}
// clang-format on

// Leaves 0 where a flag is not given.
rh_status rh_sweep_shape_read(const rh_invocation *call, rh_sweep_shape *given);

// Reads the sweeps into `arena`, and prints what was inferred. One that needs a flag is reported as
// bad input and left out, so that there may be none.
rh_status rh_sweeps_load(rh_invocation *call, rh_arena *arena, const rh_source *source,
                         rh_sweep_shape given, rh_nccl_tests *tests);

#endif

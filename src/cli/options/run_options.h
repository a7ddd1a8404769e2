// What the options of `run` ask for, and what `bench` shares with it.
#ifndef RH_CLI_OPTIONS_RUN_OPTIONS_H
#define RH_CLI_OPTIONS_RUN_OPTIONS_H

#include "backends/run_setup.h"
#include "cli/options/command.h"
#include "real/mpi/dynamic_module.h"

// Entries for a command's table of options.
// clang-format off
#define RH_MACHINE_OPTIONS                                                              \
  {RH_OPT_MACHINE, "M[,M..]", "what sim simulates: presets or machine files"},               \
  {RH_OPT_ALGORITHM, "A[,A..]", "force ring, tree, nvls or nvlstree, on sim and nccl"},      \
  {RH_OPT_PROTOCOL, "P[,P..]", "force ll, ll128 or simple, likewise"}
#define RH_ASSUME_OPTION                                                                \
  {RH_OPT_ASSUME, "K=V[,..]", "override an assumption, such as kernel_overlap or runtime_connect"}
#define RH_TIMING_OPTION                                                                \
  {RH_OPT_TIMING, "WHAT", "what a real backend times: each op (default), each graph, or none"}
#define RH_LIMIT_OPTIONS                                                                \
  {RH_OPT_MAX_STEPS, "N", "end a run after N thunks (default: only 'while' loops are bounded)"}, \
  {RH_OPT_MAX_MEMORY, "SIZE", "end a run before it takes more (default 3/4 of this machine's)"}
// clang-format on

extern const rh_option rh_run_options_table[];

// It leaves out the options that take lists, which parameter_sweep.h reads.
rh_status rh_run_setup_read_options(rh_invocation *cli, const rh_mpi *launcher,
                                    rh_run_setup *setup);

// Covers what the command line asks for.
uint64_t rh_command_key(const rh_invocation *cli);

typedef rh_status rh_rank_work(rh_invocation *cli, const rh_mpi *launcher);

// Calls `lead` on rank 0 of a launcher, or with NULL in a process that works alone, as a rank with
// a command of its own does. The other ranks look after the workers of a real backend, or else call
// `serve`, which may be NULL, and which gets NULL in a build without their MPI.
rh_status rh_run_on_all_ranks(rh_invocation *cli, rh_rank_work *lead, rh_rank_work *serve);

#endif

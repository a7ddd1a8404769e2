// What the options of `run` ask for, and what `bench` shares with it.
#ifndef RH_CLI_OPTIONS_RUN_OPTIONS_H
#define RH_CLI_OPTIONS_RUN_OPTIONS_H

#include "cli/options/backends.h"
#include "cli/options/parameter_sweep.h"
#include "cli/print/verdict.h"
#include "rehearse/cluster.h"
#include "sim/machine/machine.h"

// Entries for a command's table of options.
// clang-format off
#define RH_MACHINE_OPTIONS                                                              \
  {RH_OPT_MACHINE, "M", "what sim simulates: a preset's name or a machine file"},            \
  {RH_OPT_ALGORITHM, "A", "force ring, tree, nvls or nvlstree, on sim and nccl"},            \
  {RH_OPT_PROTOCOL, "P", "force ll, ll128 or simple, likewise"}
#define RH_SCENARIO_OPTIONS                                                             \
  {RH_OPT_SET, "K=V[,V..]", "override a parameter; several values make a sweep"},            \
  {RH_OPT_ASSUME, "K=V[,..]", "override an assumption, such as kernel_overlap or runtime_connect"}
#define RH_TIMING_OPTION                                                                \
  {RH_OPT_TIMING, "WHAT", "what a real backend times: each op (default), each graph, or none"}
#define RH_LIMIT_OPTIONS                                                                \
  {RH_OPT_MAX_STEPS, "N", "end a run after N thunks (default 100 million, plus 1000 a device)"}, \
  {RH_OPT_MAX_MEMORY, "SIZE", "end a run before it takes more (default 3/4 of this machine's)"}
// clang-format on

typedef struct rh_run_plan {
  rh_words paths;
  rh_sweep sweep;
  RH_VECTOR(rh_setting) assumptions;
  RH_VECTOR(const rh_backend_choice *) backends;
  const char *machine;
  rh_machine_use use;
  const char *tag;
  int64_t repeat;
  int64_t warmups; // negative if not given
  rh_timing_policy timing;
  rh_method method; // of --algorithm and --protocol
  bool shares_gpu;
  bool is_forced;
  const rh_mpi *launcher; // NULL unless mpirun or srun started this process
  rh_cluster_options options;
} rh_run_plan;

extern const rh_option rh_run_options_table[];

// All but the paths and the sweep.
rh_status rh_run_plan_read_options(rh_invocation *cli, const rh_mpi *launcher, rh_run_plan *plan);

// The document's figures, over the machine of --machine, or else the document's, or else the
// default. Without a document there are no constants.
rh_status rh_run_plan_machine(const rh_run_plan *plan, rh_context *context,
                              const rh_document *document, const rh_constants *constants,
                              rh_machine_use use, const rh_machine **machine);

// With no settings.
rh_real_run rh_run_plan_prepare(const rh_run_plan *plan, const rh_scenario *scenario, rh_job *job);

// Calls `lead` on rank 0 of a launcher, while the other ranks look after its workers, or with NULL
// if there is no launcher.
rh_status rh_run_on_all_ranks(rh_invocation *cli,
                              rh_status (*lead)(rh_invocation *cli, const rh_mpi *launcher));

#endif

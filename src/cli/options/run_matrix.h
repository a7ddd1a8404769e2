// One scenario with one set of parameters, as `run` and `check` go through them.
#ifndef RH_CLI_OPTIONS_RUN_MATRIX_H
#define RH_CLI_OPTIONS_RUN_MATRIX_H

#include "cli/options/export_flags.h"
#include "cli/options/run_options.h"
#include "store/record.h"

// How far the command is. A sweep can have more runs than an integer holds.
typedef struct rh_run_counts {
  size_t file;
  double done; // of that file's runs
  double total;
  bool has_run; // these two are of all its files
  bool has_skipped;
} rh_run_counts;

typedef struct rh_run_config {
  rh_invocation *cli;
  const rh_run_plan *plan;
  const rh_scenario *scenario;
  struct rh_shrink_order *shrink;
  rh_exports *exports;
  rh_run_counts *tally;
  rh_setting *settings;
  size_t setting_count;
  rh_context *context;
  rh_job *job; // with what --assume says
  const rh_machine *machine;
  const rh_schedule *schedule; // that its runs follow, or NULL
} rh_run_config;

// Reads the plan, visits each trial and writes the exports. Bad input is reported, and stops
// neither the other values nor the other files. A failure of `visit` stops everything.
rh_status rh_each_run_config(rh_invocation *cli, const rh_mpi *launcher,
                             rh_status (*visit)(const rh_run_config *config));

// Names the work that starts, for the progress and as a test case. `backend` may be NULL.
rh_status rh_run_config_begin(const rh_run_config *config, const char *verb, const char *backend);

// The database is open. `facts` and `search` may be NULL.
rh_status rh_run_config_record(const rh_run_config *config, const char *backend,
                               const rh_result *result, json_t *facts,
                               const rh_search_record *search, rh_uuid *id);

#endif

// Reads the sweep of `run` or `check`, and reports the events that the two have in common.
#ifndef RH_CLI_OPTIONS_RUN_MATRIX_H
#define RH_CLI_OPTIONS_RUN_MATRIX_H

#include "cli/options/export_flags.h"
#include "cli/options/run_options.h"
#include "cli/options/shrink_flag.h"
#include "sweep/events.h"

typedef struct rh_run_matrix {
  rh_invocation *cli;
  rh_sweep sweep;
  rh_shrink_flag shrink;
  rh_exports exports;
  double done;    // of the current file's runs
  size_t skipped; // of its members, by `require`
  bool has_written_schedule;
} rh_run_matrix;

// Reads the options of a sweep whose paths have been found.
rh_status rh_run_matrix_read(rh_invocation *cli, const rh_mpi *launcher, rh_sweep *sweep);

// Reads the options, calls `work` and writes the exports.
rh_status rh_run_matrix_work(rh_invocation *cli, const rh_mpi *launcher,
                             rh_status (*work)(rh_run_matrix *matrix));

// Takes a member's loading, refusal and end. Bad input is reported, and stops neither the other
// members nor the other files.
rh_status rh_run_matrix_tell(void *matrix, const rh_member *member, const rh_sweep_event *event);

// Names the work that starts, for the progress line and as a test case. `backend` may be NULL.
rh_status rh_run_matrix_begin(rh_run_matrix *matrix, const rh_member *member, const char *verb,
                              const char *backend);

// Gives a run's description the member's label, if it has one.
rh_status rh_label_run(json_t *run, const rh_member *member);

#endif

// Goes through the scenarios of `run` and `check`, and through each combination of their
// parameters.
#ifndef RH_CLI_OPTIONS_RUN_MATRIX_H
#define RH_CLI_OPTIONS_RUN_MATRIX_H

#include "cli/options/export_flags.h"
#include "cli/options/parameter_sweep.h"
#include "cli/options/run_options.h"
#include "cli/options/shrink_flag.h"

typedef struct rh_run_matrix {
  rh_invocation *cli;
  rh_words paths;
  rh_parameter_sweep sweep;
  rh_run_setup setup;
  rh_shrink_flag shrink;
  rh_exports exports;
  size_t file; // the position in `paths`
  double done; // of that file's runs; a sweep can have more than an integer holds
  double total;
  bool has_written_schedule;
} rh_run_matrix;

// Gets one scenario with one set of parameters, and with the assumptions of --assume.
typedef rh_status rh_run_visitor(rh_run_matrix *matrix, const rh_prepared_run *run);

// Reads the options, visits each run and writes the exports. Bad input is reported, and stops
// neither the other values nor the other files. A failure of `visit` stops everything.
rh_status rh_run_matrix_visit(rh_invocation *cli, const rh_mpi *launcher, rh_run_visitor *visit);

// Names the work that starts, for the progress line and as a test case. `backend` may be NULL.
rh_status rh_run_matrix_begin(rh_run_matrix *matrix, const rh_prepared_run *run, const char *verb,
                              const char *backend);

#endif

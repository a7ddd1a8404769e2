// Records an imported sweep: a run for each row, and one for the error that ended it.
#ifndef RH_IMPORTERS_SWEEP_RUNS_H
#define RH_IMPORTERS_SWEEP_RUNS_H

#include <jansson.h>

#include "importers/importer.h"

#define RH_KIND_OF_SWEEPS "nccl-tests"

// Where a file's sweeps are recorded, and how many of their runs were new.
typedef struct rh_sweep_target {
  rh_import_state *state;
  const char *path;
  size_t added;
  size_t present;
} rh_sweep_target;

// Call it inside a transaction.
rh_status rh_sweep_record(rh_sweep_target *target, const rh_measured_sweep *sweep);

typedef struct rh_wrong_rows {
  size_t count;
  uint64_t least_bytes;
  uint64_t most_bytes;
} rh_wrong_rows;

rh_wrong_rows rh_wrong_rows_of(const rh_measured_sweep *sweep);

// Gives the scenario's name for the sweep's runs.
rh_short_string rh_sweep_name(const rh_measured_sweep *sweep);

// Gives the message of its failed run, or NULL if memory ran out.
json_t *rh_sweep_failure_string(rh_arena *arena, const rh_measured_sweep *sweep);

#endif

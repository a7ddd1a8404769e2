// Imports output of nccl-tests. Each row becomes a run, and so does the error that ended a sweep. A
// file is recorded whole or not at all.
#ifndef RH_IMPORTERS_NCCL_TESTS_H
#define RH_IMPORTERS_NCCL_TESTS_H

#include "importers/importer.h"

extern const rh_importer rh_nccl_tests_importer;

typedef struct rh_benchmark_detail {
  rh_imported_benchmark benchmark;
  const rh_nccl_tests *tests;
  const char *kind;
} rh_benchmark_detail;

static inline const rh_benchmark_detail *
rh_benchmark_detail_of(const rh_imported_benchmark *benchmark) {
  return (const rh_benchmark_detail *)benchmark;
}

// Records those of the state's sweeps that are of the batch's kind.
rh_status rh_import_sweeps(const rh_import_batch *batch);

// Whether the sweep has neither an error nor a wrong value.
bool rh_sweep_has_passed(const rh_measured_sweep *sweep);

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

// Imports output of nccl-tests. Each row becomes a run, and a file is recorded whole or not at all.
#ifndef RH_IMPORTERS_NCCL_TESTS_H
#define RH_IMPORTERS_NCCL_TESTS_H

#include "importers/importer.h"

extern const rh_importer rh_nccl_tests_importer;

typedef struct rh_benchmark_detail {
  rh_imported_benchmark benchmark;
  const rh_nccl_tests *tests;
} rh_benchmark_detail;

static inline const rh_benchmark_detail *
rh_benchmark_detail_of(const rh_imported_benchmark *benchmark) {
  return (const rh_benchmark_detail *)benchmark;
}

// Whether the sweep has neither an error nor a wrong value.
bool rh_sweep_has_passed(const rh_measured_sweep *sweep);

#endif

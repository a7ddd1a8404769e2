// Counts the elements of a buffer that are not as expected.
#ifndef RH_RUN_COMPARE_ELEMENTS_H
#define RH_RUN_COMPARE_ELEMENTS_H

#include "cpu/cpu.h"
#include "runtime/job/rounding.h"
#include "runtime/job/values.h"

// What one device's elements are compared with.
typedef struct rh_expectation {
  rh_type type;
  rh_value_reader equals;
  const rh_expression *where; // NULL unless it depends on the index
  rh_error_bound error_bound;
  bool is_users_bound; // the scenario gave a tolerance, so only the `bound` counts
} rh_expectation;

typedef struct rh_compare_counts {
  uint64_t checked;
  uint64_t wrong;
  uint64_t doubtful; // within the bound, but as far off as a lost contribution could put them

  // The first that is wrong, or else doubtful: its place, its value and what was stated.
  uint64_t first;
  rh_number found;
  rh_number stated;
} rh_compare_counts;

// Compares `count` of the elements, from `first` on. Fails if an expression does.
rh_status rh_compare_elements(rh_cpu *cpu, const rh_expectation *expectation, const void *elements,
                              uint64_t first, uint64_t count, rh_compare_counts *counts);

#endif

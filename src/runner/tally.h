// Counts the elements of a buffer that are not as expected.
#ifndef RH_RUNNER_TALLY_H
#define RH_RUNNER_TALLY_H

#include "host/cpu.h"
#include "runtime/values.h"

// What one device's elements are held to.
typedef struct rh_ruler {
  rh_type type;
  rh_value_reader equals;
  const rh_expression *where; // NULL unless it depends on the index
  double bound;               // relative
  bool is_users_bound;
} rh_ruler;

typedef struct rh_tally {
  uint64_t checked;
  uint64_t wrong;
  uint64_t first_wrong; // if any is: its place among the elements, its value and what was stated
  rh_number found;
  rh_number stated;
} rh_tally;

// Fails if an expression does.
rh_status rh_tally_elements(rh_cpu *cpu, const rh_ruler *ruler, const void *elements,
                            uint64_t count, rh_tally *tally);

#endif

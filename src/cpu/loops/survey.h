// The range and precision of a set of finite numbers, from which their sums' rounding is bounded.
#ifndef RH_CPU_LOOPS_SURVEY_H
#define RH_CPU_LOOPS_SURVEY_H

#include <string.h>

#include "base/number.h"

#define RH_FRACTION_BITS ((INT64_C(1) << 52) - 1)

// The members are bits of doubles, which order as the doubles do, and whose loops vectorize. The
// last two are kept negated, with 0 for none, so that all start at zero and only rise.
typedef struct rh_value_range {
  int64_t above;     // the largest positive number
  int64_t below;     // the size of the most negative one
  int64_t fractions; // every fraction bit that any has
  int64_t smallest;  // the least size but 0
  int64_t quantum;   // the largest power of two that divides them all
} rh_value_range;

static inline int64_t rh_bits_of_real(double real) {
  int64_t bits;
  memcpy(&bits, &real, sizeof bits);
  return bits;
}

static inline double rh_real_of_bits(int64_t bits) {
  double real;
  memcpy(&real, &bits, sizeof real);
  return real;
}

// This negation is its own inverse.
static inline int64_t rh_value_range_negate(int64_t size) {
  return -size & INT64_MAX;
}

static inline rh_value_range rh_value_range_of(double real) {
  const int64_t bits = rh_bits_of_real(real);
  const int64_t size = bits & INT64_MAX;
  const int64_t without_last_bit = (size & RH_FRACTION_BITS) ? size & (size - 1) : 0;
  const double last_bit = rh_real_of_bits(size) - rh_real_of_bits(without_last_bit);
  return (rh_value_range){bits, bits ^ INT64_MIN, bits & RH_FRACTION_BITS,
                          rh_value_range_negate(size),
                          rh_value_range_negate(rh_bits_of_real(last_bit))};
}

static inline void rh_value_range_add(rh_value_range *all, rh_value_range more) {
  all->above = all->above > more.above ? all->above : more.above;
  all->below = all->below > more.below ? all->below : more.below;
  all->fractions |= more.fractions;
  all->smallest = all->smallest > more.smallest ? all->smallest : more.smallest;
  all->quantum = all->quantum > more.quantum ? all->quantum : more.quantum;
}

#endif

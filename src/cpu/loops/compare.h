// The fast check of a batch of elements. It is stricter than the rules in run/compare_elements.c,
// which decide every batch that it does not pass.
#ifndef RH_CPU_LOOPS_COMPARE_H
#define RH_CPU_LOOPS_COMPARE_H

#include <float.h>

#include "cpu/loops/convert.h"
#include "cpu/loops/evaluate.h"

// Whether each value that counts is near a reference of at most `largest`. A reference of 0 must
// be the stated number, and not its underflow.
static bool are_near(const double *values, const double *references, double largest,
                     const rh_batch_expectation *expected) {
  const double *stated = expected->stated->values;
  const double *applies = expected->applies->values;
  const double bound = expected->bound;
  int64_t is_doubtful = 0;
  EACH(i, RH_BATCH) {
    const double size = fabs(references[i]);
    const double error = fabs(values[i] - references[i]);
    const bool is_near = (error <= bound * size) & (error <= DBL_MAX) & (size <= largest) &
                         ((size != 0) | (stated[i] == 0));
    is_doubtful |= (is_near | (applies[i] == 0)) ? 0 : 1;
  }
  return !is_doubtful;
}

// Whether each value that counts is its stated number as the type rounds it, or is near that
// number.
static bool are_rounded(const double *values, const double *rounded,
                        const rh_batch_expectation *expected) {
  const double *stated = expected->stated->values;
  const double *applies = expected->applies->values;
  const double bound = expected->bound;
  const double absolute = expected->absolute;
  int64_t is_doubtful = 0;
  EACH(i, RH_BATCH) {
    const double error = fabs(values[i] - stated[i]);
    const bool is_equal =
        (values[i] == rounded[i]) & (error <= DBL_MAX) & ((rounded[i] != 0) | (stated[i] == 0));
    const bool is_near = (error <= bound * fabs(stated[i])) & (error <= absolute);
    is_doubtful |= (is_equal | is_near | (applies[i] == 0)) ? 0 : 1;
  }
  return !is_doubtful;
}

static bool pass(rh_type type, const void *elements, const rh_batch_expectation *expected,
                 uint64_t *count) {
  const bool is_float = rh_type_precision(type) > 0;
  double values[RH_BATCH];
  double rounded[RH_BATCH];
  rh_element buffer[RH_BATCH / 2];
  if (!load(type, elements, values))
    return false;
  if (is_float && !(store(type, expected->stated, buffer) && load(type, buffer, rounded) &&
                    (expected->is_rounded ? are_rounded(values, rounded, expected)
                                          : are_near(values, rounded, DBL_MAX, expected))))
    return false;
  if (!(is_float && expected->is_rounded) &&
      !are_near(values, expected->stated->values, is_float ? DBL_MAX : RH_LARGEST_EXACT, expected))
    return false;
  *count += (uint64_t)count_true(expected->applies);
  return true;
}

#endif

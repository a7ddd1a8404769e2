// What rounding may have done to a range of floats. It is worked out from the sizes of what was
// written and from the reductions since, and reads no element, so its cost does not follow their
// count. An element's true value is the one that exact arithmetic would give it.
//
// mock/payload/rounding_tracker.h carries an rh_rounding through a run. At its end
// rh_error_bound_of turns that into the bound by which run/compare_elements.h judges each element.
#ifndef RH_RUNTIME_JOB_ROUNDING_H
#define RH_RUNTIME_JOB_ROUNDING_H

#include <math.h>

#include "cpu/loops/survey.h"

typedef struct rh_rounding {
  double above;   // no element is greater
  double below;   // and none is less than minus this
  double quantum; // each is a multiple of this power of two, which is infinite if all are 0
  double truth;   // the true value, if all have the same one; else NaN

  // The most by which an element can be off its true value: as a share of the sizes of its terms,
  // and as a number. Both are 0 if it is exact.
  double relative;
  double absolute;

  uint32_t terms;  // how many contributions one element may hold
  bool is_nearest; // each is its true value, rounded at most once
  bool may_lose;   // terms may have cancelled or underflowed, so `relative` can fall short
} rh_rounding;

// This is the rounding of no elements, so joining it changes nothing.
#define RH_NO_ROUNDING ((rh_rounding){.quantum = INFINITY, .truth = NAN, .is_nearest = true})

// Each gives the rounding of numbers that have just been written as `type`. `truth` is as in the
// result.
rh_rounding rh_rounding_of_values(rh_type type, const rh_value_range *survey, double truth);
rh_rounding rh_rounding_of_real(rh_type type, double real);

// Makes `all` hold for the elements of `more` too.
void rh_rounding_join(rh_rounding *all, const rh_rounding *more);

// The rounding of a reduction, in any order of its inputs.
typedef struct rh_rounded_reduction {
  rh_type type;
  rh_reduction op;
  bool rounds_each_step; // as NCCL does; otherwise narrow floats accumulate in f32

  // Start these at zero.
  uint32_t count;
  uint32_t most_terms; // of one input
  rh_rounding total;
} rh_rounded_reduction;

void rh_rounded_reduction_add(rh_rounded_reduction *reduction, const rh_rounding *input);

// The result is taken to have no more terms than `term_limit`, unless an input has.
rh_rounding rh_rounded_reduction_finish(const rh_rounded_reduction *reduction, uint32_t term_limit);

// Past this a bound would pass nearly anything.
#define RH_WIDEST_BOUND 0.25

// How far an element may be from what was expected of it. Within `sure` it passes, and past `bound`
// or `absolute` it is wrong. In between it is undecided, unless `truth` settles it.
typedef struct rh_error_bound {
  double bound;    // the largest relative error
  double absolute; // the largest absolute error
  double sure;     // the largest relative error that no lost contribution could cause
  double truth;    // the true value, where the arithmetic is known to be right; else NaN
  double share;    // one contribution's fraction of the element
  double term;     // the size of one contribution, by which to judge an expected 0
} rh_error_bound;

// `group` is the size of the largest reduction that can reach the buffer, or 0. Where nothing more
// is known, `rounding` is NULL.
rh_error_bound rh_error_bound_of(rh_type type, const rh_rounding *rounding, uint32_t group);

#endif

#include "runtime/job/rounding.h"

#include <float.h>

#include "base/arena.h"
#include "base/element.h"

// The relative error of one rounding to that many bits.
static double unit_roundoff(int precision) {
  return 1 / (double)(INT64_C(1) << precision);
}

static double least_subnormal(rh_type type) {
  switch (type) {
  case RH_F8E4M3:
    return 0x1p-9;
  case RH_F8E5M2:
    return 0x1p-16;
  case RH_F16:
    return 0x1p-24;
  case RH_BF16:
    return 0x1p-133;
  case RH_F32:
  case RH_C64:
    return FLT_TRUE_MIN;
  default:
    return DBL_TRUE_MIN;
  }
}

static double magnitude_of(const rh_rounding *r) {
  return RH_MAX_OF(r->above, r->below);
}

// Adds an error of that share of each element.
static void perturb(rh_rounding *r, double share) {
  r->absolute += share * magnitude_of(r);
  r->relative += share * (1 + r->relative);
  r->above *= 1 + share;
  r->below *= 1 + share;
}

// Each of `steps` roundings may meet a number finer than the type's finest.
static void underflow(rh_rounding *r, rh_type type, uint32_t steps) {
  const double finest = least_subnormal(type);
  if (r->quantum >= finest)
    return;
  r->quantum = finest;
  r->absolute += steps * finest;
  r->may_lose = true;
}

static double decode_survey_minimum(int64_t negated) {
  return negated ? rh_real_of_bits(rh_value_range_negate(negated)) : INFINITY;
}

rh_rounding rh_rounding_of_values(rh_type type, const rh_value_range *survey, double truth) {
  const int precision = rh_type_precision(type);
  rh_rounding r = {rh_real_of_bits(survey->above),
                   rh_real_of_bits(survey->below),
                   decode_survey_minimum(survey->quantum),
                   truth,
                   .terms = 1,
                   .is_nearest = true};
  if (!(survey->fractions & RH_FRACTION_BITS >> (precision - 1)) &&
      r.quantum >= least_subnormal(type))
    return r;
  const double power = rh_real_of_bits(rh_value_range_negate(survey->smallest) & ~RH_FRACTION_BITS);
  r.quantum = RH_MAX_OF(r.quantum, 2 * unit_roundoff(precision) * power);
  perturb(&r, unit_roundoff(precision));
  underflow(&r, type, 1);
  return r;
}

rh_rounding rh_rounding_of_real(rh_type type, double real) {
  rh_value_range survey = {0};
  if (isfinite(real))
    rh_value_range_add(&survey, rh_value_range_of(real));
  return rh_rounding_of_values(type, &survey, real);
}

void rh_rounding_join(rh_rounding *all, const rh_rounding *more) {
  if (more->terms == 0)
    return;
  *all = (rh_rounding){RH_MAX_OF(all->above, more->above),
                       RH_MAX_OF(all->below, more->below),
                       RH_MIN_OF(all->quantum, more->quantum),
                       all->terms == 0 || all->truth == more->truth ? more->truth : NAN,
                       RH_MAX_OF(all->relative, more->relative),
                       RH_MAX_OF(all->absolute, more->absolute),
                       RH_MAX_OF(all->terms, more->terms),
                       all->is_nearest && more->is_nearest,
                       all->may_lose || more->may_lose};
}

static void add(rh_rounding *total, const rh_rounding *input) {
  total->above += input->above;
  total->below += input->below;
  total->quantum = RH_MIN_OF(total->quantum, input->quantum);
  total->truth += input->truth;
  total->relative = RH_MAX_OF(total->relative, input->relative);
  total->absolute += input->absolute;
}

// A product of sizes, in which 0 outweighs an overflow.
static double product_of(double a, double b) {
  return a == 0 || b == 0 ? 0 : a * b;
}

static void multiply(rh_rounding *total, const rh_rounding *input, bool is_complex) {
  // A part of a complex product is a sum of two products.
  const double a = magnitude_of(total) * (is_complex ? 2 : 1);
  const double b = magnitude_of(input);
  const bool is_signed = is_complex || total->below > 0 || input->below > 0;
  total->absolute = product_of(a, input->absolute) +
                    product_of(b + input->absolute, total->absolute * (is_complex ? 2 : 1));
  total->relative += input->relative + product_of(total->relative, input->relative);
  total->above = product_of(a, b);
  total->below = is_signed ? total->above : 0;
  total->quantum = a == 0 || b == 0 ? INFINITY : product_of(total->quantum, input->quantum);
  total->truth *= input->truth;
}

void rh_rounded_reduction_add(rh_rounded_reduction *reduction, const rh_rounding *input) {
  rh_rounding *total = &reduction->total;
  reduction->most_terms = RH_MAX_OF(reduction->most_terms, input->terms);
  if (reduction->count++ == 0) {
    *total = *input;
  } else if (reduction->op == RH_MIN || reduction->op == RH_MAX) {
    const double kept = reduction->op == RH_MIN ? fmin(total->truth, input->truth)
                                                : fmax(total->truth, input->truth);
    const bool is_known = !isnan(total->truth) && !isnan(input->truth);
    rh_rounding_join(total, input);
    total->truth = is_known ? kept : NAN;
  } else {
    if (reduction->op == RH_PROD)
      multiply(total, input, rh_type_is_complex(reduction->type));
    else
      add(total, input);
    total->terms = (uint32_t)RH_MIN_OF((uint64_t)total->terms + input->terms, UINT32_MAX);
    total->may_lose |= input->may_lose;
  }
}

// An average multiplies each input by 1/n as the type holds it. False if that is no power of two.
static bool scale_for_average(rh_rounding *r, rh_type type, uint32_t count) {
  rh_element element;
  rh_element_store(type, &element, 0, rh_real(1.0 / count));
  const double factor = rh_element_load(type, &element, 0).real;
  r->above /= count;
  r->below /= count;
  r->truth /= count;
  r->absolute /= count;
  r->quantum = product_of(
      r->quantum, factor == 0 ? 0 : decode_survey_minimum(rh_value_range_of(factor).quantum));
  const bool is_exact = (count & (count - 1)) == 0 && factor != 0;
  // In f64 the product below can round the factor's error away.
  if (!is_exact)
    perturb(r, RH_MAX_OF(fabs(factor * count - 1), unit_roundoff(DBL_MANT_DIG)));
  return is_exact;
}

// Whether every partial result, in any order, has at most that many significant bits.
static bool fits(const rh_rounding *r, int precision) {
  return magnitude_of(r) == 0 ||
         (isfinite(magnitude_of(r)) && magnitude_of(r) * unit_roundoff(precision) <= r->quantum);
}

rh_rounding rh_rounded_reduction_finish(const rh_rounded_reduction *reduction,
                                        uint32_t term_limit) {
  rh_rounding r = reduction->total;
  if (reduction->count == 1 || reduction->op == RH_MIN || reduction->op == RH_MAX)
    return r;
  const int precision = rh_type_precision(reduction->type);
  const int wide = reduction->rounds_each_step ? precision : RH_MAX_OF(precision, FLT_MANT_DIG);
  uint32_t steps = (reduction->count - 1) *
                   (reduction->op == RH_PROD && rh_type_is_complex(reduction->type) ? 3 : 1);
  if (reduction->op == RH_AVG && !scale_for_average(&r, reduction->type, reduction->count))
    steps++;
  underflow(&r, reduction->type, wide > precision ? 1 : reduction->count);
  const bool had_no_error = r.relative == 0 && r.absolute == 0;
  const bool is_exact_when_wide = fits(&r, wide);
  const bool is_exact = fits(&r, precision);
  r.is_nearest = had_no_error && (is_exact_when_wide || (steps == 1 && wide == precision));
  if (had_no_error && is_exact_when_wide && isfinite(r.truth)) {
    // The result is known, and may be coarser than its terms.
    r = rh_rounding_of_real(reduction->type, r.truth);
  } else {
    if (!is_exact_when_wide)
      perturb(&r, steps * unit_roundoff(wide));
    if (!is_exact && wide > precision)
      perturb(&r, unit_roundoff(precision));
    r.may_lose |=
        reduction->op != RH_PROD && r.above > 0 && r.below > 0 && r.relative > 0 && !r.is_nearest;
  }
  r.terms = RH_MIN_OF(reduction->total.terms, RH_MAX_OF(term_limit, reduction->most_terms));
  return r;
}

rh_error_bound rh_error_bound_of(rh_type type, const rh_rounding *r, uint32_t group) {
  const int precision = rh_type_precision(type);
  if (precision == 0 || group == 0 || (r && r->is_nearest))
    return (rh_error_bound){.truth = NAN};
  // This is the worst relative error of one reduction over the group. The bound exceeds it only as
  // far as a lost contribution would still show.
  const double one_reduction = RH_MIN_OF((group + 3.0) * unit_roundoff(precision), RH_WIDEST_BOUND);
  const rh_rounding unknown = {
      .truth = NAN, .relative = one_reduction, .absolute = INFINITY, .terms = RH_MAX_OF(group, 2)};
  r = r ? r : &unknown;
  const double share = 1.0 / RH_MAX_OF(r->terms, 2);
  const double worst = r->may_lose ? RH_MAX_OF(r->relative, one_reduction) : r->relative;
  // A lost contribution is off by its share, of which rounding can hide at most `relative`.
  const double sure = fmax(fmin(fmin(worst, share - r->relative), RH_WIDEST_BOUND), 0);
  return (rh_error_bound){fmax(sure, fmin(worst, one_reduction)),
                          r->absolute * (rh_type_is_complex(type) ? 2 : 1),
                          sure,
                          r->truth,
                          share,
                          r == &unknown ? INFINITY : share * magnitude_of(r)};
}

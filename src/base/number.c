#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// A narrow float's bound is some percent, and whole gradients are smaller than that.
#define WIDEST_AROUND_ZERO 1e-6

bool rh_number_make_whole(rh_number *number) {
  if (number->kind <= RH_NUMBER_UNSIGNED)
    return true;
  const double real = number->real;
  if (number->imaginary != 0 || real != floor(real) || real < -0x1p63 || real >= 0x1p64)
    return false;
  *number = real < 0 ? rh_integer((int64_t)real) : rh_unsigned((uint64_t)real);
  return true;
}

static bool same_real(double a, double b) {
  return a == b || (isnan(a) && isnan(b));
}

double rh_slack_at_zero(double bound) {
  return fmin(bound, WIDEST_AROUND_ZERO);
}

bool rh_number_is_near(rh_number value, rh_number reference, double bound) {
  if (value.kind <= RH_NUMBER_UNSIGNED && reference.kind <= RH_NUMBER_UNSIGNED)
    return value.kind == reference.kind && value.integer == reference.integer;
  const double real = rh_number_real(value);
  const double reference_real = rh_number_real(reference);
  if (same_real(real, reference_real) && same_real(value.imaginary, reference.imaginary))
    return true;
  const double size = hypot(reference_real, reference.imaginary);
  const double error = hypot(real - reference_real, value.imaginary - reference.imaginary);
  return isfinite(error) && error <= (size == 0 ? rh_slack_at_zero(bound) : bound * size);
}

static rh_phrase real_phrase(double real, int digits) {
  // Fifteen digits show 0.1 as people wrote it; a double can need seventeen.
  const rh_phrase brief = rh_phrase_of("%.*g", RH_LESSER(digits, 15), real);
  return strtod(brief.text, NULL) == real ? brief : rh_phrase_of("%.*g", digits, real);
}

rh_phrase rh_number_phrase(rh_number number, int digits) {
  if (number.kind == RH_NUMBER_INTEGER)
    return rh_phrase_of("%" PRId64, number.integer);
  if (number.kind == RH_NUMBER_UNSIGNED)
    return rh_phrase_of("%" PRIu64, (uint64_t)number.integer);
  if (number.kind == RH_NUMBER_REAL)
    return real_phrase(number.real, digits);
  return rh_phrase_of("%s%s%sj", real_phrase(number.real, digits).text,
                      signbit(number.imaginary) ? "" : "+",
                      real_phrase(number.imaginary, digits).text);
}

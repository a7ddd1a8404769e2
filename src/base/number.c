#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// A narrow float's relative bound is some percent. As an absolute bound that would hide a whole
// gradient.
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

static rh_short_string format_real(double real, int digits) {
  // Fifteen digits show 0.1 as people wrote it; a double can need seventeen.
  const rh_short_string brief = rh_format("%.*g", RH_MIN_OF(digits, 15), real);
  return strtod(brief.text, NULL) == real ? brief : rh_format("%.*g", digits, real);
}

rh_short_string rh_format_number(rh_number number, int digits) {
  if (number.kind == RH_NUMBER_INTEGER)
    return rh_format("%" PRId64, number.integer);
  if (number.kind == RH_NUMBER_UNSIGNED)
    return rh_format("%" PRIu64, (uint64_t)number.integer);
  if (number.kind == RH_NUMBER_REAL)
    return format_real(number.real, digits);
  return rh_format("%s%s%sj", format_real(number.real, digits).text,
                   signbit(number.imaginary) ? "" : "+",
                   format_real(number.imaginary, digits).text);
}

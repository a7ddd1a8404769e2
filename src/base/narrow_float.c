#include "base/narrow_float.h"

#include <math.h>
#include <string.h>

enum {
  DOUBLE_FRACTION_BITS = 52,
  DOUBLE_BIAS = 1023
};

static double power_of_two(int exponent) {
  const uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS;
  double power;
  memcpy(&power, &bits, sizeof power);
  return power;
}

float rh_narrow_decode(rh_type type, uint16_t bits) {
  const rh_narrow_layout format = rh_narrow_layout_of(type);
  const int magnitude = bits & (format.sign - 1);
  double value = magnitude == format.overflow && magnitude != format.nan ? INFINITY : NAN;
  if (magnitude < format.overflow) {
    const int field = magnitude >> format.fraction_bits;
    const int exponent = field ? field : 1;
    const int significand = magnitude - ((exponent - 1) << format.fraction_bits);
    value = significand * power_of_two(exponent - format.bias - format.fraction_bits);
  }
  return (float)(bits & format.sign ? -value : value);
}

uint16_t rh_narrow_encode(rh_type type, double value) {
  const rh_narrow_layout format = rh_narrow_layout_of(type);
  if (isnan(value))
    return format.nan;
  const uint16_t sign = signbit(value) ? format.sign : 0;
  const double size = fabs(value);
  if (size >= power_of_two(format.bias + 2))
    return sign | format.overflow;
  uint64_t bits;
  memcpy(&bits, &size, sizeof bits);
  const int field = (int)(bits >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS + format.bias;
  const int exponent = field > 0 ? field : 1;
  // A significand that rounds up to the next power of two carries into the exponent by itself.
  const double scaled = size * power_of_two(format.fraction_bits + format.bias - exponent);
  const int magnitude = ((exponent - 1) << format.fraction_bits) + (int)rint(scaled);
  return sign | (magnitude < format.overflow ? (uint16_t)magnitude : format.overflow);
}

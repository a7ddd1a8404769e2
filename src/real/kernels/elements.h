// Elements as bits, and floats of 16 and 8 bits. Integers do the rounding, so every GPU and CPU
// gives the same result.
#ifndef RH_REAL_KERNELS_ELEMENTS_H
#define RH_REAL_KERNELS_ELEMENTS_H

#include <math.h>
#include <string.h>

#include "real/kernels/arguments.h"

#ifdef __CUDACC__
#define RH_DEVICE static __device__ __forceinline__
#else
#define RH_DEVICE static inline
#endif

#define RH_DEFINE_BIT_CAST(name, to_type, from_type) \
  RH_DEVICE to_type name(from_type from) {           \
    to_type to;                                      \
    memcpy(&to, &from, sizeof to);                   \
    return to;                                       \
  }

RH_DEFINE_BIT_CAST(float_from_bits, float, uint32_t)
RH_DEFINE_BIT_CAST(float_to_bits, uint32_t, float)
RH_DEFINE_BIT_CAST(double_from_bits, double, uint64_t)
RH_DEFINE_BIT_CAST(double_to_bits, uint64_t, double)

// `size` is at most 8.
RH_DEVICE uint64_t load_bits(const void *elements, uint32_t size, uint64_t index) {
  switch (size) {
  case 1:
    return ((const uint8_t *)elements)[index];
  case 2:
    return ((const uint16_t *)elements)[index];
  case 4:
    return ((const uint32_t *)elements)[index];
  default:
    return ((const uint64_t *)elements)[index];
  }
}

RH_DEVICE void store_bits(void *elements, uint32_t size, uint64_t index, uint64_t bits) {
  switch (size) {
  case 1:
    ((uint8_t *)elements)[index] = (uint8_t)bits;
    break;
  case 2:
    ((uint16_t *)elements)[index] = (uint16_t)bits;
    break;
  case 4:
    ((uint32_t *)elements)[index] = (uint32_t)bits;
    break;
  default:
    ((uint64_t *)elements)[index] = bits;
  }
}

RH_DEVICE void store_element(void *elements, uint32_t size, uint64_t index,
                             rh_element_bits element) {
  if (size <= sizeof element.low) {
    store_bits(elements, size, index, element.low);
    return;
  }
  store_bits(elements, sizeof element.low, 2 * index, element.low);
  store_bits(elements, sizeof element.high, 2 * index + 1, element.high);
}

typedef struct narrow_format {
  int fraction_bits;
  int bias;
  uint32_t sign;
  uint32_t overflow; // the first pattern past the largest finite value
  uint32_t nan;
} narrow_format;

enum {
  F32_FRACTION_BITS = 23,
  F32_BIAS = 127,
  F32_INFINITY = 0x7f800000,
  F32_NAN = 0x7fc00000
};

#define F64_NAN UINT64_C(0x7ff8000000000000)

// `type`, here and below, is RH_F16, RH_BF16, RH_F8E4M3 or RH_F8E5M2.
RH_DEVICE narrow_format narrow_format_of(rh_type type) {
  const narrow_format f16 = {10, 15, 0x8000, 0x7c00, 0x7e00};
  const narrow_format bf16 = {7, 127, 0x8000, 0x7f80, 0x7fc0};
  const narrow_format e4m3 = {3, 7, 0x80, 0x7f, 0x7f};
  const narrow_format e5m2 = {2, 15, 0x80, 0x7c, 0x7e};
  return type == RH_F16 ? f16 : type == RH_BF16 ? bf16 : type == RH_F8E4M3 ? e4m3 : e5m2;
}

RH_DEVICE float decode_narrow(rh_type type, uint32_t bits) {
  if (type == RH_BF16)
    return float_from_bits(bits << 16);
  const narrow_format format = narrow_format_of(type);
  const uint32_t magnitude = bits & (format.sign - 1);
  const int field = (int)(magnitude >> format.fraction_bits);
  const int exponent = field ? field : 1;
  const int significand = (int)magnitude - ((exponent - 1) << format.fraction_bits);
  const int unit_field = exponent - format.bias - format.fraction_bits + F32_BIAS;
  float size = (float)significand * float_from_bits((uint32_t)unit_field << F32_FRACTION_BITS);
  if (magnitude >= format.overflow)
    size = float_from_bits(magnitude == format.overflow && magnitude != format.nan ? F32_INFINITY
                                                                                   : F32_NAN);
  return bits & format.sign ? -size : size;
}

// Rounds to nearest, ties to even.
RH_DEVICE uint32_t encode_narrow(rh_type type, float real) {
  const narrow_format format = narrow_format_of(type);
  const uint32_t size = float_to_bits(real) & INT32_MAX;
  const uint32_t sign = float_to_bits(real) > INT32_MAX ? format.sign : 0;
  if (size > F32_INFINITY)
    return format.nan;
  const int field = size >> F32_FRACTION_BITS ? (int)(size >> F32_FRACTION_BITS) : 1;
  const uint32_t significand = size - ((uint32_t)(field - 1) << F32_FRACTION_BITS);
  const int rebiased = field - F32_BIAS + format.bias;
  const int exponent = rebiased > 0 ? rebiased : 1;
  const int dropped = F32_FRACTION_BITS - format.fraction_bits + exponent - rebiased;
  if (dropped > F32_FRACTION_BITS + 1)
    return sign;
  const uint32_t bias = (1U << (dropped - 1)) - 1 + (significand >> dropped & 1);
  // A significand that rounds up to the next power of two carries into the exponent by itself.
  const uint32_t magnitude =
      ((uint32_t)(exponent - 1) << format.fraction_bits) + ((significand + bias) >> dropped);
  return sign | (magnitude < format.overflow ? magnitude : format.overflow);
}

// Rounds to odd on the way, which makes the two roundings give what one would.
RH_DEVICE uint32_t encode_narrow_double(rh_type type, double real) {
  const float near = (float)real;
  const uint32_t toward_zero = float_to_bits(near) - (fabs((double)near) > fabs(real) ? 1 : 0);
  return encode_narrow(type, float_from_bits(toward_zero | ((double)near != real ? 1 : 0)));
}

// Defines multiply_complex_REAL, which multiplies `pair` by (c, d) as C's Annex G has it: a
// product with an infinite factor or term is infinite, even where the formula gives two NaNs.
#define RH_DEFINE_COMPLEX_PRODUCT(real)                                  \
  RH_DEVICE real part_to_retry_##real(real part, bool is_of_infinity) {  \
    if (!is_of_infinity && !isnan(part))                                 \
      return part;                                                       \
    return (real)copysign(isinf(part) ? 1.0 : 0.0, (double)part);        \
  }                                                                      \
  RH_DEVICE void multiply_complex_##real(real pair[2], real c, real d) { \
    real a = pair[0];                                                    \
    real b = pair[1];                                                    \
    pair[0] = a * c - b * d;                                             \
    pair[1] = a * d + b * c;                                             \
    if (!isnan(pair[0]) || !isnan(pair[1]))                              \
      return;                                                            \
    const bool is_first_infinite = isinf(a) || isinf(b);                 \
    const bool is_second_infinite = isinf(c) || isinf(d);                \
    if (!is_first_infinite && !is_second_infinite &&                     \
        !(isinf(a * c) || isinf(b * d) || isinf(a * d) || isinf(b * c))) \
      return;                                                            \
    a = part_to_retry_##real(a, is_first_infinite);                      \
    b = part_to_retry_##real(b, is_first_infinite);                      \
    c = part_to_retry_##real(c, is_second_infinite);                     \
    d = part_to_retry_##real(d, is_second_infinite);                     \
    pair[0] = (real)float_from_bits(F32_INFINITY) * (a * c - b * d);     \
    pair[1] = (real)float_from_bits(F32_INFINITY) * (a * d + b * c);     \
  }

RH_DEFINE_COMPLEX_PRODUCT(float)
RH_DEFINE_COMPLEX_PRODUCT(double)

#endif

// Conversions with no branch or call in them, so that a loop over one becomes vector code.
#ifndef RH_CPU_LOOPS_BITS_H
#define RH_CPU_LOOPS_BITS_H

#include <math.h>
#include <string.h>
#ifdef __F16C__
#include <immintrin.h>
#endif

#include "base/narrow_float.h"

#define EACH(i, count) for (size_t i = 0; (i) < (count); (i)++)

enum {
  FLOAT_FRACTION_BITS = 23,
  FLOAT_BIAS = 127
};

typedef union float_bits {
  float real;
  int32_t bits;
} float_bits;

typedef union double_bits {
  double real;
  int64_t bits;
} double_bits;

static inline int32_t bits_of(float real) {
  return (float_bits){.real = real}.bits;
}

static inline float float_of(int32_t bits) {
  return (float_bits){.bits = bits}.real;
}

// Doubles this large are one apart, so adding it leaves a whole number in the lowest bits. AVX2 has
// no instruction that converts between doubles and 64-bit integers.
#define WHOLE_SHIFT ((double_bits){.real = 0x1.8p52})

static inline int64_t integer_of(double whole) {
  return (double_bits){.real = whole + WHOLE_SHIFT.real}.bits - WHOLE_SHIFT.bits;
}

static inline double double_of(int64_t integer) {
  return (double_bits){.bits = integer + WHOLE_SHIFT.bits}.real - WHOLE_SHIFT.real;
}

// Rounds toward zero, and sets the last bit if anything was lost. Rounding that again to a narrow
// float gives what rounding `real` once would.
static inline float round_to_odd(double real) {
  const float near = (float)real;
  const int32_t is_beyond = fabs((double)near) > fabs(real);
  const int32_t is_inexact = (double)near != real;
  return float_of((bits_of(near) - is_beyond) | is_inexact);
}

// This is rh_narrow_decode for a constant `type`, except in the bits of a NaN.
static inline float widen(rh_type type, int32_t bits) {
  const rh_narrow_layout format = rh_narrow_layout_of(type);
  if (type == RH_BF16)
    return float_of((int32_t)((uint32_t)bits << 16));
  const int32_t magnitude = bits & (format.sign - 1);
  const int32_t rebias = (FLOAT_BIAS - format.bias) << FLOAT_FRACTION_BITS;
  const float tiniest = float_of(rebias + (1 - format.fraction_bits) * (1 << FLOAT_FRACTION_BITS));
  float size = float_of((magnitude << (FLOAT_FRACTION_BITS - format.fraction_bits)) + rebias);
  size = magnitude >> format.fraction_bits ? size : (float)magnitude * tiniest;
  size = magnitude < format.overflow ? size : INFINITY;
  size = magnitude > format.overflow || magnitude == format.nan ? NAN : size;
  return bits & format.sign ? -size : size;
}

// This is rh_narrow_encode for a constant `type`.
static inline uint16_t narrow(rh_type type, float real) {
  const rh_narrow_layout format = rh_narrow_layout_of(type);
  const int dropped = FLOAT_FRACTION_BITS - format.fraction_bits;
  const int32_t rebias = (FLOAT_BIAS - format.bias) << FLOAT_FRACTION_BITS;
  const int32_t size = bits_of(fabsf(real));
  const uint32_t half_or_less = (1U << (dropped - 1)) - 1 + (bits_of(real) >> dropped & 1);
  const uint32_t rounded =
      (uint32_t)(type == RH_BF16 ? bits_of(real) : size - rebias) + half_or_less;
  int32_t bits = (int32_t)(rounded >> dropped);
  // bf16 has the sign, range and subnormals of f32, and needs no more.
  if (type != RH_BF16) {
    // Floats as large as this are one subnormal apart, so adding it does the rounding.
    const int32_t shift = rebias + ((1 + dropped) << FLOAT_FRACTION_BITS);
    const int32_t subnormal = bits_of(fabsf(real) + float_of(shift)) - shift;
    bits = size < rebias + (1 << FLOAT_FRACTION_BITS) ? subnormal : bits;
    bits =
        (bits < format.overflow ? bits : format.overflow) | (bits_of(real) < 0 ? format.sign : 0);
  }
  return (uint16_t)(real != real ? format.nan : bits);
}

// Which NaN an operation on two of them yields depends on how the compiler ordered them.
static inline float canonical_nan(float real) {
  return real != real ? NAN : real;
}

// No compiler finds F16C by itself. `count` is a multiple of 16.
static inline void widen_halves(float *restrict reals, const uint16_t *restrict halves,
                                size_t count) {
#ifdef __F16C__
  for (size_t i = 0; i < count; i += 8)
    _mm256_storeu_ps(reals + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(halves + i))));
#else
  EACH(i, count)
    reals[i] = widen(RH_F16, halves[i]);
#endif
}

static inline void narrow_halves(uint16_t *restrict halves, const float *restrict reals,
                                 size_t count) {
#ifdef __F16C__
  const rh_narrow_layout format = rh_narrow_layout_of(RH_F16);
  for (size_t i = 0; i < count; i += 16) {
    const __m256i bits =
        _mm256_set_m128i(_mm256_cvtps_ph(_mm256_loadu_ps(reals + i + 8), _MM_FROUND_TO_NEAREST_INT),
                         _mm256_cvtps_ph(_mm256_loadu_ps(reals + i), _MM_FROUND_TO_NEAREST_INT));
    const __m256i is_nan = _mm256_cmpgt_epi16(_mm256_and_si256(bits, _mm256_set1_epi16(INT16_MAX)),
                                              _mm256_set1_epi16((int16_t)format.overflow));
    _mm256_storeu_si256((void *)(halves + i),
                        _mm256_blendv_epi8(bits, _mm256_set1_epi16((int16_t)format.nan), is_nan));
  }
#else
  EACH(i, count)
    halves[i] = narrow(RH_F16, reals[i]);
#endif
}

#endif

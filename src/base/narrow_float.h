// Floats of 16 and 8 bits.
#ifndef RH_BASE_NARROW_FLOAT_H
#define RH_BASE_NARROW_FLOAT_H

#include "rehearse/types.h"

typedef struct rh_narrow_layout {
  int fraction_bits;
  int bias;
  uint16_t sign;
  uint16_t overflow; // the first pattern past the largest finite value
  uint16_t nan;
} rh_narrow_layout;

// `type`, here and below, is RH_F16, RH_BF16, RH_F8E4M3 or RH_F8E5M2.
static inline rh_narrow_layout rh_narrow_layout_of(rh_type type) {
  switch (type) {
  case RH_F16:
    return (rh_narrow_layout){10, 15, 0x8000, 0x7c00, 0x7e00};
  case RH_BF16:
    return (rh_narrow_layout){7, 127, 0x8000, 0x7f80, 0x7fc0};
  case RH_F8E4M3:
    return (rh_narrow_layout){3, 7, 0x80, 0x7f, 0x7f};
  default:
    return (rh_narrow_layout){2, 15, 0x80, 0x7c, 0x7e};
  }
}

// NCCL ends each step of a reduction of 8-bit floats with CUDA's __NV_SATFINITE conversion. So a
// total past the largest finite value, even an infinite one, becomes that value. A NaN stays.
static inline float rh_f8_saturate(rh_type type, float total) {
  const float largest = type == RH_F8E4M3 ? 448 : 57344;
  total = total > largest ? largest : total;
  return total < -largest ? -largest : total;
}

float rh_narrow_decode(rh_type type, uint16_t bits);

// Rounds to nearest, ties to even. Too large a value becomes infinity, or NaN in f8e4m3, which has
// no infinity.
uint16_t rh_narrow_encode(rh_type type, double value);

#endif

// Floats of 16 and 8 bits.
#ifndef RH_BASE_NARROW_FLOAT_H
#define RH_BASE_NARROW_FLOAT_H

#include "rehearse/types.h"

// `type` is RH_F16, RH_BF16, RH_F8E4M3 or RH_F8E5M2.
float rh_narrow_decode(rh_type type, uint16_t bits);

// Rounds to nearest, ties to even. Too large a value becomes infinity, or NaN in f8e4m3, which has
// no infinity.
uint16_t rh_narrow_encode(rh_type type, double value);

#endif

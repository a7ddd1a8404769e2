// Single elements of each type, to and from numbers.
#ifndef RH_BASE_ELEMENT_H
#define RH_BASE_ELEMENT_H

#include "base/number.h"

// What every backend leaves in memory that nothing wrote, so that it cannot pass for zeros and yet
// compares equal between them.
#define RH_UNDEFINED_BYTE 0xa5

// Room for one element of any type.
typedef union rh_element {
  uint16_t u16;
  uint32_t u32;
  uint64_t u64;
  float c64[2];
  double c128[2];
} rh_element;

bool rh_type_is_complex(rh_type type);

// Significant bits of a float or of a complex number's parts; 0 for the other types.
int rh_type_precision(rh_type type);

rh_number rh_element_load(rh_type type, const void *elements, uint64_t index);

// Integers wrap and floats round, as in C. False for a fraction in an integer type, or an imaginary
// part in a real one.
bool rh_element_store(rh_type type, void *elements, uint64_t index, rh_number number);

// What a reduction multiplies each input by. As in NCCL, that is 1/n rounded to the type for an
// average of floats, and otherwise 1.
double rh_reduction_factor(rh_type type, rh_reduction op, size_t input_count);

// Formats with enough digits to tell the number from its neighbours in that type.
rh_short_string rh_format_element(rh_type type, rh_number number);

#endif

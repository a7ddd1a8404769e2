#include "base/element.h"

#include "base/narrow_float.h"

rh_number rh_element_load(rh_type type, const void *elements, uint64_t index) {
  switch (type) {
  case RH_PRED:
    return rh_integer(((const uint8_t *)elements)[index] != 0);
  case RH_I8:
    return rh_integer(((const int8_t *)elements)[index]);
  case RH_U8:
    return rh_integer(((const uint8_t *)elements)[index]);
  case RH_I16:
    return rh_integer(((const int16_t *)elements)[index]);
  case RH_U16:
    return rh_integer(((const uint16_t *)elements)[index]);
  case RH_I32:
    return rh_integer(((const int32_t *)elements)[index]);
  case RH_U32:
    return rh_integer(((const uint32_t *)elements)[index]);
  case RH_I64:
    return rh_integer(((const int64_t *)elements)[index]);
  case RH_U64:
    return rh_unsigned(((const uint64_t *)elements)[index]);
  case RH_F16:
  case RH_BF16:
    return rh_real(rh_narrow_decode(type, ((const uint16_t *)elements)[index]));
  case RH_F8E4M3:
  case RH_F8E5M2:
    return rh_real(rh_narrow_decode(type, ((const uint8_t *)elements)[index]));
  case RH_F64:
    return rh_real(((const double *)elements)[index]);
  case RH_C64:
    return rh_complex(((const float *)elements)[2 * index],
                      ((const float *)elements)[2 * index + 1]);
  case RH_C128:
    return rh_complex(((const double *)elements)[2 * index],
                      ((const double *)elements)[2 * index + 1]);
  default:
    return rh_real(((const float *)elements)[index]);
  }
}

static void store_bits(size_t size, void *elements, uint64_t index, uint64_t bits) {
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

bool rh_element_store(rh_type type, void *elements, uint64_t index, rh_number number) {
  const double real = rh_number_real(number);
  switch (type) {
  case RH_PRED:
    store_bits(1, elements, index, rh_number_is_true(number));
    return true;
  case RH_F32:
    ((float *)elements)[index] = (float)real;
    break;
  case RH_F64:
    ((double *)elements)[index] = real;
    break;
  case RH_F16:
  case RH_BF16:
  case RH_F8E4M3:
  case RH_F8E5M2:
    store_bits(rh_type_size(type), elements, index, rh_narrow_encode(type, real));
    break;
  case RH_C64:
    ((float *)elements)[2 * index] = (float)real;
    ((float *)elements)[2 * index + 1] = (float)number.imaginary;
    return true;
  case RH_C128:
    ((double *)elements)[2 * index] = real;
    ((double *)elements)[2 * index + 1] = number.imaginary;
    return true;
  default:
    if (!rh_number_make_whole(&number))
      return false;
    store_bits(rh_type_size(type), elements, index, (uint64_t)number.integer);
  }
  return number.imaginary == 0;
}

double rh_reduction_factor(rh_type type, rh_reduction op, size_t input_count) {
  if (op != RH_AVG || !rh_type_precision(type))
    return 1;
  rh_element reciprocal = {.c128 = {0, 0}};
  rh_element_store(type, &reciprocal, 0, rh_real(1 / (double)input_count));
  return rh_element_load(type, &reciprocal, 0).real;
}

rh_short_string rh_format_element(rh_type type, rh_number number) {
  return rh_format_number(number, rh_type_precision(type) > 24 ? 17 : 9);
}

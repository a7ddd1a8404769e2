// A batch of numbers to and from elements. base/element.c has the rules that this must match.
#ifndef RH_CPU_LOOPS_CONVERT_H
#define RH_CPU_LOOPS_CONVERT_H

#include "base/element.h"
#include "cpu/loops/bits.h"
#include "cpu/loops/loops.h"

#define STORE_EACH(item, value)            \
  EACH(i, RH_BATCH)                        \
    ((item *)elements)[i] = (item)(value); \
  return true

#define LOAD_EACH(value)         \
  EACH(i, RH_BATCH)              \
    values[i] = (double)(value); \
  return true

#define ELEMENT(item) ((const item *)elements)[i]

static bool store_integers(size_t size, const double *restrict values, void *restrict elements) {
  switch (size) {
  case 1:
    STORE_EACH(uint8_t, integer_of(values[i]));
  case 2:
    STORE_EACH(uint16_t, integer_of(values[i]));
  case 4:
    STORE_EACH(uint32_t, integer_of(values[i]));
  default:
    STORE_EACH(uint64_t, integer_of(values[i]));
  }
}

static bool store_narrow(rh_type type, const double *restrict values, void *restrict elements) {
  float reals[RH_BATCH];
  EACH(i, RH_BATCH)
    reals[i] = round_to_odd(values[i]);
  switch (type) {
  case RH_F16:
    narrow_halves(elements, reals, RH_BATCH);
    return true;
  case RH_BF16:
    STORE_EACH(uint16_t, narrow(RH_BF16, reals[i]));
  case RH_F8E4M3:
    STORE_EACH(uint8_t, narrow(RH_F8E4M3, reals[i]));
  default:
    STORE_EACH(uint8_t, narrow(RH_F8E5M2, reals[i]));
  }
}

static bool store(rh_type type, const rh_batch *restrict batch, void *restrict elements) {
  const double *values = batch->values;
  switch (type) {
  case RH_PRED:
    STORE_EACH(uint8_t, values[i] != 0);
  case RH_F32:
    STORE_EACH(float, values[i]);
  case RH_F64:
    STORE_EACH(double, values[i]);
  case RH_C64:
  case RH_C128:
    return false;
  default:
    if (rh_type_precision(type))
      return store_narrow(type, values, elements);
    return batch->is_integer && store_integers(rh_type_size(type), values, elements);
  }
}

static bool load(rh_type type, const void *restrict elements, double values[restrict RH_BATCH]) {
  float reals[RH_BATCH];
  switch (type) {
  case RH_PRED:
    LOAD_EACH(ELEMENT(uint8_t) != 0);
  case RH_I8:
    LOAD_EACH(ELEMENT(int8_t));
  case RH_U8:
    LOAD_EACH(ELEMENT(uint8_t));
  case RH_I16:
    LOAD_EACH(ELEMENT(int16_t));
  case RH_U16:
    LOAD_EACH(ELEMENT(uint16_t));
  case RH_I32:
    LOAD_EACH(ELEMENT(int32_t));
  case RH_U32:
    LOAD_EACH(ELEMENT(uint32_t));
  case RH_I64:
    LOAD_EACH(ELEMENT(int64_t));
  case RH_U64:
    LOAD_EACH(ELEMENT(uint64_t));
  case RH_F16:
    widen_halves(reals, elements, RH_BATCH);
    LOAD_EACH(reals[i]);
  case RH_BF16:
    LOAD_EACH(widen(RH_BF16, ELEMENT(uint16_t)));
  case RH_F8E4M3:
    LOAD_EACH(widen(RH_F8E4M3, ELEMENT(uint8_t)));
  case RH_F8E5M2:
    LOAD_EACH(widen(RH_F8E5M2, ELEMENT(uint8_t)));
  case RH_F32:
    LOAD_EACH(ELEMENT(float));
  case RH_F64:
    LOAD_EACH(ELEMENT(double));
  default:
    return false;
  }
}

#endif

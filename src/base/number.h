// A number as scenarios write it, before it becomes an element of some type.
#ifndef RH_BASE_NUMBER_H
#define RH_BASE_NUMBER_H

#include "base/text.h"

typedef enum rh_number_kind {
  RH_NUMBER_INTEGER,
  RH_NUMBER_UNSIGNED, // above INT64_MAX, as only u64 can hold; `integer` has its bits
  RH_NUMBER_REAL,
  RH_NUMBER_COMPLEX,
} rh_number_kind;

typedef struct rh_number {
  rh_number_kind kind;
  union {
    int64_t integer;
    double real;
  };
  double imaginary;
} rh_number;

static inline rh_number rh_integer(int64_t value) {
  return (rh_number){.kind = RH_NUMBER_INTEGER, .integer = value};
}

static inline rh_number rh_unsigned(uint64_t value) {
  return (rh_number){.kind = value > INT64_MAX ? RH_NUMBER_UNSIGNED : RH_NUMBER_INTEGER,
                     .integer = (int64_t)value};
}

static inline rh_number rh_real(double value) {
  return (rh_number){.kind = RH_NUMBER_REAL, .real = value};
}

static inline rh_number rh_complex(double real, double imaginary) {
  return (rh_number){.kind = RH_NUMBER_COMPLEX, .real = real, .imaginary = imaginary};
}

static inline double rh_number_real(rh_number number) {
  if (number.kind == RH_NUMBER_INTEGER)
    return (double)number.integer;
  return number.kind == RH_NUMBER_UNSIGNED ? (double)(uint64_t)number.integer : number.real;
}

static inline bool rh_number_is_true(rh_number number) {
  return rh_number_real(number) != 0 || number.imaginary != 0;
}

// Turns a whole number of any kind into RH_NUMBER_INTEGER or RH_NUMBER_UNSIGNED, if 64 bits hold
// it.
bool rh_number_make_whole(rh_number *number);

// Whether `value` is within a relative `bound` of `reference`. Around 0 the bound is absolute, and
// at most 1e-6. Two integers must be equal. NaN matches NaN.
bool rh_number_is_near(rh_number value, rh_number reference, double bound);

// The absolute bound that rh_number_is_near uses where the reference is 0.
double rh_slack_at_zero(double bound);

// Gives a real number up to `digits` significant digits.
rh_short_string rh_format_number(rh_number number, int digits);

#endif

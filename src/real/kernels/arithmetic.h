// The operators of expressions. expression/arithmetic.c has the rules, and tests compare the two.
// A function that returns a bool returns false where that one finds a fault.
#ifndef RH_REAL_KERNELS_ARITHMETIC_H
#define RH_REAL_KERNELS_ARITHMETIC_H

#include "real/kernels/elements.h"

RH_DEVICE rh_scalar integer_scalar(int64_t value) {
  const rh_scalar scalar = {RH_SCALAR_INTEGER, (uint64_t)value, 0};
  return scalar;
}

RH_DEVICE rh_scalar real_scalar(double value) {
  const rh_scalar scalar = {RH_SCALAR_REAL, double_to_bits(value), 0};
  return scalar;
}

RH_DEVICE double real_part(rh_scalar scalar) {
  if (scalar.kind == RH_SCALAR_INTEGER)
    return (double)(int64_t)scalar.bits;
  return scalar.kind == RH_SCALAR_UNSIGNED ? (double)scalar.bits : double_from_bits(scalar.bits);
}

RH_DEVICE bool is_true(rh_scalar scalar) {
  if (scalar.kind <= RH_SCALAR_UNSIGNED)
    return scalar.bits != 0;
  return real_part(scalar) != 0 || scalar.imaginary != 0;
}

RH_DEVICE bool multiply_integers(int64_t a, int64_t b, int64_t *result) {
  *result = (int64_t)((uint64_t)a * (uint64_t)b);
  if (a == 0 || (a == (int32_t)a && b == (int32_t)b))
    return true;
  return a == -1 ? b != INT64_MIN : *result / a == b;
}

// The quotient rounds down.
RH_DEVICE bool divide_integers(rh_opcode opcode, int64_t a, int64_t b, int64_t *result) {
  *result = 0;
  if (b == 0)
    return false;
  if (b == -1)
    return opcode == RH_OPCODE_REMAINDER || multiply_integers(b, a, result);
  const int64_t quotient = a / b;
  const int64_t remainder = a - quotient * b;
  const bool is_rounded_up = remainder != 0 && (a < 0) != (b < 0);
  if (opcode == RH_OPCODE_DIVIDE)
    *result = is_rounded_up ? quotient - 1 : quotient;
  else
    *result = is_rounded_up ? remainder + b : remainder;
  return true;
}

RH_DEVICE bool shift_integer(rh_opcode opcode, int64_t a, int64_t b, int64_t *result) {
  const int count = b < 0 || b > 63 ? 63 : (int)b;
  *result = opcode == RH_OPCODE_SHIFT_RIGHT ? a >> count : (int64_t)((uint64_t)a << count);
  return b >= 0 && (opcode == RH_OPCODE_SHIFT_RIGHT || a == 0 || (b < 64 && *result >> count == a));
}

RH_DEVICE bool power_of_integer(int64_t base, int64_t exponent, int64_t *result) {
  bool is_valid = exponent >= 0;
  for (*result = 1; is_valid && exponent; exponent >>= 1)
    is_valid = (!(exponent & 1) || multiply_integers(*result, base, result)) &&
               (exponent == 1 || multiply_integers(base, base, &base));
  return is_valid;
}

RH_DEVICE double power_of_real(double base, int64_t exponent) {
  double power = 1;
  for (int64_t rest = exponent; rest; rest /= 2) {
    power *= rest % 2 ? base : 1;
    base *= base;
  }
  return exponent < 0 ? 1 / power : power;
}

RH_DEVICE bool apply_to_integers(rh_opcode opcode, int64_t a, int64_t b, int64_t *result) {
  switch (opcode) {
  case RH_OPCODE_ADD:
    *result = (int64_t)((uint64_t)a + (uint64_t)b);
    return ((a ^ *result) & (b ^ *result)) >= 0;
  case RH_OPCODE_SUBTRACT:
    *result = (int64_t)((uint64_t)a - (uint64_t)b);
    return ((a ^ b) & (a ^ *result)) >= 0;
  case RH_OPCODE_MULTIPLY:
    return multiply_integers(a, b, result);
  case RH_OPCODE_DIVIDE:
  case RH_OPCODE_REMAINDER:
    return divide_integers(opcode, a, b, result);
  case RH_OPCODE_SHIFT_LEFT:
  case RH_OPCODE_SHIFT_RIGHT:
    return shift_integer(opcode, a, b, result);
  case RH_OPCODE_LEAST:
  case RH_OPCODE_MOST:
    *result = (a < b) == (opcode == RH_OPCODE_LEAST) ? a : b;
    return true;
  case RH_OPCODE_POWER:
    return power_of_integer(a, b, result);
  case RH_OPCODE_FLOOR:
    *result = a;
    return true;
  default:
    *result = opcode == RH_OPCODE_BIT_AND ? a & b : opcode == RH_OPCODE_BIT_OR ? a | b : a ^ b;
    return true;
  }
}

RH_DEVICE bool apply_to_reals(rh_opcode opcode, double a, double b, double *result) {
  switch (opcode) {
  case RH_OPCODE_ADD:
    *result = a + b;
    return true;
  case RH_OPCODE_SUBTRACT:
    *result = a - b;
    return true;
  case RH_OPCODE_MULTIPLY:
    *result = a * b;
    return true;
  case RH_OPCODE_DIVIDE:
  case RH_OPCODE_REMAINDER:
    *result = opcode == RH_OPCODE_DIVIDE ? a / b : a - b * floor(a / b);
    return b != 0;
  case RH_OPCODE_LEAST:
    *result = b < a || isnan(a) ? b : a;
    return true;
  case RH_OPCODE_MOST:
    *result = b > a || isnan(a) ? b : a;
    return true;
  default:
    return false;
  }
}

// Smith's rule.
RH_DEVICE bool divide_complex(double pair[2], double r, double s) {
  const double p = pair[0];
  const double q = pair[1];
  const bool is_steep = fabs(r) < fabs(s);
  const double ratio = is_steep ? r / s : s / r;
  const double divisor = is_steep ? r * ratio + s : s * ratio + r;
  pair[0] = (is_steep ? p * ratio + q : q * ratio + p) / divisor;
  pair[1] = (is_steep ? q * ratio - p : q - p * ratio) / divisor;
  return r != 0 || s != 0;
}

RH_DEVICE bool apply_to_complex(rh_opcode opcode, rh_scalar a, rh_scalar b, rh_scalar *result) {
  // These are the real parts of `real + imaginary * I` in C.
  double pair[2] = {real_part(a) + a.imaginary * 0, a.imaginary};
  const double real = real_part(b) + b.imaginary * 0;
  bool is_valid = true;
  if (opcode == RH_OPCODE_MULTIPLY)
    multiply_complex_double(pair, real, b.imaginary);
  else if (opcode == RH_OPCODE_DIVIDE)
    is_valid = divide_complex(pair, real, b.imaginary);
  else
    is_valid = (opcode == RH_OPCODE_ADD || opcode == RH_OPCODE_SUBTRACT) &&
               apply_to_reals(opcode, pair[0], real, &pair[0]) &&
               apply_to_reals(opcode, pair[1], b.imaginary, &pair[1]);
  result->kind = RH_SCALAR_COMPLEX;
  result->bits = double_to_bits(pair[0]);
  result->imaginary = pair[1];
  return is_valid;
}

// With a NaN, none of the three holds.
RH_DEVICE bool compare(rh_opcode opcode, bool is_less, bool is_equal, bool is_more) {
  if (opcode == RH_OPCODE_LESS || opcode == RH_OPCODE_LESS_OR_EQUAL)
    return is_less || (is_equal && opcode == RH_OPCODE_LESS_OR_EQUAL);
  if (opcode == RH_OPCODE_MORE || opcode == RH_OPCODE_MORE_OR_EQUAL)
    return is_more || (is_equal && opcode == RH_OPCODE_MORE_OR_EQUAL);
  return is_equal == (opcode == RH_OPCODE_EQUAL);
}

RH_DEVICE bool apply(rh_opcode opcode, rh_scalar a, rh_scalar b, rh_scalar *result) {
  const rh_scalar_kind kind = a.kind > b.kind ? a.kind : b.kind;
  const bool compares = opcode >= RH_OPCODE_LESS && opcode <= RH_OPCODE_UNEQUAL;
  if (kind == RH_SCALAR_COMPLEX)
    return apply_to_complex(opcode, a, b, result);
  if (kind == RH_SCALAR_REAL) {
    const double x = real_part(a);
    const double y = real_part(b);
    if (opcode == RH_OPCODE_FLOOR) {
      const bool fits = x >= (double)INT64_MIN && x < -(double)INT64_MIN;
      *result = integer_scalar(fits ? (int64_t)floor(x) : 0);
      return fits;
    }
    if (opcode == RH_OPCODE_POWER) {
      *result = real_scalar(power_of_real(x, (int64_t)b.bits));
      return b.kind == RH_SCALAR_INTEGER;
    }
    double real = 0;
    const bool is_valid = compares || apply_to_reals(opcode, x, y, &real);
    *result = compares ? integer_scalar(compare(opcode, x<y, x == y, x> y)) : real_scalar(real);
    return is_valid;
  }
  const int64_t x = (int64_t)a.bits;
  const int64_t y = (int64_t)b.bits;
  int64_t integer = 0;
  const bool is_valid = compares || apply_to_integers(opcode, x, y, &integer);
  *result = integer_scalar(compares ? compare(opcode, x<y, x == y, x> y) : integer);
  return is_valid && kind == RH_SCALAR_INTEGER;
}

RH_DEVICE bool negate(rh_scalar *scalar) {
  if (scalar->kind != RH_SCALAR_UNSIGNED)
    return apply(RH_OPCODE_MULTIPLY, *scalar, integer_scalar(-1), scalar);
  // The least i64 is written as the negation of a number that only u64 holds.
  scalar->kind = RH_SCALAR_INTEGER;
  return (int64_t)scalar->bits == INT64_MIN;
}

#endif

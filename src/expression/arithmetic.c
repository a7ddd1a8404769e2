#include "expression/arithmetic.h"

#include <complex.h>
#include <math.h>

static const char overflow[] = "overflow of a 64-bit integer";
static const char by_zero[] = "division by zero";

static const char *divide(rh_operator operation, int64_t a, int64_t b, int64_t *result) {
  if (b == 0)
    return by_zero;
  if (b == -1) {
    *result = 0;
    return operation == RH_DIVIDE && __builtin_sub_overflow(0, a, result) ? overflow : NULL;
  }
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  *result = operation == RH_DIVIDE ? a / b - rounded_up : a % b + (rounded_up ? b : 0);
  return NULL;
}

static const char *shift(rh_operator operation, int64_t a, int64_t b, int64_t *result) {
  if (b < 0)
    return "shift by a negative count";
  if (operation == RH_SHIFT_RIGHT) {
    *result = a >> RH_MIN_OF(b, 63);
    return NULL;
  }
  *result = 0;
  if (a == 0)
    return NULL;
  return b > 63 || __builtin_mul_overflow(a, UINT64_C(1) << b, result) ? overflow : NULL;
}

static const char *power_of_integer(int64_t base, int64_t exponent, int64_t *result) {
  if (exponent < 0)
    return "a negative power of an integer";
  for (*result = 1; exponent; exponent >>= 1)
    if ((exponent & 1 && __builtin_mul_overflow(*result, base, result)) ||
        (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
      return overflow;
  return NULL;
}

// Repeated squaring gives the same bits in a GPU's kernel, which the C library's pow does not.
static double power_of_real(double base, int64_t exponent) {
  double power = 1;
  for (int64_t rest = exponent; rest; rest /= 2) {
    power *= rest % 2 ? base : 1;
    base *= base;
  }
  return exponent < 0 ? 1 / power : power;
}

const char *rh_apply_to_any_integers(rh_operator operation, int64_t a, int64_t b, int64_t *result) {
  switch (operation) {
  case RH_ADD:
    return __builtin_add_overflow(a, b, result) ? overflow : NULL;
  case RH_SUBTRACT:
    return __builtin_sub_overflow(a, b, result) ? overflow : NULL;
  case RH_MULTIPLY:
    return __builtin_mul_overflow(a, b, result) ? overflow : NULL;
  case RH_DIVIDE:
  case RH_REMAINDER:
    return divide(operation, a, b, result);
  case RH_SHIFT_LEFT:
  case RH_SHIFT_RIGHT:
    return shift(operation, a, b, result);
  case RH_BIT_AND:
    *result = a & b;
    break;
  case RH_BIT_OR:
    *result = a | b;
    break;
  case RH_BIT_XOR:
    *result = a ^ b;
    break;
  case RH_LESS:
    *result = a < b;
    break;
  case RH_LESS_OR_EQUAL:
    *result = a <= b;
    break;
  case RH_MORE:
    *result = a > b;
    break;
  case RH_MORE_OR_EQUAL:
    *result = a >= b;
    break;
  case RH_EQUAL:
    *result = a == b;
    break;
  case RH_UNEQUAL:
    *result = a != b;
    break;
  case RH_LEAST:
    *result = RH_MIN_OF(a, b);
    break;
  case RH_MOST:
    *result = RH_MAX_OF(a, b);
    break;
  case RH_POWER:
    return power_of_integer(a, b, result);
  case RH_FLOOR:
    *result = a;
    break;
  }
  return NULL;
}

static const char *apply_to_reals(rh_operator operation, double a, double b, rh_number *result) {
  if ((operation == RH_DIVIDE || operation == RH_REMAINDER) && b == 0)
    return by_zero;
  switch (operation) {
  case RH_ADD:
    *result = rh_real(a + b);
    break;
  case RH_SUBTRACT:
    *result = rh_real(a - b);
    break;
  case RH_MULTIPLY:
    *result = rh_real(a * b);
    break;
  case RH_DIVIDE:
    *result = rh_real(a / b);
    break;
  case RH_REMAINDER:
    *result = rh_real(a - b * floor(a / b));
    break;
  case RH_LESS:
    *result = rh_integer(a < b);
    break;
  case RH_LESS_OR_EQUAL:
    *result = rh_integer(a <= b);
    break;
  case RH_MORE:
    *result = rh_integer(a > b);
    break;
  case RH_MORE_OR_EQUAL:
    *result = rh_integer(a >= b);
    break;
  case RH_EQUAL:
    *result = rh_integer(a == b);
    break;
  case RH_UNEQUAL:
    *result = rh_integer(a != b);
    break;
  // Of 0 and -0 these two give the first. fmin and fmax may give either.
  case RH_LEAST:
    *result = rh_real(b < a || isnan(a) ? b : a);
    break;
  case RH_MOST:
    *result = rh_real(b > a || isnan(a) ? b : a);
    break;
  case RH_POWER:
    *result = rh_real(pow(a, b));
    break;
  case RH_FLOOR:
    if (!(a >= -0x1p63 && a < 0x1p63))
      return overflow;
    *result = rh_integer((int64_t)floor(a));
    break;
  default:
    return "a bitwise operator on a float";
  }
  return NULL;
}

static double complex complex_of(rh_number number) {
  return rh_number_real(number) + number.imaginary * (double complex)I;
}

// Smith's rule, written out so that every compiler, and a GPU's kernel, gives the same bits.
static rh_number divide_complex(double complex a, double complex b) {
  const double p = creal(a);
  const double q = cimag(a);
  const double r = creal(b);
  const double s = cimag(b);
  const bool is_steep = fabs(r) < fabs(s);
  const double t = is_steep ? r / s : s / r;
  const double d = is_steep ? r * t + s : s * t + r;
  return is_steep ? rh_complex((p * t + q) / d, (q * t - p) / d)
                  : rh_complex((q * t + p) / d, (q - p * t) / d);
}

static const char *apply_to_complex(rh_operator operation, double complex a, double complex b,
                                    rh_number *result) {
  switch (operation) {
  case RH_ADD:
    a += b;
    break;
  case RH_SUBTRACT:
    a -= b;
    break;
  case RH_MULTIPLY:
    a *= b;
    break;
  case RH_DIVIDE:
    if (b == 0)
      return by_zero;
    *result = divide_complex(a, b);
    return NULL;
  default:
    return "an operator other than + - * / on a complex number";
  }
  *result = rh_complex(creal(a), cimag(a));
  return NULL;
}

const char *rh_apply(rh_operator operation, rh_number a, rh_number b, rh_number *result) {
  switch (RH_MAX_OF(a.kind, b.kind)) {
  case RH_NUMBER_INTEGER:
    *result = rh_integer(0);
    return rh_apply_to_integers(operation, a.integer, b.integer, &result->integer);
  case RH_NUMBER_REAL:
    if (operation == RH_POWER && b.kind == RH_NUMBER_INTEGER) {
      *result = rh_real(power_of_real(a.real, b.integer));
      return NULL;
    }
    return apply_to_reals(operation, rh_number_real(a), rh_number_real(b), result);
  case RH_NUMBER_COMPLEX:
    return apply_to_complex(operation, complex_of(a), complex_of(b), result);
  default:
    return overflow;
  }
}

const char *rh_negate(rh_number *number) {
  // The least i64 is written as the negation of a number that only u64 holds.
  if (number->kind == RH_NUMBER_UNSIGNED && number->integer == INT64_MIN) {
    number->kind = RH_NUMBER_INTEGER;
    return NULL;
  }
  return rh_apply(RH_MULTIPLY, *number, rh_integer(-1), number);
}

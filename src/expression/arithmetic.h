// C's operators on numbers, with overflow an error and division that rounds down.
#ifndef RH_EXPRESSION_ARITHMETIC_H
#define RH_EXPRESSION_ARITHMETIC_H

#include "base/number.h"

typedef enum rh_operator {
  RH_ADD,
  RH_SUBTRACT,
  RH_MULTIPLY,
  RH_DIVIDE,
  RH_REMAINDER,
  RH_SHIFT_LEFT,
  RH_SHIFT_RIGHT,
  RH_BIT_AND,
  RH_BIT_OR,
  RH_BIT_XOR,
  RH_LESS,
  RH_LESS_OR_EQUAL,
  RH_MORE,
  RH_MORE_OR_EQUAL,
  RH_EQUAL,
  RH_UNEQUAL,
  RH_LEAST,
  RH_MOST,
  RH_POWER,
  RH_FLOOR, // of the first operand, as an integer; the second is 0
} rh_operator;

// Each returns NULL, or what is wrong.
const char *rh_negate(rh_number *number);
const char *rh_apply(rh_operator operation, rh_number a, rh_number b, rh_number *result);
const char *rh_apply_to_any_integers(rh_operator operation, int64_t a, int64_t b, int64_t *result);

// This inlines the operators that peers and slices mostly use.
static inline const char *rh_apply_to_integers(rh_operator operation, int64_t a, int64_t b,
                                               int64_t *result) {
  if (operation == RH_ADD && !__builtin_add_overflow(a, b, result))
    return NULL;
  if (operation == RH_SUBTRACT && !__builtin_sub_overflow(a, b, result))
    return NULL;
  if (operation == RH_MULTIPLY && !__builtin_mul_overflow(a, b, result))
    return NULL;
  if (operation != RH_REMAINDER || b <= 0 || a >= b || a < -b)
    return rh_apply_to_any_integers(operation, a, b, result);
  *result = a < 0 ? a + b : a;
  return NULL;
}

#endif

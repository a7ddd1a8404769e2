// An expression at a batch of indices. expression/arithmetic.c has the rules that this must match.
#ifndef RH_CPU_LOOPS_EVALUATE_H
#define RH_CPU_LOOPS_EVALUATE_H

#include <float.h>

#include "cpu/loops/bits.h"
#include "cpu/loops/loops.h"

// Each level takes two batches of stack.
enum {
  MAX_BATCHED_HEIGHT = 64
};

// Sets `a`, the values of `batch`, and returns whether all are in range. Overflow and division by
// zero show there too. Integers have no -0, and adding 0 makes it 0. Adding -0 changes nothing.
#define SET_EACH(value)                                                        \
  do {                                                                         \
    const double largest = batch->is_integer ? RH_LARGEST_EXACT - 1 : DBL_MAX; \
    const double zero = batch->is_integer ? 0.0 : -0.0;                        \
    int64_t outside = 0;                                                       \
    EACH(i, RH_BATCH) {                                                        \
      a[i] = (value) + zero;                                                   \
      outside |= fabs(a[i]) <= largest ? 0 : -1;                               \
    }                                                                          \
    return !outside;                                                           \
  } while (0)

static inline double power_of_two(int64_t exponent) {
  const uint64_t biased = (uint64_t)(DBL_MAX_EXP - 1 + exponent);
  return (double_bits){.bits = (int64_t)(biased << (DBL_MANT_DIG - 1))}.real;
}

static bool apply_bitwise(rh_operator operation, rh_batch *restrict batch,
                          const double *restrict b) {
  double *a = batch->values;
  if (operation == RH_SHIFT_LEFT || operation == RH_SHIFT_RIGHT) {
    const int64_t direction = operation == RH_SHIFT_LEFT ? 1 : -1;
    int64_t is_out_of_range = 0;
    EACH(i, RH_BATCH)
      is_out_of_range |= integer_of(b[i]) & ~63;
    if (is_out_of_range)
      return false;
    SET_EACH(floor(a[i] * power_of_two(direction * integer_of(b[i]))));
  }
  switch (operation) {
  case RH_BIT_AND:
    SET_EACH(double_of(integer_of(a[i]) & integer_of(b[i])));
  case RH_BIT_OR:
    SET_EACH(double_of(integer_of(a[i]) | integer_of(b[i])));
  default:
    SET_EACH(double_of(integer_of(a[i]) ^ integer_of(b[i])));
  }
}

static bool apply(rh_operator operation, rh_batch *restrict batch, const rh_batch *restrict right) {
  double *a = batch->values;
  const double *b = right->values;
  const bool are_integers = batch->is_integer && right->is_integer;
  batch->is_integer = are_integers || (operation >= RH_LESS && operation <= RH_UNEQUAL);
  switch (operation) {
  case RH_ADD:
    SET_EACH(a[i] + b[i]);
  case RH_SUBTRACT:
    SET_EACH(a[i] - b[i]);
  case RH_MULTIPLY:
    SET_EACH(a[i] * b[i]);
  case RH_DIVIDE:
    if (are_integers) {
      SET_EACH(floor(a[i] / b[i]));
    }
    SET_EACH(a[i] / b[i]);
  case RH_REMAINDER:
    SET_EACH(a[i] - b[i] * floor(a[i] / b[i]));
  case RH_LESS:
    SET_EACH(a[i] < b[i] ? 1.0 : 0.0);
  case RH_LESS_OR_EQUAL:
    SET_EACH(a[i] <= b[i] ? 1.0 : 0.0);
  case RH_MORE:
    SET_EACH(a[i] > b[i] ? 1.0 : 0.0);
  case RH_MORE_OR_EQUAL:
    SET_EACH(a[i] >= b[i] ? 1.0 : 0.0);
  case RH_EQUAL:
    SET_EACH(a[i] == b[i] ? 1.0 : 0.0);
  case RH_UNEQUAL:
    SET_EACH(a[i] != b[i] ? 1.0 : 0.0);
  case RH_LEAST:
    SET_EACH(RH_MIN_OF(b[i], a[i]));
  case RH_MOST:
    SET_EACH(RH_MAX_OF(b[i], a[i]));
  case RH_FLOOR:
    batch->is_integer = true;
    SET_EACH(floor(a[i]));
  case RH_POWER:
    return false;
  default:
    return are_integers && apply_bitwise(operation, batch, b);
  }
}

static bool evaluate(const rh_expression *expression, const int64_t *variables, rh_batch *batch);

static int64_t count_true(const rh_batch *batch) {
  int64_t count = 0;
  EACH(i, RH_BATCH)
    count += batch->values[i] != 0 ? 1 : 0;
  return count;
}

// `batch` holds the condition.
static bool choose(const rh_expression *choice, const int64_t *variables, rh_batch *batch) {
  const int64_t true_count = count_true(batch);
  if (true_count == 0 || true_count == RH_BATCH)
    return evaluate(choice->operands[true_count ? 1 : 2], variables, batch);
  rh_batch yes;
  rh_batch no;
  if (!evaluate(choice->operands[1], variables, &yes) ||
      !evaluate(choice->operands[2], variables, &no) || yes.is_integer != no.is_integer)
    return false;
  batch->is_integer = yes.is_integer;
  EACH(i, RH_BATCH)
    batch->values[i] = batch->values[i] != 0 ? yes.values[i] : no.values[i];
  return true;
}

static bool evaluate_once(const rh_expression *expression, const int64_t *variables,
                          rh_batch *batch) {
  rh_number number;
  if (rh_expression_try(expression, variables, &number) || number.kind == RH_NUMBER_UNSIGNED ||
      number.kind == RH_NUMBER_COMPLEX)
    return false;
  const double value = rh_number_real(number);
  batch->is_integer = number.kind == RH_NUMBER_INTEGER;
  EACH(i, RH_BATCH)
    batch->values[i] = value;
  return fabs(value) < (batch->is_integer ? RH_LARGEST_EXACT : INFINITY);
}

static bool evaluate(const rh_expression *expression, const int64_t *variables, rh_batch *batch) {
  if (!(expression->reads & RH_BY_INDEX))
    return evaluate_once(expression, variables, batch);
  if (expression->form == RH_FORM_VARIABLE) {
    const double first = (double)variables[RH_VARIABLE_INDEX];
    batch->is_integer = true;
    for (int32_t i = 0; i < RH_BATCH; i++)
      batch->values[i] = first + i;
    return first < RH_LARGEST_EXACT - RH_BATCH;
  }
  if (expression->height > MAX_BATCHED_HEIGHT ||
      !evaluate(expression->operands[0], variables, batch))
    return false;
  if (expression->form == RH_FORM_CHOICE)
    return choose(expression, variables, batch);
  if (expression->form == RH_FORM_NEGATION) {
    double *a = batch->values;
    SET_EACH(-a[i]);
  }
  rh_batch right;
  return evaluate(expression->operands[1], variables, &right) &&
         apply(expression->operation, batch, &right);
}

static void add(rh_batch *batch, double amount) {
  EACH(i, RH_BATCH)
    batch->values[i] += amount;
}

#endif

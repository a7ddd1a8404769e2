#include "expression/index_pattern.h"

#include <stdlib.h>

// Products of two numbers this small cannot overflow, nor can the sum of two such products.
#define LARGEST (INT64_C(1) << 30)

typedef rh_index_pattern pattern;

static const pattern none = {0, 0};

static pattern bounded(int64_t period, int64_t drift) {
  return period <= LARGEST && llabs(drift) <= LARGEST ? (pattern){period, drift} : none;
}

static int64_t greatest_divisor(int64_t a, int64_t b) {
  return b ? greatest_divisor(b, a % b) : llabs(a);
}

static pattern sum(pattern a, pattern b) {
  if (!a.period || !b.period)
    return none;
  const int64_t common = greatest_divisor(a.period, b.period);
  return bounded(a.period * (b.period / common),
                 a.drift * (b.period / common) + b.drift * (a.period / common));
}

// For any function of the two.
static pattern joined(pattern a, pattern b) {
  return a.drift || b.drift ? none : sum(a, b);
}

static pattern scaled(pattern a, int64_t factor) {
  return bounded(a.period, a.drift * factor);
}

// Division rounds down, so it follows a drift that is a multiple of the divisor.
static pattern quotient(pattern a, int64_t divisor) {
  if (divisor == 0)
    return none;
  const int64_t periods = llabs(divisor) / greatest_divisor(a.drift, divisor);
  return bounded(a.period * periods, a.drift * periods / divisor);
}

static pattern residue(pattern a, int64_t modulus) {
  return (pattern){quotient(a, modulus).period, 0};
}

// `a` drifts, and `other` does not depend on the index.
static pattern with_constant(rh_operator operation, pattern a, const rh_expression *other,
                             const int64_t *variables) {
  int64_t value;
  if (!rh_evaluate_quickly(other, variables, &value) || value < -LARGEST || value > LARGEST)
    return none;
  const bool is_short_shift = value >= 0 && value <= 30;
  int64_t above_mask = 1;
  switch (operation) {
  case RH_MULTIPLY:
    return scaled(a, value);
  case RH_DIVIDE:
    return quotient(a, value);
  case RH_REMAINDER:
    return residue(a, value);
  case RH_SHIFT_LEFT:
    return is_short_shift ? scaled(a, INT64_C(1) << value) : none;
  case RH_SHIFT_RIGHT:
    return is_short_shift ? quotient(a, INT64_C(1) << value) : none;
  case RH_BIT_AND:
    while (above_mask <= value)
      above_mask *= 2;
    return value >= 0 ? residue(a, above_mask) : none;
  default:
    return none;
  }
}

pattern rh_index_pattern_of(const rh_expression *expression, const int64_t *variables) {
  if (!(expression->reads & RH_BY_INDEX))
    return (pattern){1, 0};
  if (expression->form == RH_FORM_VARIABLE)
    return (pattern){1, 1};
  const rh_expression *const *operands = expression->operands;
  const pattern a = rh_index_pattern_of(operands[0], variables);
  if (expression->form == RH_FORM_NEGATION)
    return scaled(a, -1);
  const pattern b = rh_index_pattern_of(operands[1], variables);
  if (expression->form == RH_FORM_CHOICE)
    return joined(joined(a, b), rh_index_pattern_of(operands[2], variables));
  if ((!a.drift && !b.drift) || !rh_yields_integers(expression))
    return joined(a, b);
  const rh_operator operation = expression->operation;
  if (operation == RH_ADD || operation == RH_SUBTRACT)
    return sum(a, scaled(b, operation == RH_ADD ? 1 : -1));
  if (!(operands[1]->reads & RH_BY_INDEX))
    return with_constant(operation, a, operands[1], variables);
  const bool commutes = operation == RH_MULTIPLY || operation == RH_BIT_AND;
  return commutes && !(operands[0]->reads & RH_BY_INDEX)
             ? with_constant(operation, b, operands[0], variables)
             : none;
}

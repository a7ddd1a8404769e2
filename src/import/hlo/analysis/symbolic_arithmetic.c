// Operations on known numbers. XLA's integers wrap and its division rounds toward zero, unlike a
// scenario's, so each number carries its range and is given up where the two could differ.
#include <math.h>

#include "import/hlo/analysis/symbolic.h"

enum {
  LARGEST_OFFSET = INT32_MAX
};

static const struct direction {
  const char *name;
  const char *mirrored;
  const char *sign;
} directions[] = {{"LT", "GT", "<"},  {"LE", "GE", "<="}, {"GT", "LT", ">"},
                  {"GE", "LE", ">="}, {"EQ", "EQ", "=="}, {"NE", "NE", "!="}};

static const struct direction *direction_of(const rh_hlo_instruction *each) {
  for (size_t i = 0; rh_hlo_is(each, "compare") && i < RH_LENGTH(directions); i++)
    if (rh_string_view_is(rh_hlo_attribute_of(each, "direction"), directions[i].name))
      return &directions[i];
  return NULL;
}

static bool is_number(const rh_symbolic_value *known) {
  return known && known->form == RH_SYMBOLIC_NUMBER;
}

static bool is_slot(const rh_symbolic_value *known) {
  return known && known->form == RH_SYMBOLIC_SLOT;
}

static const rh_symbolic_value *on_slot(rh_symbolic_evaluator *k, const rh_hlo_instruction *each,
                                        const rh_symbolic_value *a, const rh_symbolic_value *b) {
  const bool is_mirrored = !is_slot(a);
  const rh_symbolic_value *other = is_mirrored ? a : b;
  const struct direction *direction = direction_of(each);
  rh_symbolic_value result = *(is_mirrored ? b : a);
  if (!rh_symbolic_is_constant(other) || result.low > LARGEST_OFFSET ||
      result.low < -LARGEST_OFFSET)
    return NULL;
  if (direction)
    result =
        (rh_symbolic_value){RH_SYMBOLIC_TEST, is_mirrored ? direction->mirrored : direction->name,
                            other->low - result.low, .slot = result.slot};
  else if (rh_hlo_is(each, "add"))
    result.low += other->low;
  else if (rh_hlo_is(each, "subtract") && !is_mirrored)
    result.low -= other->low;
  else
    return NULL;
  return rh_symbolic_keep(k, result);
}

static const rh_symbolic_value *infix(rh_symbolic_evaluator *k, const rh_symbolic_value *a,
                                      const char *sign, const rh_symbolic_value *b, double low,
                                      double high) {
  return rh_symbolic_number(k, low, high, rh_format("(%s %s %s)", a->text, sign, b->text));
}

static const rh_symbolic_value *extreme(rh_symbolic_evaluator *k, bool is_least,
                                        const rh_symbolic_value *a, const rh_symbolic_value *b) {
  if (!a || !b)
    return NULL;
  if (a->high <= b->low || b->high <= a->low)
    return (a->high <= b->low) == is_least ? a : b;
  double (*const pick)(double, double) = is_least ? fmin : fmax;
  return rh_symbolic_number(k, pick((double)a->low, (double)b->low),
                            pick((double)a->high, (double)b->high),
                            rh_format("%s(%s, %s)", is_least ? "min" : "max", a->text, b->text));
}

// For operands that are not negative.
static const rh_symbolic_value *on_naturals(rh_symbolic_evaluator *k,
                                            const rh_hlo_instruction *each,
                                            const rh_symbolic_value *a,
                                            const rh_symbolic_value *b) {
  const double high = (double)RH_MAX_OF(a->high, b->high);
  if (rh_hlo_is(each, "divide") && rh_symbolic_is_constant(b) && b->low == 1)
    return a;
  if (rh_hlo_is(each, "divide") && b->low > 0)
    return infix(k, a, "/", b, floor((double)a->low / (double)b->high),
                 floor((double)a->high / (double)b->low));
  if (rh_hlo_is(each, "remainder") && b->low > 0)
    return infix(k, a, "%", b, 0, (double)(b->high - 1));
  if (rh_hlo_is(each, "and"))
    return infix(k, a, "&", b, 0, (double)RH_MIN_OF(a->high, b->high));
  if (rh_hlo_is(each, "or xor"))
    return infix(k, a, rh_hlo_is(each, "or") ? "|" : "^", b, 0, exp2(ceil(log2(high + 1))) - 1);
  if (rh_hlo_is(each, "shift-right-logical shift-right-arithmetic") && b->high < 32)
    return infix(k, a, ">>", b, 0, (double)(a->high >> b->low));
  return NULL;
}

static const rh_symbolic_value *binary(rh_symbolic_evaluator *k, const rh_hlo_instruction *each,
                                       const rh_symbolic_value *a, const rh_symbolic_value *b) {
  const double x[] = {(double)a->low, (double)a->high};
  const double y[] = {(double)b->low, (double)b->high};
  const struct direction *direction = direction_of(each);
  if (direction)
    return infix(k, a, direction->sign, b, 0, 1);
  if (rh_hlo_is(each, "add"))
    return infix(k, a, "+", b, x[0] + y[0], x[1] + y[1]);
  if (rh_hlo_is(each, "subtract"))
    return infix(k, a, "-", b, x[0] - y[1], x[1] - y[0]);
  if (rh_hlo_is(each, "multiply"))
    return infix(k, a, "*", b, fmin(fmin(x[0] * y[0], x[0] * y[1]), fmin(x[1] * y[0], x[1] * y[1])),
                 fmax(fmax(x[0] * y[0], x[0] * y[1]), fmax(x[1] * y[0], x[1] * y[1])));
  if (rh_hlo_is(each, "minimum maximum"))
    return extreme(k, rh_hlo_is(each, "minimum"), a, b);
  return a->low >= 0 && b->low >= 0 ? on_naturals(k, each, a, b) : NULL;
}

static const rh_symbolic_value *on_numbers(rh_symbolic_evaluator *k, const rh_hlo_instruction *each,
                                           const rh_symbolic_value *const operands[3]) {
  const rh_symbolic_value *a = operands[0];
  const rh_symbolic_value *b = operands[1];
  const rh_symbolic_value *c = operands[2];
  if (rh_hlo_is(each, "not") && each->shape.type == RH_PRED)
    return rh_symbolic_number(k, 0, 1, rh_format("(%s == 0)", a->text));
  if (!is_number(b) || each->operand_count == 2)
    return is_number(b) ? binary(k, each, a, b) : NULL;
  if (!is_number(c))
    return NULL;
  if (rh_hlo_is(each, "clamp"))
    return extreme(k, true, extreme(k, false, a, b), c);
  if (!rh_hlo_is(each, "select"))
    return NULL;
  return rh_symbolic_number(k, (double)RH_MIN_OF(b->low, c->low),
                            (double)RH_MAX_OF(b->high, c->high),
                            rh_format("(%s ? %s : %s)", a->text, b->text, c->text));
}

static bool fits(const rh_symbolic_value *number, rh_type type) {
  const bool is_signed = rh_type_name(type)[0] == 'i';
  const double limit = type == RH_PRED ? 2 : exp2(8 * (double)rh_type_size(type) - is_signed);
  return (double)number->low >= (is_signed ? -limit : 0) && (double)number->high < limit;
}

const rh_symbolic_value *
rh_symbolic_evaluate_arithmetic(rh_symbolic_evaluator *k, const rh_hlo_instruction *instruction,
                                const rh_symbolic_value *const operands[3]) {
  const rh_symbolic_value *result = NULL;
  if (rh_hlo_is(instruction, "convert bitcast reshape broadcast"))
    result = operands[0];
  else if (is_slot(operands[0]) || is_slot(operands[1]))
    result = on_slot(k, instruction, operands[0], operands[1]);
  else if (is_number(operands[0]))
    result = on_numbers(k, instruction, operands);
  return is_number(result) && !fits(result, instruction->shape.type) ? NULL : result;
}

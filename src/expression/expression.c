#include "expression/expression.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"

static const char *try_integral(const rh_expression *expression, const int64_t *variables,
                                int64_t *result);

static inline const char *try_operand(const rh_expression *operand, const int64_t *variables,
                                      int64_t *result) {
  if (operand->form > RH_FORM_VARIABLE)
    return try_integral(operand, variables, result);
  *result =
      operand->form == RH_FORM_CONSTANT ? operand->constant.integer : variables[operand->variable];
  return NULL;
}

// Nearly all expressions are of integers, and this is several times faster than passing numbers
// about.
static const char *try_integral(const rh_expression *expression, const int64_t *variables,
                                int64_t *result) {
  int64_t first;
  int64_t second;
  const char *fault = try_operand(expression->operands[0], variables, &first);
  if (fault)
    return fault;
  if (expression->form == RH_FORM_CHOICE)
    return try_operand(expression->operands[first ? 1 : 2], variables, result);
  if (expression->form == RH_FORM_NEGATION)
    return rh_apply_to_integers(RH_SUBTRACT, 0, first, result);
  fault = try_operand(expression->operands[1], variables, &second);
  return fault ? fault : rh_apply_to_integers(expression->operation, first, second, result);
}

const char *rh_expression_try(const rh_expression *expression, const int64_t *variables,
                              rh_number *result) {
  if (expression->is_integral) {
    *result = rh_integer(0);
    return try_integral(expression, variables, &result->integer);
  }
  if (expression->form == RH_FORM_CONSTANT) {
    *result = expression->constant;
    return NULL;
  }
  if (expression->form == RH_FORM_VARIABLE) {
    *result = rh_integer(variables[expression->variable]);
    return NULL;
  }
  const char *fault = rh_expression_try(expression->operands[0], variables, result);
  if (fault)
    return fault;
  if (expression->form == RH_FORM_NEGATION)
    return rh_negate(result);
  if (expression->form == RH_FORM_CHOICE)
    return rh_expression_try(expression->operands[rh_number_is_true(*result) ? 1 : 2], variables,
                             result);
  rh_number second;
  fault = rh_expression_try(expression->operands[1], variables, &second);
  return fault ? fault : rh_apply(expression->operation, *result, second, result);
}

bool rh_evaluate_quickly(const rh_expression *expression, const int64_t *variables,
                         int64_t *result) {
  return rh_yields_integers(expression) && !try_operand(expression, variables, result);
}

rh_status rh_evaluate(const rh_expression *expression, const int64_t *variables,
                      rh_number *result) {
  const char *fault = rh_expression_try(expression, variables, result);
  return fault ? RH_FAIL(RH_OUT_OF_RANGE, "%s in '%s'", fault, expression->text) : RH_OK;
}

rh_status rh_evaluate_condition(const rh_expression *expression, const int64_t *variables,
                                bool *holds) {
  rh_number number = rh_integer(1);
  if (expression)
    RH_TRY(rh_evaluate(expression, variables, &number));
  *holds = rh_number_is_true(number);
  return RH_OK;
}

static rh_status check_whole(rh_number number, rh_integer_range span, int64_t *result) {
  const bool is_whole = rh_number_make_whole(&number);
  *result = number.integer;
  if (number.kind == RH_NUMBER_INTEGER && *result >= span.least && *result <= span.most)
    return RH_OK;
  const rh_short_string value = rh_format_number(number, 17);
  if (!is_whole)
    return RH_FAIL(RH_OUT_OF_RANGE, "%s is %s, not a whole number of 64 bits", span.what,
                   value.text);
  if (span.most == INT64_MAX && number.kind == RH_NUMBER_INTEGER)
    return RH_FAIL(RH_OUT_OF_RANGE, "%s is %s, but must be at least %" PRId64, span.what,
                   value.text, span.least);
  return RH_FAIL(RH_OUT_OF_RANGE, "%s is %s, out of the range %" PRId64 " to %" PRId64, span.what,
                 value.text, span.least, span.most);
}

static rh_status check_amount(rh_number number, const char *what, double *result) {
  *result = rh_number_real(number);
  if (number.imaginary != 0 || !isfinite(*result) || *result < 0)
    return RH_FAIL(RH_OUT_OF_RANGE, "%s is %s, but must be a finite number of at least 0", what,
                   rh_format_number(number, 17).text);
  return RH_OK;
}

rh_status rh_evaluate_whole(const rh_expression *expression, const int64_t *variables,
                            rh_integer_range span, int64_t *result) {
  if (rh_evaluate_quickly(expression, variables, result) && *result >= span.least &&
      *result <= span.most)
    return RH_OK;
  rh_number number;
  RH_TRY(rh_evaluate(expression, variables, &number));
  return check_whole(number, span, result);
}

rh_status rh_evaluate_amount(const rh_expression *expression, const int64_t *variables,
                             const char *what, double *result) {
  rh_number number;
  RH_TRY(rh_evaluate(expression, variables, &number));
  return check_amount(number, what, result);
}

rh_status rh_blame(rh_status status, const char *culprit) {
  if (!rh_failed(status) || status.code == RH_RESOURCE_EXHAUSTED || rh_status_culprit(status))
    return status;
  rh_status_detail *detail = rh_status_detail_format(culprit, "%s", rh_status_message(status));
  rh_status_free(status);
  return (rh_status){RH_INVALID_ARGUMENT, detail};
}

typedef rh_status parser(rh_arena *, const rh_scope *, const char *, const rh_expression **);

static rh_status read_with(parser *parse, const rh_constants *constants, const char *text,
                           rh_number *result) {
  const int64_t no_variables[1] = {0};
  rh_arena scratch = {0};
  const rh_expression *expression;
  rh_status status = parse(&scratch, &(rh_scope){.constants = constants}, text, &expression);
  if (!rh_failed(status))
    status = rh_evaluate(expression, no_variables, result);
  rh_arena_free(&scratch);
  return rh_blame(status, text);
}

rh_status rh_read_number(const rh_constants *constants, const char *text, rh_number *result) {
  return read_with(rh_expression_parse, constants, text, result);
}

rh_status rh_read_whole(const rh_constants *constants, const char *text, rh_integer_range span,
                        int64_t *result) {
  rh_number number = {0};
  RH_TRY(rh_read_number(constants, text, &number));
  return rh_blame(check_whole(number, span, result), text);
}

rh_status rh_read_amount(const rh_constants *constants, const char *text, const char *what,
                         double *result) {
  rh_number number = {0};
  RH_TRY(rh_read_number(constants, text, &number));
  return rh_blame(check_amount(number, what, result), text);
}

rh_status rh_read_time(const rh_constants *constants, const char *text, rh_nanoseconds *result) {
  rh_number number = {0};
  double time;
  RH_TRY(read_with(rh_expression_parse_time, constants, text, &number));
  RH_TRY(rh_blame(check_amount(number, "the time", &time), text));
  *result = rh_time_of(time);
  return RH_OK;
}

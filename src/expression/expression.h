// Expressions, which stand wherever a number does. They are parsed once, with constants folded, and
// evaluated for each device and iteration.
#ifndef RH_EXPRESSION_EXPRESSION_H
#define RH_EXPRESSION_EXPRESSION_H

#include "expression/arithmetic.h"
#include "expression/scope.h"

typedef enum rh_expression_form {
  RH_FORM_CONSTANT,
  RH_FORM_VARIABLE,
  RH_FORM_NEGATION,
  RH_FORM_BINARY,
  RH_FORM_CHOICE, // `?:`, and with it `&&`, `||` and `!`
} rh_expression_form;

typedef struct rh_expression {
  uint8_t form;
  uint8_t operation;
  uint8_t reads;    // RH_BY_DEVICE and the like
  bool is_integral; // it has operands, and nothing in it is a float
  uint16_t height;
  const char *text; // of a whole expression that is not constant, for messages
  union {
    rh_number constant;
    uint32_t variable;
    const struct rh_expression *operands[3];
  };
} rh_expression;

static inline bool rh_yields_integers(const rh_expression *expression) {
  if (expression->form == RH_FORM_CONSTANT)
    return expression->constant.kind == RH_NUMBER_INTEGER;
  return expression->is_integral || expression->form == RH_FORM_VARIABLE;
}

static inline size_t rh_operand_count(const rh_expression *expression) {
  return expression->form == RH_FORM_CHOICE   ? 3
         : expression->form == RH_FORM_BINARY ? 2
                                              : expression->form == RH_FORM_NEGATION;
}

// Parses all of `text`. A NULL text gives a NULL expression.
rh_status rh_expression_parse(rh_arena *arena, const rh_scope *names, const char *text,
                              const rh_expression **expression);

// Parses as much as forms an expression, and moves `*cursor` past it and any spaces.
rh_status rh_expression_parse_part(rh_arena *arena, const rh_scope *names, const char **cursor,
                                   const rh_expression **expression);

// Like rh_expression_parse, but refuses a bare number, whose unit would be a guess.
rh_status rh_expression_parse_time(rh_arena *arena, const rh_scope *names, const char *text,
                                   const rh_expression **expression);

// Returns NULL, or what is wrong. `variables` is indexed by rh_variable.
const char *rh_expression_try(const rh_expression *expression, const int64_t *variables,
                              rh_number *result);

rh_status rh_evaluate(const rh_expression *expression, const int64_t *variables, rh_number *result);

// This is for hot paths. It returns false, with no message, on a float or an error.
bool rh_evaluate_quickly(const rh_expression *expression, const int64_t *variables,
                         int64_t *result);

// A NULL condition holds.
rh_status rh_evaluate_condition(const rh_expression *expression, const int64_t *variables,
                                bool *holds);

// The values that a whole number may take, and its name in messages.
typedef struct rh_integer_range {
  const char *what;
  int64_t least;
  int64_t most;
} rh_integer_range;

rh_status rh_evaluate_whole(const rh_expression *expression, const int64_t *variables,
                            rh_integer_range span, int64_t *result);

// A finite real number that is not negative.
rh_status rh_evaluate_amount(const rh_expression *expression, const int64_t *variables,
                             const char *what, double *result);

// The same for text that uses no variable. Failures are blamed on the text.
rh_status rh_read_number(const rh_constants *constants, const char *text, rh_number *result);
rh_status rh_read_whole(const rh_constants *constants, const char *text, rh_integer_range span,
                        int64_t *result);
rh_status rh_read_amount(const rh_constants *constants, const char *text, const char *what,
                         double *result);
rh_status rh_read_time(const rh_constants *constants, const char *text, rh_nanoseconds *result);

// Makes any failure but a lack of memory the fault of `culprit`, unless it has one.
rh_status rh_blame(rh_status status, const char *culprit);

#endif

#include "real/fill_code.h"

#include <assert.h>

#define SAME_NUMBER(NAME) _Static_assert((int)RH_OPCODE_##NAME == (int)RH_##NAME, #NAME);
RH_BINARY_OPCODES(SAME_NUMBER)
_Static_assert((int)RH_SCALAR_UNSIGNED == (int)RH_NUMBER_UNSIGNED &&
                   (int)RH_SCALAR_REAL == (int)RH_NUMBER_REAL &&
                   (int)RH_SCALAR_COMPLEX == (int)RH_NUMBER_COMPLEX,
               "the kinds of numbers");

// The depth is the Sethi-Ullman number. With the deeper operand run first, it grows only with the
// logarithm of an expression's size, however that is nested.
static rh_status find_depth(rh_fill_code *code, const rh_expression *expression, uint32_t *depth) {
  *depth = 1;
  if (expression->form <= RH_FORM_VARIABLE)
    return RH_OK;
  uint32_t *known;
  RH_TRY(RH_ENSURE(&code->depths, code->arena, rh_key_of(expression, 0), known));
  if (*known == 0) {
    uint32_t depths[RH_LENGTH(expression->operands)] = {0};
    for (size_t i = 0; i < RH_LENGTH(depths) && expression->operands[i]; i++)
      RH_TRY(find_depth(code, expression->operands[i], &depths[i]));
    *known = RH_MAX_OF(RH_MAX_OF(depths[0], depths[1]), depths[2]) +
             (expression->form == RH_FORM_BINARY && depths[0] == depths[1]);
  }
  *depth = *known;
  return RH_OK;
}

static rh_status emit(rh_fill_code *code, rh_opcode opcode, uint32_t operand) {
  return RH_PUSH(code->arena, code->instructions, (rh_instruction){opcode, operand});
}

// Makes the instruction at that place jump to the next that is emitted.
static void set_target(rh_fill_code *code, size_t place) {
  assert(code->instructions.count <= UINT32_MAX);
  code->instructions.items[place].operand = (uint32_t)code->instructions.count;
}

static rh_status compile(rh_fill_code *code, const rh_expression *expression);

static rh_status compile_binary(rh_fill_code *code, const rh_expression *binary) {
  uint32_t left;
  uint32_t right;
  if (binary->operation == RH_POWER && !rh_yields_integers(binary->operands[1]))
    return RH_FAIL(RH_UNIMPLEMENTED, "a kernel takes only integers as the exponent of pow");
  RH_TRY(find_depth(code, binary->operands[0], &left));
  RH_TRY(find_depth(code, binary->operands[1], &right));
  const bool is_right_first = right > left;
  RH_TRY(compile(code, binary->operands[is_right_first]));
  RH_TRY(compile(code, binary->operands[!is_right_first]));
  return emit(code, (rh_opcode)binary->operation, is_right_first);
}

static rh_status compile_choice(rh_fill_code *code, const rh_expression *choice) {
  RH_TRY(compile(code, choice->operands[0]));
  const size_t branch = code->instructions.count;
  RH_TRY(emit(code, RH_OPCODE_JUMP_IF_FALSE, 0));
  RH_TRY(compile(code, choice->operands[1]));
  const size_t skip = code->instructions.count;
  RH_TRY(emit(code, RH_OPCODE_JUMP, 0));
  set_target(code, branch);
  RH_TRY(compile(code, choice->operands[2]));
  set_target(code, skip);
  return RH_OK;
}

static rh_status compile(rh_fill_code *code, const rh_expression *expression) {
  switch (expression->form) {
  case RH_FORM_CONSTANT: {
    const rh_number *number = &expression->constant;
    const rh_scalar scalar = {(rh_scalar_kind)number->kind, (uint64_t)number->integer,
                              number->imaginary};
    return RH_PUSH(code->arena, code->instructions,
                   (rh_instruction){RH_OPCODE_CONSTANT, .constant = scalar});
  }
  case RH_FORM_VARIABLE:
    return emit(code,
                expression->variable == RH_VARIABLE_INDEX ? RH_OPCODE_INDEX : RH_OPCODE_VARIABLE,
                expression->variable);
  case RH_FORM_NEGATION:
    RH_TRY(compile(code, expression->operands[0]));
    return emit(code, RH_OPCODE_NEGATE, 0);
  case RH_FORM_BINARY:
    return compile_binary(code, expression);
  default:
    return compile_choice(code, expression);
  }
}

rh_status rh_fill_code_add(rh_fill_code *code, const rh_values *values,
                           const int64_t variables[RH_VARIABLE_LOOPS], uint32_t *table) {
  const rh_value_list *list = values->lists;
  if (values->partitions)
    list += variables[RH_VARIABLE_REPLICA] * values->partitions + variables[RH_VARIABLE_PARTITION];
  const size_t count = values->expression ? 1 : list->count;
  *table = (uint32_t)code->instructions.count;
  for (size_t i = 0; i <= count; i++)
    RH_TRY(emit(code, RH_OPCODE_JUMP, 0));
  for (size_t i = 0; i < count; i++) {
    const rh_expression *expression = values->expression ? values->expression : list->items[i];
    uint32_t depth;
    RH_TRY(find_depth(code, expression, &depth));
    if (depth > RH_STACK_DEPTH)
      return RH_FAIL(RH_UNIMPLEMENTED, "the expression is past the kernels' limit of 2^%d terms",
                     RH_STACK_DEPTH);
    set_target(code, *table + i);
    RH_TRY(compile(code, expression));
  }
  set_target(code, *table + count);
  return RH_OK;
}

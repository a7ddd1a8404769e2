#include "sim/compiled/turns.h"

typedef struct finder {
  rh_arena *arena;
  uint32_t variable;
  rh_turn_inputs *inputs;
} finder;

static bool reads_between(const rh_expression *expression, uint32_t first, uint32_t last) {
  if (!expression || !(expression->reads & RH_BY_LOOP))
    return false;
  if (expression->form == RH_FORM_VARIABLE)
    return expression->variable >= first && expression->variable <= last;
  for (size_t i = 0; i < rh_operand_count(expression); i++)
    if (reads_between(expression->operands[i], first, last))
      return true;
  return false;
}

static rh_status add_expression(const finder *f, const rh_expression *expression) {
  if (!reads_between(expression, f->variable, f->variable))
    return RH_OK;
  if (!(expression->reads & (RH_BY_RANK | RH_BY_INDEX)) &&
      !reads_between(expression, f->variable + 1, UINT32_MAX))
    return RH_PUSH(f->arena, *f->inputs, expression);
  for (size_t i = 0; i < rh_operand_count(expression); i++)
    RH_TRY(add_expression(f, expression->operands[i]));
  return RH_OK;
}

static rh_status add_list(const finder *f, const rh_expression *const *items, size_t count) {
  for (size_t i = 0; i < count; i++)
    RH_TRY(add_expression(f, items[i]));
  return RH_OK;
}

static rh_status add_values(const finder *f, const rh_job *job, const rh_values *values) {
  const size_t lists = values->partitions ? job->assignment.devices->count : !values->expression;
  for (size_t i = 0; i < lists; i++)
    RH_TRY(add_list(f, values->lists[i].items, values->lists[i].count));
  return add_expression(f, values->expression);
}

static rh_status add_arguments(const finder *f, const rh_thunk *thunk) {
  const rh_expression *const own[] = {thunk->when, thunk->peer, thunk->amount, thunk->flops,
                                      thunk->bytes};
  RH_TRY(add_list(f, own, RH_LENGTH(own)));
  RH_TRY(add_list(f, thunk->pairs.items, thunk->pairs.count));
  RH_TRY(add_list(f, thunk->sizes.items, thunk->sizes.count));
  for (size_t i = 0; i < thunk->slices.count; i++) {
    RH_TRY(add_expression(f, thunk->slices.items[i].low));
    RH_TRY(add_expression(f, thunk->slices.items[i].high));
  }
  return thunk->value ? add_values(f, thunk->parent_block->program->job, thunk->value) : RH_OK;
}

static rh_status add_blocks(const finder *f, const rh_thunk *outer) {
  for (size_t b = 0; b < outer->blocks.count; b++)
    for (const rh_thunk *thunk = outer->blocks.items[b]->first; thunk; thunk = thunk->next) {
      RH_TRY(add_arguments(f, thunk));
      RH_TRY(add_blocks(f, thunk));
    }
  return RH_OK;
}

rh_status rh_find_turn_inputs(rh_arena *arena, const rh_thunk *repeat, rh_turn_inputs *inputs) {
  return add_blocks(&(finder){arena, repeat->loop->variable, inputs}, repeat);
}

// An input that fails in both turns was needed in neither, or compiling would have ended.
static bool is_unchanged(const rh_expression *input, int64_t *variables, int64_t *variable,
                         int64_t turn) {
  rh_number values[2];
  bool fails[2];
  for (int i = 0; i < 2; i++) {
    *variable = turn - i;
    fails[i] = rh_expression_try(input, variables, &values[i]) != NULL;
  }
  if (fails[0] || fails[1])
    return fails[0] == fails[1];
  return values[0].kind == values[1].kind && values[0].integer == values[1].integer &&
         values[0].imaginary == values[1].imaginary;
}

bool rh_turn_repeats(const rh_turn_inputs *inputs, const rh_thunk *repeat, int64_t *variables,
                     int64_t turn) {
  int64_t *variable = &variables[repeat->loop->variable];
  const int64_t before = *variable;
  bool repeats = true;
  for (size_t i = 0; repeats && i < inputs->count; i++)
    repeats = is_unchanged(inputs->items[i], variables, variable, turn);
  *variable = before;
  return repeats;
}

// A precedence-climbing parser for expressions, which folds constants as it goes.
#include <ctype.h>

#include "expression/cursor.h"
#include "expression/expression.h"
#include "expression/literal.h"

// Parsing and evaluation both recurse, so both depths are bounded.
enum {
  MAX_NESTING = 128,
  MAX_HEIGHT = 4096,
  MAX_DEFINED_CHARACTERS = 1 << 18 // since a definition can double the one before it
};

enum {
  OR_LEVEL = 1,
  AND_LEVEL
};

// A token comes before those that it starts with.
static const struct {
  const char *token;
  int level;
  rh_operator operation; // unused for `||` and `&&`
} operators[] = {
    {"||", OR_LEVEL, RH_BIT_OR}, {"&&", AND_LEVEL, RH_BIT_AND},
    {"|", 3, RH_BIT_OR},         {"^", 4, RH_BIT_XOR},
    {"&", 5, RH_BIT_AND},        {"==", 6, RH_EQUAL},
    {"!=", 6, RH_UNEQUAL},       {"<<", 8, RH_SHIFT_LEFT},
    {">>", 8, RH_SHIFT_RIGHT},   {"<=", 7, RH_LESS_OR_EQUAL},
    {">=", 7, RH_MORE_OR_EQUAL}, {"<", 7, RH_LESS},
    {">", 7, RH_MORE},           {"+", 9, RH_ADD},
    {"-", 9, RH_SUBTRACT},       {"*", 10, RH_MULTIPLY},
    {"/", 10, RH_DIVIDE},        {"%", 10, RH_REMAINDER},
};

static const rh_expression zero = {.constant = {.kind = RH_NUMBER_INTEGER, .integer = 0}};
static const rh_expression one = {.constant = {.kind = RH_NUMBER_INTEGER, .integer = 1}};
static const rh_expression real_one = {.constant = {.kind = RH_NUMBER_REAL, .real = 1}};
static const rh_expression all_bits = {.constant = {.kind = RH_NUMBER_INTEGER, .integer = -1}};

typedef struct parser {
  rh_arena *arena;
  const rh_scope *names;
  const char *at;
  int depth;
  bool is_in_definition;
  size_t defined_characters; // that were parsed in place of names
  // The last division, whose operands `ceil` needs even after they were folded.
  const rh_expression *quotient;
  const rh_expression *dividend;
  const rh_expression *divisor;
} parser;

static rh_status parse_choice(parser *p, rh_expression **result);

// Makes `node` the result, with constants folded. A constant that fails, such as 1 / 0, is left
// unfolded: it is an error only if it is evaluated.
static rh_status combine(parser *p, rh_expression node, rh_expression **result) {
  bool is_constant = true;
  node.is_integral = true;
  for (size_t i = 0; i < RH_LENGTH(node.operands) && node.operands[i]; i++) {
    node.reads |= node.operands[i]->reads;
    node.height = RH_MAX_OF(node.height, (uint16_t)(node.operands[i]->height + 1));
    is_constant &= node.operands[i]->form == RH_FORM_CONSTANT;
    node.is_integral &= rh_yields_integers(node.operands[i]);
  }
  if (node.height > MAX_HEIGHT)
    return RH_FAIL_AT(p->at, "this expression is past the limit of %d chained operators",
                      MAX_HEIGHT);
  rh_number value;
  if (is_constant && !rh_expression_try(&node, NULL, &value))
    node = (rh_expression){.constant = value};
  RH_TRY(RH_NEW(p->arena, *result, 1));
  **result = node;
  return RH_OK;
}

static rh_status binary(parser *p, rh_operator operation, const rh_expression *a,
                        const rh_expression *b, rh_expression **result) {
  return combine(
      p,
      (rh_expression){.form = RH_FORM_BINARY, .operation = (uint8_t)operation, .operands = {a, b}},
      result);
}

static rh_status choice(parser *p, const rh_expression *condition, const rh_expression *then,
                        const rh_expression *otherwise, rh_expression **result) {
  return combine(
      p, (rh_expression){.form = RH_FORM_CHOICE, .operands = {condition, then, otherwise}}, result);
}

static rh_status negation(parser *p, const rh_expression *operand, rh_expression **result) {
  return combine(p, (rh_expression){.form = RH_FORM_NEGATION, .operands = {operand}}, result);
}

static rh_status parse_extreme(parser *p, rh_operator operation, rh_expression **result) {
  RH_TRY(rh_expect(&p->at, ","));
  do {
    rh_expression *next;
    RH_TRY(parse_choice(p, &next));
    RH_TRY(binary(p, operation, *result, next, result));
  } while (rh_accept(&p->at, ","));
  return RH_OK;
}

static rh_status parse_min(parser *p, rh_expression **result) {
  return parse_extreme(p, RH_LEAST, result);
}

static rh_status parse_max(parser *p, rh_expression **result) {
  return parse_extreme(p, RH_MOST, result);
}

static rh_status parse_floor(parser *p, rh_expression **result) {
  return binary(p, RH_FLOOR, *result, &zero, result);
}

// This is -floor(-x). A quotient takes the sign in its dividend, so that ceil(7 / 2) is 4.
static rh_status parse_ceil(parser *p, rh_expression **result) {
  const bool is_quotient = *result == p->quotient;
  RH_TRY(negation(p, is_quotient ? p->dividend : *result, result));
  if (is_quotient)
    RH_TRY(binary(p, RH_DIVIDE, *result, p->divisor, result));
  RH_TRY(parse_floor(p, result));
  return negation(p, *result, result);
}

static rh_status parse_pow(parser *p, rh_expression **result) {
  rh_expression *exponent;
  RH_TRY(rh_expect(&p->at, ","));
  RH_TRY(parse_choice(p, &exponent));
  if (exponent->form == RH_FORM_CONSTANT && rh_number_real(exponent->constant) < 0)
    RH_TRY(binary(p, RH_MULTIPLY, *result, &real_one, result));
  return binary(p, RH_POWER, *result, exponent, result);
}

// Each starts with its first argument in `*result`.
static const struct {
  const char *name;
  rh_status (*parse)(parser *p, rh_expression **result);
} functions[] = {{"min", parse_min},
                 {"max", parse_max},
                 {"floor", parse_floor},
                 {"ceil", parse_ceil},
                 {"pow", parse_pow}};

static rh_status parse_call(parser *p, const char *name, size_t length, rh_expression **result) {
  for (size_t i = 0; i < RH_LENGTH(functions); i++) {
    if (strncmp(name, functions[i].name, length) != 0 || functions[i].name[length])
      continue;
    RH_TRY(parse_choice(p, result));
    RH_TRY(functions[i].parse(p, result));
    return rh_expect(&p->at, ")");
  }
  return RH_FAIL_AT(name, "unknown function '%.*s'; there are min, max, floor, ceil and pow",
                    (int)length, name);
}

static rh_status parse_definition(parser *p, const char *text, rh_expression **result) {
  const char *after_name = p->at;
  p->defined_characters += strlen(text);
  if (p->defined_characters > MAX_DEFINED_CHARACTERS)
    return RH_FAIL_AT(text, "written out, it is past the limit of %d characters",
                      MAX_DEFINED_CHARACTERS);
  p->at = text;
  RH_TRY(parse_choice(p, result));
  if (*p->at)
    return rh_expected(p->at, "an operator");
  p->at = after_name;
  return RH_OK;
}

// A definition's text is a copy, so its faults are blamed on the name in the caller's own text.
static rh_status parse_defined_name(parser *p, const char *name, size_t length, const char *text,
                                    rh_expression **result) {
  const bool is_inner = p->is_in_definition;
  p->is_in_definition = true;
  const rh_status status = parse_definition(p, text, result);
  p->is_in_definition = is_inner;
  if (is_inner || status.code != RH_INVALID_ARGUMENT)
    return status;
  const rh_status blamed =
      RH_FAIL_AT(name, "in '%.*s' of 'let': %s", (int)length, name, rh_status_message(status));
  rh_status_free(status);
  return blamed;
}

static rh_status parse_name(parser *p, rh_expression **result) {
  const char *name = p->at + (*p->at == '.'); // YAML writes .inf and .nan
  const size_t length = rh_name_length(name);
  if (length == 0)
    return rh_expected(p->at, "a number, a name or '('");
  p->at = name + length;
  if (rh_accept(&p->at, "("))
    return parse_call(p, name, length, result);

  rh_resolved_name meaning;
  RH_TRY(rh_scope_find(p->names, name, length, &meaning));
  if (meaning.definition)
    return parse_defined_name(p, name, length, meaning.definition, result);
  RH_TRY(RH_NEW(p->arena, *result, 1));
  if (meaning.is_constant)
    (*result)->constant = meaning.value;
  else
    **result =
        (rh_expression){.form = RH_FORM_VARIABLE,
                        .reads = (uint8_t)(1U << RH_MIN_OF(meaning.variable, RH_VARIABLE_LOOPS)),
                        .variable = meaning.variable};
  return RH_OK;
}

static rh_status parse_primary(parser *p, rh_expression **result) {
  if (rh_accept(&p->at, "(")) {
    RH_TRY(parse_choice(p, result));
    return rh_expect(&p->at, ")");
  }
  if (!isdigit((unsigned char)p->at[*p->at == '.']))
    return parse_name(p, result);
  RH_TRY(RH_NEW(p->arena, *result, 1));
  return rh_literal_read(&p->at, &(*result)->constant);
}

static rh_status descend(parser *p) {
  if (++p->depth > MAX_NESTING)
    return RH_FAIL_AT(p->at, "this expression is past the nesting limit of %d", MAX_NESTING);
  return RH_OK;
}

static rh_status parse_unary(parser *p, rh_expression **result) {
  rh_skip_spaces(&p->at);
  const char sign = *p->at;
  if (!sign || !strchr("+-!~", sign))
    return parse_primary(p, result);
  p->at++;
  RH_TRY(descend(p));
  RH_TRY(parse_unary(p, result));
  p->depth--;
  switch (sign) {
  case '-':
    return negation(p, *result, result);
  case '!':
    return choice(p, *result, &zero, &one, result);
  case '~':
    return binary(p, RH_BIT_XOR, *result, &all_bits, result);
  default:
    return RH_OK;
  }
}

// The operator at the cursor, or the table's length.
static size_t peek_operator(parser *p) {
  rh_skip_spaces(&p->at);
  size_t i = *p->at ? 0 : RH_LENGTH(operators);
  while (i < RH_LENGTH(operators) && !rh_starts_with(p->at, operators[i].token))
    i++;
  return i;
}

static rh_status parse_binary(parser *p, int lowest_level, rh_expression **result) {
  RH_TRY(parse_unary(p, result));
  for (size_t i;
       (i = peek_operator(p)) < RH_LENGTH(operators) && operators[i].level >= lowest_level;) {
    const int level = operators[i].level;
    if (strncmp(p->at, "**", 2) == 0)
      return RH_FAIL_AT(p->at, "there is no operator for powers; write 2**10 as pow(2, 10)");
    p->at += strlen(operators[i].token);
    rh_expression *right;
    RH_TRY(parse_binary(p, level + 1, &right));
    if (level > AND_LEVEL) {
      p->dividend = *result;
      p->divisor = right;
      RH_TRY(binary(p, operators[i].operation, *result, right, result));
      p->quotient = operators[i].operation == RH_DIVIDE ? *result : NULL;
      continue;
    }
    RH_TRY(choice(p, right, &one, &zero, &right));
    RH_TRY(level == AND_LEVEL ? choice(p, *result, right, &zero, result)
                              : choice(p, *result, &one, right, result));
  }
  return RH_OK;
}

static rh_status parse_choice(parser *p, rh_expression **result) {
  RH_TRY(descend(p));
  RH_TRY(parse_binary(p, OR_LEVEL, result));
  if (rh_accept(&p->at, "?")) {
    rh_expression *then;
    rh_expression *otherwise;
    RH_TRY(parse_choice(p, &then));
    RH_TRY(rh_expect(&p->at, ":"));
    RH_TRY(parse_choice(p, &otherwise));
    RH_TRY(choice(p, *result, then, otherwise, result));
  }
  p->depth--;
  return RH_OK;
}

rh_status rh_expression_parse_part(rh_arena *arena, const rh_scope *names, const char **cursor,
                                   const rh_expression **expression) {
  parser p = {.arena = arena, .names = names, .at = *cursor};
  rh_expression *root;
  RH_TRY(parse_choice(&p, &root));
  if (root->form != RH_FORM_CONSTANT)
    RH_TRY(rh_allocated(root->text = rh_arena_copy_text(arena, *cursor, (size_t)(p.at - *cursor))));
  *cursor = p.at;
  *expression = root;
  return RH_OK;
}

rh_status rh_expression_parse(rh_arena *arena, const rh_scope *names, const char *text,
                              const rh_expression **expression) {
  *expression = NULL;
  if (!text)
    return RH_OK;
  RH_TRY(rh_expression_parse_part(arena, names, &text, expression));
  if (*text == '=')
    return RH_FAIL_AT(text, "'=' is no operator; to compare, write '=='");
  if (*text == ',')
    return RH_FAIL_AT(text, "a number has no comma; write 1000 or 1_000, and 0.5 for a fraction");
  if (strspn(text, "0123456789") == 3)
    return RH_FAIL_AT(text, "expected an operator; a number has no space, so write 1000 or 1_000");
  return *text ? rh_expected(text, "an operator") : RH_OK;
}

rh_status rh_expression_parse_time(rh_arena *arena, const rh_scope *names, const char *text,
                                   const rh_expression **expression) {
  double bare = 0;
  if (text && !text[strspn(text, "0123456789._eE+- ")])
    RH_TRY(rh_parse_double(text, &bare));
  if (bare != 0)
    return RH_FAIL_AT(text, "the time %s has no unit; add ns, us, ms or s", text);
  return rh_expression_parse(arena, names, text, expression);
}

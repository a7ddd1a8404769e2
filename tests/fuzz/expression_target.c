// Expressions. A refusal points into the text. One that parses has the same value, or fails alike,
// whether its names are variables or constants that fold away, and its value reads back as written.
#include <math.h>

#include "expression/expression.h"
#include "fuzz/target.h"

static const char *const spellings[] = {"device", "replica", "partition", "rank",
                                        "ranks",  "i",       "k"};
static const int64_t rows[][RH_LENGTH(spellings)] = {
    {0},
    {5, 2, 1, 3, 8, 1000, -7},
    {INT32_MAX, 63, 64, -1, 1, INT64_MAX, INT64_MIN},
};

static bool are_same(rh_number a, rh_number b) {
  return a.kind == b.kind && rh_number_is_near(a, b, 0);
}

static void check_written(rh_number value) {
  rh_number again = {0};
  if (!isfinite(value.imaginary))
    return;
  const rh_short_string written = rh_format_number(value, 17);
  insist_ok(rh_read_number(NULL, written.text, &again));
  insist(rh_number_is_near(again, value, 0), "%s", written.text);
}

static void check_row(rh_arena *arena, const char *text, const rh_expression *expression,
                      const int64_t *row) {
  rh_constants constants = {0};
  for (size_t i = 0; i < RH_LENGTH(spellings); i++)
    insist_ok(rh_constants_add(&constants, arena, spellings[i], rh_integer(row[i])));
  rh_number folded = {0};
  rh_number value = {0};
  int64_t quick = 0;
  const rh_status status = rh_read_number(&constants, text, &folded);
  const char *fault = rh_expression_try(expression, row, &value);
  const bool is_quick = rh_evaluate_quickly(expression, row, &quick);
  if (fault) {
    insist(rh_failed(status) && strstr(rh_status_message(status), fault) && !is_quick, "%s", fault);
    insist_blames(status, text);
    return;
  }
  insist_ok(status);
  insist(are_same(value, folded), "%s, but folded %s", rh_format_number(value, 17).text,
         rh_format_number(folded, 17).text);
  insist(!is_quick || are_same(value, rh_integer(quick)), "the quick way differs");
  check_written(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const rh_loop loop = {"k", RH_VARIABLE_LOOPS};
  static const rh_scope names = {.loop = &loop,
                                 .variables = RH_BY_DEVICE | RH_BY_RANK | RH_BY_INDEX};
  char *text = text_of(data, size);
  rh_arena arena = {0};
  const rh_expression *expression;
  const rh_status status = rh_expression_parse_time(&arena, &names, text, &expression);
  if (rh_failed(status))
    insist_blames(status, text);
  for (size_t i = 0; !rh_failed(status) && i < RH_LENGTH(rows); i++)
    check_row(&arena, text, expression, rows[i]);
  rh_arena_free(&arena);
  free(text);
  return 0;
}

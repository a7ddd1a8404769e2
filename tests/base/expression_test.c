// Expressions: their syntax, their arithmetic and their errors.
#include <inttypes.h>

#include "draw.h"
#include "expression/expression.h"
#include "support/check.h"

// Evaluates on device 5, with a parameter `count` of 12.
static rh_status evaluate(const char *text, rh_number *value) {
  const int64_t variables[RH_VARIABLE_LOOPS] = {[RH_VARIABLE_DEVICE] = 5};
  rh_arena arena = {0};
  rh_constants constants = {0};
  const rh_expression *expression;
  assert_ok(rh_constants_add(&constants, &arena, "count", rh_integer(12)));
  rh_status status = rh_expression_parse(&arena, &(rh_scope){&constants, .variables = RH_BY_DEVICE},
                                         text, &expression);
  if (!rh_failed(status))
    status = rh_evaluate(expression, variables, value);
  rh_arena_free(&arena);
  return status;
}

static void assert_value(const char *text, const char *expected) {
  rh_number value = {0};
  assert_ok(evaluate(text, &value));
  const rh_short_string found = rh_format_number(value, 17);
  require(strcmp(found.text, expected) == 0, "%s is %s, not %s", text, found.text, expected);
}

static void operators_bind_as_in_c(void **state) {
  assert_value("2 + 3 * 4", "14");
  assert_value("20 - 4 - 3", "13");
  assert_value("1 << 2 + 1", "8");
  assert_value("3 < 1 << 2", "1");
  assert_value("0 == 1 > 2", "1");
  assert_value("6 & 3 == 3", "0");
  assert_value("1 | 6 ^ 3 & 5", "7");
  assert_value("1 || 0 && 0", "1");
  assert_value("2 && 3", "1");
  assert_value("!device + ~0", "-1");
  assert_value("0 ? 1 : device >= 5 ? 2 : 3", "2");
  assert_value("min(count, device, 9) * max(1, 1.5)", "7.5");
  assert_value("min(nan, 1, nan) + max(nan, 2, nan)", "3");
}

static void floor_and_ceil_give_integers(void **state) {
  assert_value("floor(7.5) / 2", "3");
  assert_value("floor(-device / 2.0) << 1", "-6");
  assert_value("ceil(0.1) + ceil(-1.5) + ceil(count)", "12");
  assert_value("ceil(7 / 2) * 10 + ceil((count / device))", "43");
  assert_value("ceil(-7 / 2) * 10 + ceil(7.0 / 2)", "-26");
  assert_value("ceil(7 / 2 + 1) * 10 + ceil(-(7 / 2))", "37");
}

static void pow_is_exact_for_integers(void **state) {
  assert_value("pow(3, 39)", "4052555153018976267");
  assert_value("pow(-2, 63)", "-9223372036854775808");
  assert_value("pow(2, device) + pow(0, 0)", "33");
  assert_value("pow(2, -2) + pow(0.5, device) + pow(16, 0.5)", "4.28125");
  rh_number value;
  const char *const faults[] = {"pow(2, 63)", "pow(2, -device)", "floor(1e19)", "ceil(nan)",
                                "floor(1j)"};
  for (size_t i = 0; i < RH_LENGTH(faults); i++) {
    const rh_status status = evaluate(faults[i], &value);
    assert_int_equal(status.code, RH_OUT_OF_RANGE);
    rh_status_free(status);
  }
}

static void numbers_take_the_forms_that_people_type(void **state) {
  assert_value("1_000 + 0x1f + 010", "1041");
  assert_value(".5 + 1e2", "100.5");
  assert_value("1.5 KiB + 1KB", "2536");
  assert_value("1.1us / 3", "366");
  assert_value("2s + 3ms + 4ns", "2003000004");
  assert_value("(1+2j) * (3-1j)", "5+5j");
  assert_value("-9223372036854775808", "-9223372036854775808");
  assert_value("18446744073709551615", "18446744073709551615");
  assert_value("-.inf", "-inf");
}

static void a_branch_that_is_not_taken_cannot_fail(void **state) {
  assert_value("device == 5 ? 1 : 1 / 0", "1");
  assert_value("device != 5 && 1 / (device - 5)", "0");
  assert_value("device == 5 || 1 / (device - 5)", "1");
}

static int64_t whole(int64_t a, const char *operator, int64_t b) {
  rh_number value = {0};
  assert_ok(evaluate(rh_format("%" PRId64 " %s %" PRId64, a, operator, b).text, &value));
  return value.integer;
}

static void division_rounds_down_and_the_remainder_has_the_sign_of_the_divisor(void **state) {
  uint64_t seed = 3;
  for (int round = 0; round < 1000; round++) {
    const int64_t a = (int64_t)draw(&seed) >> (2 + draw(&seed) % 60);
    const int64_t b = (int64_t)draw(&seed) >> (2 + draw(&seed) % 60);
    if (b == 0)
      continue;
    const int64_t remainder = whole(a, "%", b);
    assert_int_equal(whole(a, "/", b) * b + remainder, a);
    assert_true(b > 0 ? remainder >= 0 && remainder < b : remainder <= 0 && remainder > b);
  }
  assert_int_equal(whole(INT64_MIN, "%", -1), 0);
  assert_int_equal(whole(-1, "<<", 63), INT64_MIN);
  assert_int_equal(whole(-5, ">>", 100), -1);
  assert_value("-1.5 % 2", "0.5");
}

static void arithmetic_that_has_no_answer_is_an_error(void **state) {
  static const char *const faults[][2] = {
      {"9223372036854775807 + 1", "overflow"},
      {"-9223372036854775808 - 1", "overflow"},
      {"-9223372036854775808 / -1", "overflow"},
      {"-(-9223372036854775808)", "overflow"},
      {"4GiB * 4GiB", "overflow"},
      {"1 << 63", "overflow"},
      {"1 << -1", "negative count"},
      {"1 % (device - 5)", "division by zero in '1 % (device - 5)'"},
      {"1.0 / 0", "division by zero"},
      {"1.5 & 1", "on a float"},
      {"1j < 2", "on a complex number"},
  };
  for (size_t i = 0; i < RH_LENGTH(faults); i++)
    assert_fails(evaluate(faults[i][0], &(rh_number){0}), RH_OUT_OF_RANGE, faults[i][1]);
}

static void a_syntax_error_points_at_its_place(void **state) {
  static const struct {
    const char *text;
    int column;
    const char *message;
  } faults[] = {
      {"1 + cuont", 4, "did you mean 'count'?"},
      {"1 + rank", 4, "only in a thunk that has a clique"},
      {"device = 1", 7, "write '=='"},
      {"1,000", 1, "has no comma"},
      {"4 Mib", 2, "did you mean 'MiB'?"},
      {"2i", 1, "'2j'"},
      {"(1 + 2", 6, "')'"},
      {"1 +", 3, "a number, a name or '('"},
      {"abs(1)", 0, "unknown function"},
      {"18446744073709551616", 0, "overflows"},
  };
  for (size_t i = 0; i < RH_LENGTH(faults); i++) {
    const rh_status status = evaluate(faults[i].text, &(rh_number){0});
    assert_ptr_equal(rh_status_culprit(status), faults[i].text + faults[i].column);
    assert_fails(status, RH_INVALID_ARGUMENT, faults[i].message);
  }
}

static void deep_or_long_expressions_meet_a_limit_before_the_stack_ends(void **state) {
  static const char *const pieces[] = {"(", "-", "1?1:", "device+"};
  for (size_t i = 0; i < RH_LENGTH(pieces); i++) {
    rh_arena arena = {0};
    rh_string_builder text = {.arena = &arena};
    for (int count = 0; count < 5000; count++)
      rh_append(&text, "%s", pieces[i]);
    assert_fails(evaluate(text.data, &(rh_number){0}), RH_INVALID_ARGUMENT, "limit of");
    rh_arena_free(&arena);
  }
}

static void a_time_needs_its_unit(void **state) {
  rh_nanoseconds time;
  assert_ok(rh_read_time(NULL, "2 * 1.5us", &time));
  assert_int_equal(time, 3000);
  assert_fails(rh_read_time(NULL, "250", &time), RH_INVALID_ARGUMENT, "has no unit");
  assert_fails(rh_read_time(NULL, "-1ms", &time), RH_INVALID_ARGUMENT, "at least 0");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(operators_bind_as_in_c),
      cmocka_unit_test(floor_and_ceil_give_integers),
      cmocka_unit_test(pow_is_exact_for_integers),
      cmocka_unit_test(numbers_take_the_forms_that_people_type),
      cmocka_unit_test(a_branch_that_is_not_taken_cannot_fail),
      cmocka_unit_test(division_rounds_down_and_the_remainder_has_the_sign_of_the_divisor),
      cmocka_unit_test(arithmetic_that_has_no_answer_is_an_error),
      cmocka_unit_test(a_syntax_error_points_at_its_place),
      cmocka_unit_test(deep_or_long_expressions_meet_a_limit_before_the_stack_ends),
      cmocka_unit_test(a_time_needs_its_unit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

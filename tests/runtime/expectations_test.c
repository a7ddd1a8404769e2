// How a run is held to its `expect`.
#include "base/text.h"
#include "support/rehearsal.h"

// Runs a scenario of four devices, whose other keys are `body`, and looks at one of its checks.
static void assert_check(const char *backend, const char *body, const char *subject,
                         rh_verdict verdict, const char *detail) {
  rh_arena arena = {0};
  rh_string_builder scenario = {.arena = &arena};
  rh_append(&scenario, "{scenario: 1, devices: 4, %s}", body);
  rehearsal run = rehearse(backend, scenario.data, NULL);
  size_t i = 0;
  while (i < run.result->checks.count && strcmp(run.result->checks.items[i].subject, subject) != 0)
    i++;
  require(i < run.result->checks.count, "nothing checks %s in %s", subject, body);
  const rh_check *check = &run.result->checks.items[i];
  require(check->verdict == verdict, "verdict %d (%s) in %s", check->verdict, check->detail, body);
  assert_contains(check->detail, detail);
  assert_true(verdict != RH_FAILED || !run.result->passed);
  rehearsal_free(&run);
  rh_arena_free(&arena);
}

#define SUM "all_reduce: {in: x}"
#define NOTHING "sync: {}"

static void assert_value(const char *type, const char *init, const char *thunk,
                         const char *expected, rh_verdict verdict) {
  rh_arena arena = {0};
  rh_string_builder body = {.arena = &arena};
  rh_append(&body, "buffers: {x: {type: %s, count: 2, init: '%s'}}, ", type, init);
  rh_append(&body, "thunks: [{%s}], expect: {buffers: {x: %s}}", thunk, expected);
  assert_check("mock", body.data, "buffer x", verdict, "");
  rh_arena_free(&arena);
}

static void integers_compare_exactly_even_where_doubles_could_not(void **state) {
  assert_value("i64", "1 << 60", NOTHING, "1 << 60", RH_PASSED);
  assert_value("i64", "1 << 60", NOTHING, "(1 << 60) + 1", RH_FAILED);
  assert_value("u64", "-1", NOTHING, "18446744073709551615", RH_PASSED);
  assert_value("u64", "-1", NOTHING, "18446744073709551614", RH_FAILED);
  assert_value("i32", "100", NOTHING, "{equals: 101, tolerance: 0.5}", RH_FAILED);
}

static void an_overflow_or_underflow_is_found_and_not_excused(void **state) {
  assert_value("i8", "50", SUM, "200", RH_FAILED);
  assert_value("i8", "50", SUM, "-56", RH_PASSED);
  assert_value("f16", "60000", SUM, "240000", RH_FAILED);
  assert_value("f16", "60000", SUM, "inf", RH_PASSED);
  assert_value("f16", "1e-9", NOTHING, "1e-9", RH_FAILED);
}

static void a_small_value_does_not_pass_for_zero(void **state) {
  assert_value("bf16", "0.001", SUM, "0", RH_FAILED);
  assert_value("bf16", "0.001", SUM, "{equals: 0, tolerance: 0.01}", RH_PASSED);
  assert_value("f32", "device == 3 ? -0.6 : 0.1 * (device + 1)", SUM, "0", RH_PASSED);
}

static void a_float_that_was_never_summed_must_be_the_nearest(void **state) {
  assert_value("f32", "0.1", NOTHING, "0.1", RH_PASSED);
  assert_value("f32", "1", NOTHING, "1 + 1.0 / (1 << 23)", RH_FAILED);
  assert_value("f32", "1", "all_reduce: {in: x, op: max}", "1 + 1.0 / (1 << 23)", RH_FAILED);
  assert_value("f32", "nan", NOTHING, "nan", RH_PASSED);
  assert_value("f32", "nan", NOTHING, "0", RH_FAILED);
}

// The input and each of three additions explain one rounding of 2^-24.
static void a_sum_may_be_off_by_the_roundings_that_it_had(void **state) {
  assert_value("f32", "0.1", SUM, "0.4 * (1 + 3.0 / (1 << 24))", RH_PASSED);
  assert_value("f32", "0.1", SUM, "0.4 * (1 + 5.0 / (1 << 24))", RH_FAILED);
  assert_value("f32", "1", SUM, "4 + 1.0 / (1 << 21)", RH_FAILED);
  assert_value("c64", "1+1j", SUM, "4+4j", RH_PASSED);
  assert_value("c64", "1+1j", SUM, "4-4j", RH_FAILED);
}

static void the_bound_is_never_wider_than_a_quarter(void **state) {
  assert_value("f8e5m2", "1.1", SUM, "4.6", RH_PASSED);
  assert_value("f8e5m2", "1.1", SUM, "5.6", RH_FAILED);
}

static void the_bound_follows_a_sum_through_a_copy(void **state) {
  assert_check("mock",
               "buffers: {x: {count: 1, init: 0.1}, y: {count: 1}}, "
               "thunks: [{" SUM "}, {copy: {in: x, out: y}}], expect: {buffers: {y: 0.40000007}}",
               "buffer y", RH_PASSED, "4 elements");
}

static void a_tolerance_replaces_the_bound(void **state) {
  assert_value("f32", "1", SUM, "{equals: 4.3, tolerance: 0.1}", RH_PASSED);
  assert_value("f32", "1", SUM, "{equals: 4.5, tolerance: 0.1}", RH_FAILED);
  assert_value("f32", "1", SUM, "{equals: 4.000001, tolerance: 0}", RH_FAILED);
  assert_value("bf16", "256", NOTHING, "{equals: 257, tolerance: 0}", RH_FAILED);
}

static void where_picks_devices_and_elements(void **state) {
  assert_value("i32", "device", NOTHING, "{equals: 2, where: device == 2}", RH_PASSED);
  assert_value("i32", "i", NOTHING, "{equals: 1, where: i == 1}", RH_PASSED);
  assert_value("i32", "i", NOTHING, "{equals: 1, where: device == 1}", RH_FAILED);
}

#define WRONG_VALUE                                                                             \
  "buffers: {x: {type: i32, count: 3, init: 'device > 1 && i > 0'}}, thunks: [{" NOTHING "}], " \
  "expect: {buffers: {x: 0}"

static void a_wrong_value_names_the_first_element(void **state) {
  assert_check("mock", WRONG_VALUE "}", "buffer x", RH_FAILED, "x[1] on device 2 is 1, expected 0");
  assert_check("mock", WRONG_VALUE "}", "findings", RH_FAILED, "wrong_value, expected none");
  assert_check("mock", WRONG_VALUE ", findings: [wrong_value]}", "buffer x", RH_PASSED, "wrong");
}

static void the_simulator_passes_no_value_that_it_did_not_see(void **state) {
  assert_check("sim", WRONG_VALUE "}", "buffer x", RH_NOT_CHECKED, "holds no values");
  assert_check("sim", WRONG_VALUE ", findings: [wrong_value]}", "findings", RH_NOT_CHECKED,
               "cannot observe wrong_value");
}

#define HANG "thunks: [{barrier: {when: rank > 0}}], "

static void the_outcome_must_be_one_of_those_listed(void **state) {
  assert_check("mock", HANG "expect: {}", "outcome", RH_FAILED, "deadlock, expected completed");
  assert_check("mock", HANG "expect: {outcome: [error, deadlock]}", "outcome", RH_PASSED, "");
  assert_check("mock", HANG "expect: {outcome: deadlock, findings: []}", "findings", RH_FAILED, "");
  assert_check("mock", HANG "buffers: {x: {count: 1, init: 0}}, expect: {buffers: {x: 0}}",
               "buffer x", RH_UNDECIDED, "did not complete");
}

#define A_SECOND "thunks: [{compute: {time: 1s}}], expect: {time: "

static void time_is_checked_only_on_a_clock_that_models_gpus(void **state) {
  assert_check("sim", A_SECOND "{min: 0.9s, max: 1.1s}}", "time", RH_PASSED, "1 s");
  assert_check("sim", A_SECOND "{min: 1.1s}}", "time", RH_FAILED, "at least 1.1 s");
  assert_check("sim", A_SECOND "{max: 0.9s}}", "time", RH_FAILED, "at most 900 ms");
  assert_check("mock", A_SECOND "{max: 0.9s}}", "time", RH_NOT_CHECKED, "host's clock");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(integers_compare_exactly_even_where_doubles_could_not),
      cmocka_unit_test(an_overflow_or_underflow_is_found_and_not_excused),
      cmocka_unit_test(a_small_value_does_not_pass_for_zero),
      cmocka_unit_test(a_float_that_was_never_summed_must_be_the_nearest),
      cmocka_unit_test(a_sum_may_be_off_by_the_roundings_that_it_had),
      cmocka_unit_test(the_bound_is_never_wider_than_a_quarter),
      cmocka_unit_test(the_bound_follows_a_sum_through_a_copy),
      cmocka_unit_test(a_tolerance_replaces_the_bound),
      cmocka_unit_test(where_picks_devices_and_elements),
      cmocka_unit_test(a_wrong_value_names_the_first_element),
      cmocka_unit_test(the_simulator_passes_no_value_that_it_did_not_see),
      cmocka_unit_test(the_outcome_must_be_one_of_those_listed),
      cmocka_unit_test(time_is_checked_only_on_a_clock_that_models_gpus),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

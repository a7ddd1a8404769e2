// How the values of two runs are compared.
#include "support/database.h"
#include "support/json_match.h"

// Records a run in which x, on 2 devices, holds `type`, `count` and `init` as given.
static void record(const char *options, const char *buffer, const char *thunks) {
  shell_expecting(0,
                  "echo '{scenario: 1, devices: 2, buffers: {x: {%s}}, thunks: [%s]}' >x.yaml"
                  " && rehearse run x.yaml --tag %s",
                  buffer, *thunks ? thunks : "sync: {}", options);
}

static reply compare(int status) {
  return shell_expecting(status, "rehearse compare a b --json");
}

static void integers_must_be_equal(void **state) {
  record("a", "type: i64, count: 8, init: 1 << 60", "");
  record("b", "type: i64, count: 8, init: (1 << 60) + (device == 1 && i >= 5)", "");
  assert_lines(compare(1), "{'agree': false, 'outcome_agrees': true, 'values_agree': false,"
                           " 'first_difference': {'buffer': 'x', 'device': 1, 'index': 5}}");
  assert_contains(shell_expecting(1, "rehearse compare a b").out,
                  "x[5] on device 1 is 1152921504606846976 against 1152921504606846977");
}

static void set_bound(const char *bound) {
  alter(DATABASE, rh_format("UPDATE buffers SET bound = %s", bound).text);
}

static void floats_agree_within_the_sum_of_their_bounds(void **state) {
  record("a", "count: 1, init: 1000", "");
  record("b", "count: 1, init: 1001", "");
  set_bound("0.0005");
  assert_lines(compare(0), "{'values_agree': true, 'values': 'within a relative bound of 0.001'}");
  set_bound("0.00049");
  assert_lines(compare(1), "{'values_agree': false}");
  set_bound("0.125");
  assert_contains(compare(3).out, "wide enough to hide a lost rank");
}

static void rounding_explains_nothing_between_two_runs_of_the_same_arithmetic(void **state) {
  record("a", "count: 1, init: 1000", "");
  record("b", "count: 1, init: 1001", "");
  set_bound("0.001");
  alter(DATABASE, "UPDATE runs SET scenario_hash = (SELECT min(hash) FROM scenarios)");
  compare(1);
  alter(DATABASE, "UPDATE runs SET backend = 'mpi'");
  compare(0);
}

static void a_buffer_that_one_run_lacks_is_a_difference(void **state) {
  record("a", "count: 1, init: 1", "");
  shell_expecting(0, "echo '{scenario: 1, devices: 2, thunks: [sync: {}]}' >x.yaml && rehearse run "
                     "x.yaml --tag b");
  assert_lines(compare(1), "{'values': 'x on device 0 is 1 x f32 against absent'}");
}

static void floats_that_were_not_reduced_have_no_slack(void **state) {
  record("a", "count: 1, init: 1", "");
  record("b", "count: 1, init: 1 + 1.0 / (1 << 23)", "");
  assert_lines(compare(1), "{'values_agree': false}");
}

static void a_nan_agrees_only_with_a_nan(void **state) {
  record("a", "count: 3, init: [nan, inf, nan]", "");
  record("b", "count: 3, init: [nan, inf, 1]", "");
  assert_lines(compare(1), "{'first_difference': {'index': 2}}");
}

static void another_type_or_count_differs(void **state) {
  record("a", "type: i32, count: 2, init: 0", "");
  record("b", "type: u32, count: 2, init: 0", "");
  assert_lines(compare(1), "{'values': 'x on device 0 is 2 x i32 against 2 x u32'}");
  record("b", "type: i32, count: 3, init: 0", "");
  assert_lines(compare(1), "{'values': 'x on device 0 is 2 x i32 against 3 x i32'}");
}

static void the_simulator_is_compared_in_what_steers_a_run(void **state) {
  record("a", "count: 1, init: 0", "while: {buffer: x, do: []}");
  record("b --backend sim", "count: 1, init: 0", "while: {buffer: x, do: []}");
  assert_lines(compare(0),
               "{'values_agree': true,"
               " 'values': 'bit for bit, in the few buffers that the simulator holds'}");
}

// Just past the 16 MiB that a run keeps whole: 64 stretches of 32769 elements.
#define LARGE "count: 64 * 32769, init: 1"
#define ONE_ELEMENT(value) "fill: {out: \"x[40000:40001]\", value: " value "}"

static void one_wrong_integer_is_found_in_a_sampled_buffer(void **state) {
  record("a", "type: i64, " LARGE, "");
  record("b", "type: i64, " LARGE, ONE_ELEMENT("2"));
  assert_answer("SELECT count(*) FROM contents WHERE length(elements) <= 256 * 8", "2");
  assert_contains(compare(1).out, "x[32769:65538] on device 0 differs; run with --record all");
  record("b --record all", "type: i64, " LARGE, ONE_ELEMENT("2"));
  assert_lines(compare(1), "{'first_difference': {'index': null}}");
  record("a --record all", "type: i64, " LARGE, "");
  assert_lines(compare(1), "{'first_difference': {'index': 40000}}");
}

static void a_sample_of_floats_can_show_a_difference_but_not_agreement(void **state) {
  record("a", "type: f64, " LARGE, "");
  record("b", "type: f64, " LARGE, ONE_ELEMENT("1"));
  assert_lines(compare(0), "{'values': 'bit for bit'}");
  record("b", "type: f64, " LARGE, ONE_ELEMENT("1.001"));
  set_bound("0.001");
  assert_lines(compare(3), "{'agree': null, 'values_agree': null, 'conclusion': 'inconclusive'}");
  set_bound("0.0001");
  assert_contains(compare(1).out, "has a maximum of 1 against 1.001");
  set_bound("0");
  assert_contains(compare(1).out, "x[32769:65538] on device 0 differs");
  record("b", "type: f64, " LARGE, "fill: {out: \"x[1:]\", value: 2}");
  assert_contains(compare(1).out, "(the first in a sample)");
}

static void a_wiped_block_of_a_large_sum_is_found(void **state) {
  const char *const buffer = "type: bf16, count: 9MiB, init: 1.1";
  record("a", buffer, "all_reduce: {in: x}");
  record("b", buffer, "all_reduce: {in: x}, fill: {out: \"x[1000:1100]\", value: 0}");
  assert_lines(compare(1), "{'values_agree': false}");
}

// The simulator comes first and holds no values, so it is no reference for them.
static void the_runs_of_one_command_are_compared_in_full(void **state) {
  write_file("x.yaml",
             "scenario: 1\ndevices: 2\nbuffers: {x: {type: f64, " LARGE "}}\nthunks: [sync: {}]\n");
  assert_lines(shell_expecting(0, "rehearse run x.yaml --backend sim,mock,lookalike --json"),
               "{}, {'values_agree': null}, {'comparison': 'passed',"
               " 'values': 'bit for bit, with the run on mock as A'}");
}

static void damaged_contents_are_refused(void **state) {
  record("a", "count: 4, init: 1", "");
  record("b", "count: 4, init: 2", "");
  alter(DATABASE, "UPDATE contents SET elements = x'00'");
  assert_contains(compare(2).err, "the contents of buffer x are damaged");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(integers_must_be_equal),
      shell_test(floats_agree_within_the_sum_of_their_bounds),
      shell_test(rounding_explains_nothing_between_two_runs_of_the_same_arithmetic),
      shell_test(a_buffer_that_one_run_lacks_is_a_difference),
      shell_test(floats_that_were_not_reduced_have_no_slack),
      shell_test(a_nan_agrees_only_with_a_nan),
      shell_test(another_type_or_count_differs),
      shell_test(the_simulator_is_compared_in_what_steers_a_run),
      shell_test(one_wrong_integer_is_found_in_a_sampled_buffer),
      shell_test(a_sample_of_floats_can_show_a_difference_but_not_agreement),
      shell_test(a_wiped_block_of_a_large_sum_is_found),
      shell_test(the_runs_of_one_command_are_compared_in_full),
      shell_test(damaged_contents_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

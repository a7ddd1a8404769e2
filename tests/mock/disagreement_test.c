// Calls that meet and should not have: the findings `mismatch` and `crossed`.
#include "support/virtual.h"

static void the_majority_stands_beside_the_odd_count(void **state) {
  const char *scenario =
      SCENARIO_ON(512, "thunks:\n"
                       "- repeat:\n"
                       "    times: 3\n"
                       "    as: step\n"
                       "    do: [all_reduce: {in: \"x[0 : device == 131 && step == 1 ? 1 : 2]\"}]");
  assert_report(scenario, RH_FINDING_MISMATCH,
                "matched calls on world differ in count; the odd one out: device 131\n"
                "  devices 0-130,132-511: all_reduce on world, 2 x i32, sum (line 8, step = 1)\n"
                "  device 131: all_reduce on world, 1 x i32, sum (line 8, step = 1)");
}

static void kinds_differ(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- all_reduce: {in: x, when: device == 0}\n"
                                        "- broadcast: {in: x}");
  assert_report(scenario, RH_FINDING_MISMATCH,
                "matched calls on world differ in kind\n"
                "  device 0: all_reduce on world, 2 x i32, sum (line 5)\n"
                "  device 1: broadcast on world, 2 x i32, root 0 (line 6)");
}

static void roots_differ(void **state) {
  const char *scenario = SCENARIO_ON(3, "thunks: [reduce: {in: x, root: rank == 0}]");
  assert_report(scenario, RH_FINDING_MISMATCH,
                "matched calls on world differ in root; the odd one out: device 0\n"
                "  devices 1-2: reduce on world, 2 x i32, sum, root 0 (line 4)\n"
                "  device 0: reduce on world, 2 x i32, sum, root 1 (line 4)");
}

static void a_majority_spread_over_many_thunks_is_still_the_majority(void **state) {
  const char *scenario = SCENARIO_ON(7, "thunks:\n"
                                        "- all_reduce: {in: x, op: max, when: device < 2}\n"
                                        "- all_reduce: {in: x, when: device == 2}\n"
                                        "- all_reduce: {in: x, when: device == 3}\n"
                                        "- all_reduce: {in: x, when: device == 4}\n"
                                        "- all_reduce: {in: x, when: device == 5}\n"
                                        "- all_reduce: {in: x, when: device == 6}");
  assert_report(scenario, RH_FINDING_MISMATCH,
                "matched calls on world differ in op; the odd ones out: devices 0-1\n"
                "  device 2: all_reduce on world, 2 x i32, sum (line 6)\n"
                "  device 3: all_reduce on world, 2 x i32, sum (line 7)\n"
                "  device 4: all_reduce on world, 2 x i32, sum (line 8)\n"
                "  device 5: all_reduce on world, 2 x i32, sum (line 9)\n"
                "  devices 0-1: all_reduce on world, 2 x i32, max (line 5)\n"
                "  and 1 other version of the call");
}

static void a_mismatch_comes_before_the_hang_of_an_absent_rank(void **state) {
  const char *scenario =
      SCENARIO_ON(3, "thunks: [all_reduce: {in: \"x[0:rank+1]\", when: rank < 2}]");
  assert_report(scenario, RH_FINDING_MISMATCH,
                "matched calls on world differ in count\n"
                "  device 0: all_reduce on world, 1 x i32, sum (line 4)\n"
                "  device 1: all_reduce on world, 2 x i32, sum (line 4)\n"
                "  device 2: never arrived");
}

static void a_receive_is_shorter_than_its_send(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- send: {in: x, peer: 1, when: rank == 0}\n"
                                        "- recv: {out: \"y[0:1]\", peer: 0, when: rank == 1}");
  assert_report(scenario, RH_FINDING_MISMATCH,
                "matched calls on world differ in count\n"
                "  device 0: send on world, 2 x i32 (line 5)\n"
                "  device 1: recv on world, 1 x i32 (line 6)");
}

static void labels_differ(void **state) {
  const char *scenario = SCENARIO_ON(3, "thunks:\n"
                                        "- all_reduce: {in: x, label: loss, when: device == 0}\n"
                                        "- all_reduce: {in: y, label: hits, when: device == 1}\n"
                                        "- all_reduce: {in: y, label: hits, when: device == 2}");
  assert_report(scenario, RH_FINDING_CROSSED,
                "matched calls on world agree in shape, but carry different labels, so the wrong "
                "data meets; the odd one out: device 0\n"
                "  device 1: all_reduce on world, 2 x i32, sum, label 'hits' (line 6)\n"
                "  device 2: all_reduce on world, 2 x i32, sum, label 'hits' (line 7)\n"
                "  device 0: all_reduce on world, 2 x i32, sum, label 'loss' (line 5)");
}

static void a_label_never_crosses_a_call_without_one(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- all_reduce: {in: x, label: loss, when: device == 0}\n"
                                        "- all_reduce: {in: x, when: device == 1}\n"
                                        "expect: {findings: []}");
  assert_always_passes(scenario);
}

static void crossed_calls_run_and_are_reported_once(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "thunks:\n"
                     "- repeat:\n"
                     "    times: 50\n"
                     "    do:\n"
                     "    - send: {in: x, peer: 1, label: keys, when: rank == 0}\n"
                     "    - recv: {out: y, peer: 0, label: values, when: rank == 1}\n"
                     "expect: {findings: [crossed], buffers: {y: device}}");
  rehearsal run = rehearse("mock", scenario, NULL);
  assert_true(run.result->passed);
  assert_int_equal(run.result->findings.count, 1);
  rehearsal_free(&run);
}

static void types_of_one_size_differ(void **state) {
  const char *scenario =
      "scenario: 1\n"
      "devices: 2\n"
      "buffers: {a: {type: f16, count: 1, init: 0}, b: {type: bf16, count: 1, init: 0}}\n"
      "thunks: [all_reduce: {in: a, when: rank == 0}, all_reduce: {in: b, when: rank == 1}]";
  assert_report(scenario, RH_FINDING_MISMATCH,
                "matched calls on world differ in type\n"
                "  device 0: all_reduce on world, 1 x f16, sum (line 4)\n"
                "  device 1: all_reduce on world, 1 x bf16, sum (line 4)");
}

#define RAGGED(sizes, offsets)                                                          \
  "scenario: 1\n"                                                                       \
  "devices: 2\n"                                                                        \
  "buffers:\n"                                                                          \
  "  data: {count: 4, init: 0}\n"                                                       \
  "  ones: {type: i64, count: 2, init: 1}\n"                                            \
  "  sizes: {type: i64, count: 2, init: " sizes "}\n"                                   \
  "  offsets: {type: i64, count: 2, init: " offsets "}\n"                               \
  "thunks:\n"                                                                           \
  "- ragged_all_to_all: {in: data, out: data, input_offsets: ones, send_sizes: ones,\n" \
  "                      output_offsets: offsets, recv_sizes: sizes}"

static void ragged_sizes_differ(void **state) {
  assert_report(RAGGED("[[1, 1], [2, 1]]", "0"), RH_FINDING_MISMATCH,
                "send_sizes and recv_sizes of ragged_all_to_all on world differ in count\n"
                "  device 0: sends 1 element, with device 1 as the peer (line 9)\n"
                "  device 1: expects 2 elements, with device 0 as the peer (line 9)");
}

static void a_ragged_piece_out_of_range_is_an_error(void **state) {
  assert_stops(RAGGED("1", "[0, 4]"), small_limits, RH_OUTCOME_ERROR,
               "at offset 4 is out of range: the 'out' of device 1 has 4");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_majority_stands_beside_the_odd_count),
      cmocka_unit_test(kinds_differ),
      cmocka_unit_test(roots_differ),
      cmocka_unit_test(a_majority_spread_over_many_thunks_is_still_the_majority),
      cmocka_unit_test(a_mismatch_comes_before_the_hang_of_an_absent_rank),
      cmocka_unit_test(a_receive_is_shorter_than_its_send),
      cmocka_unit_test(labels_differ),
      cmocka_unit_test(a_label_never_crosses_a_call_without_one),
      cmocka_unit_test(crossed_calls_run_and_are_reported_once),
      cmocka_unit_test(types_of_one_size_differ),
      cmocka_unit_test(ragged_sizes_differ),
      cmocka_unit_test(a_ragged_piece_out_of_range_is_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// What a thunk may say of itself: its transfer's time, its algorithm and protocol, and its source.
#include "support/virtual.h"

#define ON(devices, thunks)                                                                       \
  "scenario: 1\nparams: {measured: 0}\ndevices: " #devices "\ncliques: {twin: {id: 1}}\n"         \
  "buffers: {x: {type: u8, count: 1GiB}, y: {type: u8, count: 1GiB}, s: {count: 16}, t: {count: " \
  "16}}\n"                                                                                        \
  "thunks: [" thunks "]\n"

// Of the last op to end, from when its last rank arrived.
static rh_nanoseconds transfer_time(const char *scenario) {
  rehearsal run = rehearse("sim", scenario, NULL);
  assert_true(run.result->passed);
  const rh_op *op = &run.result->ops.items[run.result->ops.count - 1];
  const rh_nanoseconds time = op->finished - op->arrived;
  rehearsal_free(&run);
  return time;
}

static void a_given_time_is_exact_whatever_the_links_could_do(void **state) {
  assert_int_equal(
      transfer_time(ON(16, "sleep: {time: device * 1ms}, all_reduce: {in: x, time: 612.4us}")),
      612400);
  assert_int_equal(transfer_time(ON(16, "all_reduce: {in: s, time: 1s}")), 1000000000);
  assert_int_equal(transfer_time(ON(16, "all_to_all: {in: x, out: y, time: 0}")), 0);
  assert_int_equal(
      transfer_time(ON(16, "permute: {in: x, out: y, to: (rank + 1) % ranks, time: 3us}")), 3000);
}

static void a_negative_time_is_left_to_the_machine(void **state) {
  const rh_nanoseconds priced = transfer_time(ON(4, "all_reduce: {in: x}"));
  assert_int_equal(transfer_time(ON(4, "all_reduce: {in: x, time: -1}")), priced);
  assert_int_equal(transfer_time(ON(4, "all_reduce: {in: x, time: 'measured ? 612.4us : -1'}")),
                   priced);
}

static void ranks_that_differ_take_the_longest(void **state) {
  assert_int_equal(transfer_time(ON(4, "all_reduce: {in: x, time: (device - 1) * 1us}")), 2000);
#define PAIR \
  "send: {in: x, peer: 1, time: 7us, when: rank == 0}, recv: {out: y, peer: 0, when: rank == 1}"
  assert_int_equal(transfer_time(ON(2, PAIR)), 7000);
  assert_int_equal(transfer_time(ON(2, PAIR) "assume: {send_buffering: unlimited}"), 7000);
}

// A measured time already holds what the transfer lost to others.
static void timed_transfers_do_not_slow_each_other(void **state) {
  assert_int_equal(
      transfer_time(
          ON(2, "group: {do: [all_reduce: {in: x, time: 1ms}, all_reduce: {in: y, time: 1ms}]}")),
      1000000);
}

static void a_transfer_with_a_given_time_keeps_it_and_slows_others(void **state) {
  const rh_nanoseconds alone = transfer_time(ON(2, "all_reduce: {in: x}"));
  rehearsal run = rehearse(
      "sim", ON(2, "group: {do: [all_reduce: {in: x}, all_reduce: {in: y, time: 1ms}]}"), NULL);
  const rh_op *ops = run.result->ops.items;
  assert_int_equal(ops[0].finished - ops[0].arrived, 1000000);
  assert_in_range(ops[3].finished - ops[3].arrived, alone + 400000, alone + 501000);
  rehearsal_free(&run);
}

static void a_call_forces_its_method_over_the_machine(void **state) {
  const rh_nanoseconds tree = transfer_time(ON(
      16, "all_reduce: {in: x}") "machine: {preset: h100, nccl: {algorithm: tree, protocol: ll}}");
  assert_int_not_equal(transfer_time(ON(16, "all_reduce: {in: x}")), tree);
  assert_int_equal(transfer_time(ON(16, "all_reduce: {in: x, algorithm: Tree, protocol: LL}")),
                   tree);
  assert_int_equal(
      transfer_time(
          ON(16, "all_reduce: {in: x, algorithm: tree}") "machine: {preset: h100, nccl: "
                                                         "{algorithm: ring, protocol: ll}}"),
      tree);
}

static void ranks_that_differ_in_method_are_a_mismatch_with_its_source(void **state) {
  const char *scenario = SCENARIO_ON(3, "thunks:\n"
                                        "- all_reduce: {in: x, when: device < 2}\n"
                                        "- sequential: {source: 'train.py:27', do: [all_reduce: "
                                        "{in: x, protocol: ll, when: device == 2}]}\n");
  assert_report(
      scenario, RH_FINDING_MISMATCH,
      "matched calls on world differ in protocol; the odd one out: device 2\n"
      "  devices 0-1: all_reduce on world, 2 x i32, sum (line 5)\n"
      "  device 2: all_reduce on world, 2 x i32, sum, protocol ll (line 6, from train.py:27)");
  rehearsal run = rehearse("mock", scenario, NULL);
  assert_string_equal(finding_of(&run, RH_FINDING_MISMATCH)->source, "train.py:27");
  rehearsal_free(&run);
}

static void assert_source(const char *scenario, rh_finding_kind kind, const char *source,
                          const char *shown) {
  rehearsal run = rehearse("mock", scenario, NULL);
  assert_string_equal(finding_of(&run, kind)->source, source);
  assert_contains(finding_of(&run, kind)->message, shown);
  rehearsal_free(&run);
}

#define LONG_PATH \
  "/a/very/long/path/of/many/folders/that/leads/at/last/to/the/file/of/the/training/loop/"

static void hangs_and_races_show_their_sources(void **state) {
  assert_source(
      SCENARIO_ON(2, "thunks: [all_reduce: {in: x, when: device, source: '" LONG_PATH LONG_PATH
                     "a.py:1'}]"),
      RH_FINDING_DEADLOCK, LONG_PATH LONG_PATH "a.py:1", "loop/a.py:1)");
  assert_source(SCENARIO_ON(1, "thunks: [fill: {out: x, value: 1, stream: s, source: 'a.py:1'}, "
                               "fill: {out: x, value: 2, source: 'b.py:2'}]"),
                RH_FINDING_RACE, "b.py:2", "(line 4, from a.py:1) writes");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_given_time_is_exact_whatever_the_links_could_do),
      cmocka_unit_test(a_negative_time_is_left_to_the_machine),
      cmocka_unit_test(ranks_that_differ_take_the_longest),
      cmocka_unit_test(timed_transfers_do_not_slow_each_other),
      cmocka_unit_test(a_transfer_with_a_given_time_keeps_it_and_slows_others),
      cmocka_unit_test(a_call_forces_its_method_over_the_machine),
      cmocka_unit_test(ranks_that_differ_in_method_are_a_mismatch_with_its_source),
      cmocka_unit_test(hangs_and_races_show_their_sources),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

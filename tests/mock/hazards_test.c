// Races, and elements that nothing wrote.
#include "support/virtual.h"

#define RACES "\nexpect: {findings: [race]}"
#define UNSET(devices, text)                                                                    \
  "scenario: 1\ndevices: " #devices "\n"                                                        \
  "buffers: {set: {type: i32, count: 4, init: 1}, unset: {type: i32, count: 4}, other: {type: " \
  "i32, count: 4}, wide: {type: i32, count: 4 * devices}}\n" text

static void a_race_names_both_lines_the_range_and_the_wait(void **state) {
  assert_report(SCENARIO_ON(3, "thunks:\n"
                               "- fill: {out: x, value: 1, stream: side, when: device > 0}\n"
                               "- copy: {in: 'x[1:2]', out: 'y[0:1]'}"),
                RH_FINDING_RACE,
                "nothing orders line 5 and line 6, which both use x[1:2] on device 1\n"
                "  stream side: fill (line 5) writes x[0:2]\n"
                "  stream main: copy (line 6) reads x[1:2]\n"
                "  hint: put 'wait: {stream: main, for: side}' before line 6\n"
                "  the same on devices 1-2");
}

#define AROUND(between)                                                                         \
  SCENARIO_ON(2, "thunks: [all_reduce: {in: x, stream: side}, " between ", copy: {in: x, out: " \
                 "y}]")

static void each_kind_of_wait_orders_and_the_wrong_one_does_not(void **state) {
  assert_always_passes(AROUND("wait: {for: side}"));
  assert_always_passes(AROUND("record: {event: e, stream: side}, wait: {event: e}"));
  assert_always_passes(AROUND("wait: {for: side, stream: t}, wait: {for: t}"));
  assert_always_passes(AROUND("sync: {stream: side}"));
  assert_always_passes(AROUND("sync: {}"));
  assert_always_passes(AROUND("all_reduce: {in: z}")); // the communicator's order
  assert_always_passes(AROUND("wait: {for: main, stream: side}") RACES);
  assert_always_passes(AROUND("wait: {event: e}, record: {event: e, stream: side}") RACES);
  assert_always_passes(AROUND("sync: {stream: main}, sleep: {time: 1s}, barrier: {}") RACES);
  assert_always_passes("cliques: {twin: {groups: [[0, 1]], id: 1}}\n" AROUND(
      "all_reduce: {in: z, clique: twin}") RACES);
}

static void reads_and_separate_slices_do_not_race(void **state) {
  assert_always_passes(SCENARIO_ON(1, "thunks:\n"
                                      "- copy: {in: 'x[0:1]', out: 'y[0:1]', stream: side}\n"
                                      "- copy: {in: 'x[0:1]', out: 'y[1:2]'}\n"
                                      "- fill: {out: 'x[1:2]', value: 0, stream: third}"));
}

static void the_next_turn_of_a_loop_can_race_with_this_one(void **state) {
#define LOOP(more)                                                          \
  SCENARIO_ON(1,                                                            \
              "thunks: [repeat: {times: 2, do: [fill: {out: x, value: 1}, " \
              "wait: {for: main, stream: side}, copy: {in: x, out: y, stream: side}" more "]}]")
  assert_always_passes(LOOP("") RACES);
  assert_always_passes(LOOP(", wait: {for: side}"));
}

static void the_calls_of_a_group_run_at_once(void **state) {
#define SHIFT(peer, out)                                                                 \
  SCENARIO_ON(2, "thunks: [group: {do: [send: {in: x, peer: " peer "}, recv: {out: " out \
                 ", peer: " peer "}]}]")
  assert_always_passes(SHIFT("1 - rank", "x") RACES);
  assert_always_passes(SHIFT("1 - rank", "y"));
  assert_always_passes(SHIFT("rank", "x"));
  assert_always_passes(SCENARIO_ON(2, "thunks: [group: {do: [repeat: {times: 3, as: k, do: "
                                      "[all_reduce: {in: 'x[k % 2:k % 2 + 1]'}]}]}]" RACES));
  // One launch on two streams waits for both, and both wait for it.
  assert_always_passes(
      SCENARIO_ON(2, "thunks:\n"
                     "- fill: {out: x, value: 1, stream: side}\n"
                     "- group: {do: [all_reduce: {in: x}, all_reduce: {in: z, stream: side}]}\n"
                     "- copy: {in: x, out: y, stream: side}"));
}

static void a_branch_reads_on_the_host(void **state) {
  assert_always_passes(SCENARIO_ON(
      1, "thunks: [fill: {out: y, value: 0, stream: side}, while: {buffer: y, do: []}]" RACES));
  assert_always_passes(SCENARIO_ON(1, "thunks: [fill: {out: y, value: 0}, while: {buffer: y, do: "
                                      "[]}, fill: {out: y, value: 1, stream: side}]"));
}

#define BOTH(first, second, thunks)                                                             \
  SCENARIO_ON(2, "processes: 1\nprograms: [{name: a, " first " thunks: [" thunks "]}, {" second \
                 " thunks: [" thunks "]}]")
#define WRITE "fill: {out: x, value: 1}"

static void programs_are_ordered_by_after_and_by_locks_held_to_a_sync(void **state) {
  assert_always_passes(BOTH("", "", WRITE) RACES);
  assert_always_passes(BOTH("", "after: [a],", WRITE));
  assert_always_passes(
      BOTH("", "", "lock: {mutex: m}, " WRITE ", sync: {stream: main}, unlock: {mutex: m}"));
  assert_always_passes(BOTH("", "", "lock: {mutex: m}, sync: {}, " WRITE ", unlock: {mutex: m}"));
  assert_always_passes(BOTH("", "", "lock: {mutex: m}, " WRITE ", unlock: {mutex: m}") RACES);
  assert_always_passes(BOTH("exclusive_lock: true,", "", WRITE ", sync: {}"));
  assert_always_passes(BOTH("", "", "sync: {}, " WRITE ", sync: {}") RACES);
}

static void walking_through_a_buffer_takes_no_more_memory(void **state) {
#define WALK(end)                                                                   \
  "scenario: 1\ndevices: 1\nbuffers: {x: {type: u8, count: 200000, init: 0}}\n"     \
  "thunks:\n"                                                                       \
  "- repeat: {times: 200000, as: k, do: [compute: {time: 1us, out: ['x[k:k+1]']}, " \
  "record: {event: e, when: k == 1000}]}\n"                                         \
  "- wait: {event: e, stream: side}\n"                                              \
  "- compute: {time: 1us, in: ['x[0:" end "]'], stream: side}"
  const char *const scenarios[] = {WALK("1001"), WALK("1002") RACES};
  for (size_t i = 0; i < RH_LENGTH(scenarios); i++) {
    rehearsal run = rehearse("sim", scenarios[i], &(rh_cluster_options){.limits.memory = 2 << 20});
    assert_true(run.result->passed);
    rehearsal_free(&run);
  }
}

static void races_can_be_left_alone(void **state) {
  rehearsal run =
      rehearse("mock", AROUND("barrier: {}"), &(rh_cluster_options){.skips_races = true});
  assert_true(run.result->passed);
  rehearsal_free(&run);
}

static void an_undefined_element_is_traced_to_its_source(void **state) {
  assert_report(UNSET(3, "thunks:\n"
                         "- copy: {in: set, out: unset, when: device != 1}\n"
                         "- fill: {out: 'unset[0:3]', value: 1}\n"
                         "- all_gather: {in: unset, out: wide}\n"
                         "expect: {buffers: {wide: 1}}"),
                RH_FINDING_UNDEFINED_READ,
                "the expected wide[7:8] on device 0 is undefined: it comes from unset on device 1, "
                "which nothing had written\n"
                "  undefined on devices 0-2");
  assert_report(UNSET(1, "thunks: [while: {buffer: 'unset[2:3]', do: []}]"),
                RH_FINDING_UNDEFINED_READ,
                "while (line 4) reads unset[2:3] on device 0, which is undefined: nothing wrote "
                "it, and unset has no 'init'");
}

// Only element 3 of device 1 is undefined, and `where` says where it must arrive.
#define SPREADS(thunks, buffer, where)                                                             \
  do {                                                                                             \
    assert_always_passes(                                                                          \
        UNSET(2, "thunks: [fill: {out: 'unset[0:4 - device]', value: 1}, " thunks "]\n"            \
                 "expect: {buffers: {" buffer ": {equals: 1, where: '!(" where ")'}}}"));          \
    assert_always_passes(UNSET(2, "thunks: [fill: {out: 'unset[0:4 - device]', value: 1}, " thunks \
                                  "]\n"                                                            \
                                  "expect: {findings: [undefined_read], buffers: {" buffer         \
                                  ": {equals: 1, where: '" where "'}}}"));                         \
  } while (0)

static void undefined_ranges_move_as_the_values_would(void **state) {
  SPREADS("copy: {in: 'unset[2:4]', out: 'set[0:2]'}", "set", "device == 1 && i == 1");
  SPREADS("combine: {in: unset, out: set, op: max}", "set", "device == 1 && i == 3");
  SPREADS("all_reduce: {in: unset, op: max}", "unset", "i == 3");
  SPREADS("reduce: {in: unset, out: set, op: max}", "set", "device == 0 && i == 3");
  SPREADS("broadcast: {in: unset, out: set, root: 1}", "set", "i == 3");
  SPREADS("reduce_scatter: {in: unset, out: 'set[0:2]', op: max}", "set", "device == 1 && i == 1");
  SPREADS("all_to_all: {in: 'unset[2:4]', out: 'set[1:3]'}", "set", "device == 1 && i == 2");
  SPREADS("permute: {in: unset, out: set, to: 1 - rank}", "set", "device == 0 && i == 3");
  SPREADS("group: {do: [send: {in: unset, peer: 1 - rank}, recv: {out: set, peer: 1 - rank}]}",
          "set", "device == 0 && i == 3");
}

static void what_nothing_depends_on_may_be_undefined(void **state) {
  assert_always_passes(
      UNSET(2, "thunks: [all_reduce: {in: unset, out: other}, broadcast: {in: set, out: other}]\n"
               "expect: {buffers: {other: 1}}"));
}

static void a_compute_gives_no_values(void **state) {
  assert_report(UNSET(1, "thunks: [compute: {time: 1us, out: [other, unset]}, conditional: "
                         "{buffer: 'other[0:1]', branches: [[]]}]"),
                RH_FINDING_UNDEFINED_READ,
                "conditional (line 4) reads other[0:1] on device 0, which is undefined: other on "
                "device 0 has no 'init', and compute (line 4) gives it no values");
  assert_always_passes(UNSET(2,
                             "thunks: [compute: {time: 1us, out: [unset]}, all_reduce: {in: "
                             "unset}]\nexpect: {findings: [undefined_read], buffers: {unset: 0}}"));
  assert_always_passes(
      UNSET(1, "thunks: [compute: {time: 1us, out: [set]}]\nexpect: {buffers: {set: 1}}"));
}

static void an_abort_leaves_its_outputs_undefined(void **state) {
  assert_report(UNSET(2, "thunks: [all_reduce: {in: set, when: device == 0}, abort: {}]\nexpect: "
                         "{buffers: {set: 1}}"),
                RH_FINDING_UNDEFINED_READ,
                "the expected set[0:4] on device 0 is undefined: it comes from all_reduce on world "
                "(line 4), which device 0 aborted\n"
                "  undefined on device 0");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_race_names_both_lines_the_range_and_the_wait),
      cmocka_unit_test(each_kind_of_wait_orders_and_the_wrong_one_does_not),
      cmocka_unit_test(reads_and_separate_slices_do_not_race),
      cmocka_unit_test(the_next_turn_of_a_loop_can_race_with_this_one),
      cmocka_unit_test(the_calls_of_a_group_run_at_once),
      cmocka_unit_test(a_branch_reads_on_the_host),
      cmocka_unit_test(programs_are_ordered_by_after_and_by_locks_held_to_a_sync),
      cmocka_unit_test(walking_through_a_buffer_takes_no_more_memory),
      cmocka_unit_test(races_can_be_left_alone),
      cmocka_unit_test(an_undefined_element_is_traced_to_its_source),
      cmocka_unit_test(undefined_ranges_move_as_the_values_would),
      cmocka_unit_test(what_nothing_depends_on_may_be_undefined),
      cmocka_unit_test(a_compute_gives_no_values),
      cmocka_unit_test(an_abort_leaves_its_outputs_undefined),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

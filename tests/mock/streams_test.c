// What streams, events, groups and communicators order, and what they leave free.
#include "support/virtual.h"

static void streams_do_not_wait_for_one_another(void **state) {
  const char *scenario = SCENARIO_ON(1, "thunks:\n"
                                        "- compute: {time: 1ms, stream: slow}\n"
                                        "- fill: {out: y, value: 1, stream: slow}\n"
                                        "- fill: {out: y, value: 2}\n"
                                        "expect: {findings: [race], buffers: {y: 1}}");
  assert_always_passes(scenario);
}

// Were it to take the second record, that would wait for the wait.
static void a_wait_takes_the_latest_record_at_the_time_of_the_call(void **state) {
  const char *scenario = SCENARIO_ON(1, "thunks:\n"
                                        "- compute: {time: 1ms, stream: side}\n"
                                        "- fill: {out: y, value: 5, stream: side}\n"
                                        "- record: {event: e, stream: side}\n"
                                        "- wait: {event: e}\n"
                                        "- copy: {in: y, out: z}\n"
                                        "- record: {event: e}\n"
                                        "expect: {buffers: {z: 5}}");
  assert_always_passes(scenario);
}

static void a_wait_before_any_record_waits_for_nothing(void **state) {
  const char *scenario =
      SCENARIO_ON(1, "thunks: [wait: {event: e}, fill: {out: y, value: 5}, record: {event: e}]\n"
                     "expect: {buffers: {y: 5}}");
  assert_always_passes(scenario);
}

static void events_belong_to_one_program(void **state) {
  const char *scenario = SCENARIO_ON(
      2, "acquire: lazy\n"
         "cliques: {other: {groups: [[0, 1]], id: 1}}\n"
         "programs:\n"
         "- {name: first, thunks: [all_reduce: {in: x}, record: {event: e, when: device == 0}]}\n"
         "- name: second\n"
         "  thunks: [sleep: {time: 1ms}, wait: {event: e}, all_reduce: {in: y, clique: other}]\n"
         "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

static void an_async_pair_orders_both_ends(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "thunks:\n"
                     "- compute: {time: 1ms}\n"
                     "- fill: {out: y, value: 4}\n"
                     "- async_start: {as: sum, do: [compute: {time: 10us}, all_reduce: {in: y}]}\n"
                     "- async_done: {for: sum}\n"
                     "- copy: {in: y, out: z}\n"
                     "expect: {buffers: {z: 8}}");
  assert_always_passes(scenario);
}

static void a_sync_of_one_stream_ignores_the_others(void **state) {
  const char *scenario =
      WARM_SCENARIO_ON(2, "thunks:\n"
                          "- all_reduce: {in: x, stream: comm, when: device == 0}\n"
                          "- sync: {stream: main}\n"
                          "- barrier: {}\n"
                          "- all_reduce: {in: x, stream: comm, when: device == 1}\n"
                          "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

static void a_sync_of_the_device_waits_for_other_programs(void **state) {
  const char *scenario = SCENARIO_ON(
      1, "programs:\n"
         "- {name: writer, thunks: [compute: {time: 5ms}, fill: {out: y, value: 7}]}\n"
         "- {name: reader, thunks: [sleep: {time: 1ms}, sync: {}, copy: {in: y, out: z}]}\n"
         "expect: {findings: [race], buffers: {z: 7}}");
  assert_always_passes(scenario);
}

static void a_loop_that_only_polls_lets_time_pass(void **state) {
  const char *scenario =
      SCENARIO_ON(1, "programs:\n"
                     "- {name: poller, thunks: [while: {buffer: x, do: []}]}\n"
                     "- {name: sleeper, thunks: [sleep: {time: 1ms}, fill: {out: x, value: 0}]}\n"
                     "expect: {findings: [race]}");
  assert_always_passes(scenario);
}

static void a_communicator_keeps_its_order_across_streams(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- compute: {time: 1ms, stream: late, when: device == 0}\n"
                                        "- all_reduce: {in: x, stream: late, label: first}\n"
                                        "- all_reduce: {in: x, out: y, label: second}\n"
                                        "expect: {buffers: {y: 6}}");
  assert_always_passes(scenario);
}

static void a_communicator_keeps_its_order_across_programs(void **state) {
  const char *scenario = SCENARIO_ON(
      2, "acquire: lazy\n"
         "programs:\n"
         "- name: first\n"
         "  thunks: [acquire: {}, compute: {time: device * 5ms}, all_reduce: {in: x, label: a}]\n"
         "- {name: second, thunks: [sleep: {time: 1ms}, all_reduce: {in: x, out: y, label: b}]}\n"
         "expect: {buffers: {y: 6}}");
  assert_always_passes(scenario);
}

static void two_names_for_the_same_devices_share_a_communicator(void **state) {
  const char *scenario = SCENARIO_ON(2, "cliques: {pair: [[0, 1]]}\n"
                                        "thunks:\n"
                                        "- all_reduce: {in: x, when: device == 0}\n"
                                        "- all_reduce: {in: x, clique: pair, when: device == 1}\n"
                                        "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

static void communicators_with_other_ids_run_side_by_side(void **state) {
  const char *scenario = WARM_SCENARIO_ON(2, "cliques: {other: {groups: [[0, 1]], id: 1}}\n"
                                             "thunks:\n"
                                             "- all_reduce: {in: x, stream: a, when: device == 0}\n"
                                             "- all_reduce: {in: y, stream: b, clique: other}\n"
                                             "- all_reduce: {in: x, stream: a, when: device == 1}\n"
                                             "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

static void messages_of_a_pair_arrive_first_in_first_out(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- fill: {out: x, value: 10 + i}\n"
                                        "- group:\n"
                                        "    do:\n"
                                        "    - send: {in: \"x[0:1]\", peer: 1 - rank}\n"
                                        "    - send: {in: \"x[1:2]\", peer: 1 - rank}\n"
                                        "    - recv: {out: \"y[1:2]\", peer: 1 - rank}\n"
                                        "    - recv: {out: \"y[0:1]\", peer: 1 - rank}\n"
                                        "expect: {buffers: {y: [11, 10]}}");
  assert_always_passes(scenario);
}

static void a_group_may_send_to_its_own_device(void **state) {
  const char *scenario = SCENARIO_ON(
      2, "thunks: [group: {do: [send: {in: x, peer: rank}, recv: {out: y, peer: rank}]}]\n"
         "expect: {buffers: {y: device + 1}}");
  assert_always_passes(scenario);
}

static void a_group_meets_ungrouped_calls_in_any_order(void **state) {
  const char *scenario = SCENARIO_ON(
      2, "thunks:\n"
         "- group: {when: device == 0, do: [send: {in: x, peer: 1}, recv: {out: y, peer: 1}]}\n"
         "- send: {in: x, peer: 0, when: rank == 1}\n"
         "- recv: {out: y, peer: 0, when: rank == 1}\n"
         "expect: {buffers: {y: 2 - device}}");
  assert_always_passes(scenario);
}

static void a_group_spans_communicators_and_nested_groups(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "cliques: {other: {groups: [[0, 1]], id: 1}}\n"
                     "thunks:\n"
                     "- group:\n"
                     "    do:\n"
                     "    - group: {do: [all_reduce: {in: x, when: device == 0}]}\n"
                     "    - all_reduce: {in: y, clique: other}\n"
                     "    - all_reduce: {in: x, when: device == 1}\n"
                     "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

static void a_group_waits_for_all_its_streams(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- compute: {time: 1ms, stream: tx}\n"
                                        "- fill: {out: x, value: 7 + device, stream: tx}\n"
                                        "- group:\n"
                                        "    do:\n"
                                        "    - recv: {out: y, peer: 1 - rank, stream: rx}\n"
                                        "    - send: {in: x, peer: 1 - rank, stream: tx}\n"
                                        "- copy: {in: y, out: z, stream: rx}\n"
                                        "expect: {buffers: {z: 8 - device}}");
  assert_always_passes(scenario);
}

static void a_collective_holds_even_its_root_until_all_have_started(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- broadcast: {in: x, when: device == 0}\n"
                                        "- sync: {}\n"
                                        "- barrier: {}\n"
                                        "- broadcast: {in: x, when: device == 1}\n"
                                        "expect: {outcome: deadlock}");
  assert_always_passes(scenario);
}

static void overlapping_slices_are_read_before_they_are_written(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- permute: {in: x, out: x, to: 1 - rank}\n"
                                        "- fill: {out: y, value: 10 * device + i}\n"
                                        "- all_to_all: {in: y, out: y}\n"
                                        "expect:\n  findings: [race]\n"
                                        "  buffers: {x: 2 - device, y: device + 10 * i}");
  assert_always_passes(scenario);
}

static void two_senders_to_one_rank_of_a_permute_are_an_error(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks: [permute: {in: x, out: y, to: 0}]");
  assert_stops(scenario, small_limits, RH_OUTCOME_ERROR,
               "rank 0 is the target of both rank 0 and rank 1");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(streams_do_not_wait_for_one_another),
      cmocka_unit_test(a_wait_takes_the_latest_record_at_the_time_of_the_call),
      cmocka_unit_test(a_wait_before_any_record_waits_for_nothing),
      cmocka_unit_test(events_belong_to_one_program),
      cmocka_unit_test(an_async_pair_orders_both_ends),
      cmocka_unit_test(a_sync_of_one_stream_ignores_the_others),
      cmocka_unit_test(a_sync_of_the_device_waits_for_other_programs),
      cmocka_unit_test(a_loop_that_only_polls_lets_time_pass),
      cmocka_unit_test(a_communicator_keeps_its_order_across_streams),
      cmocka_unit_test(a_communicator_keeps_its_order_across_programs),
      cmocka_unit_test(two_names_for_the_same_devices_share_a_communicator),
      cmocka_unit_test(communicators_with_other_ids_run_side_by_side),
      cmocka_unit_test(messages_of_a_pair_arrive_first_in_first_out),
      cmocka_unit_test(a_group_may_send_to_its_own_device),
      cmocka_unit_test(a_group_meets_ungrouped_calls_in_any_order),
      cmocka_unit_test(a_group_spans_communicators_and_nested_groups),
      cmocka_unit_test(a_group_waits_for_all_its_streams),
      cmocka_unit_test(a_collective_holds_even_its_root_until_all_have_started),
      cmocka_unit_test(overlapping_slices_are_read_before_they_are_written),
      cmocka_unit_test(two_senders_to_one_rank_of_a_permute_are_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

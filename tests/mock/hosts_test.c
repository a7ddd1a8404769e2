// What blocks a host and what frees it: programs, locks, barriers, splits and aborts.
#include "support/virtual.h"

static void after_includes_the_implied_sync(void **state) {
  const char *scenario = SCENARIO_ON(
      2, "programs:\n"
         "- name: writer\n"
         "  where: device == 0\n"
         "  thunks: [compute: {time: 1ms, stream: side}, fill: {out: y, value: 7, stream: side}]\n"
         "- {name: reader, after: [writer], thunks: [copy: {in: y, out: z}]}\n"
         "expect: {buffers: {z: [[7, 7], [0, 0]]}}");
  assert_always_passes(scenario);
}

// The sleeps would have the devices issue the two calls in opposite orders.
static void a_clique_lock_orders_the_programs_of_a_process(void **state) {
  const char *scenario = SCENARIO_ON(
      2, "processes: 1\n"
         "programs:\n"
         "- {name: a, thunks: [sleep: {time: device * 1ms}, all_reduce: {in: x}]}\n"
         "- {name: b, thunks: [sleep: {time: (1 - device) * 1ms}, broadcast: {in: y}]}\n"
         "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

static void a_lazy_program_takes_no_clique_lock(void **state) {
  const char *scenario = SCENARIO_ON(
      2, "processes: 1\n"
         "acquire: lazy\n"
         "programs:\n"
         "- {name: a, thunks: [acquire: {}, sleep: {time: device * 1ms}, all_reduce: {in: x}]}\n"
         "- {name: b, thunks: [sleep: {time: 500us}, broadcast: {in: y}]}\n"
         "expect: {outcome: mismatch}");
  assert_always_passes(scenario);
}

// The first program's send cannot end until the second has run.
static void a_clique_lock_goes_once_the_work_is_enqueued(void **state) {
  const char *scenario =
      WARM_SCENARIO_ON(2, "processes: 1\n"
                          "programs:\n"
                          "- {name: a, thunks: [send: {in: x, peer: 1, when: rank == 0}]}\n"
                          "- {name: b, thunks: [recv: {out: y, peer: 0, when: rank == 1}]}\n"
                          "expect: {buffers: {y: device}}");
  assert_always_passes(scenario);
}

static void an_exclusive_program_keeps_others_off_its_gpu(void **state) {
  const char *scenario =
      SCENARIO_ON(1, "programs:\n"
                     "- name: a\n"
                     "  exclusive_lock: true\n"
                     "  thunks: [fill: {out: y, value: 1}, sleep: {time: 5ms}, fill: {out: y, "
                     "value: 0}, sync: {}]\n"
                     "- {name: b, thunks: [sleep: {time: 1ms}, copy: {in: y, out: z}, sync: {}]}\n"
                     "expect: {buffers: {z: 0}}");
  assert_always_passes(scenario);
}

static void a_mutex_belongs_to_its_process(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "thunks: [lock: {mutex: m}, barrier: {}, unlock: {mutex: m}]");
  assert_always_passes(scenario);
}

static void a_mutex_passes_to_every_waiter_in_turn(void **state) {
  const char *scenario = SCENARIO_ON(
      8, "processes: 1\n"
         "thunks:\n"
         "- repeat: {times: 3, do: [lock: {mutex: m}, sleep: {time: 1us}, unlock: {mutex: m}]}\n"
         "- all_reduce: {in: x}\n"
         "expect: {buffers: {x: 36}}");
  assert_always_passes(scenario);
}

static void a_barrier_waits_for_hosts_and_not_for_streams(void **state) {
  const char *scenario = WARM_SCENARIO_ON(2, "thunks:\n"
                                             "- all_reduce: {in: x, when: device == 0}\n"
                                             "- barrier: {}\n"
                                             "- all_reduce: {in: x, when: device == 1}\n"
                                             "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

static void a_barrier_holds_each_group_apart(void **state) {
  const char *scenario =
      SCENARIO_ON(4, "cliques: {pair: [[0, 1], [2, 3]]}\n"
                     "thunks: [repeat: {times: 1 + device / 2, do: [barrier: {clique: pair}]}]");
  assert_always_passes(scenario);
}

static void two_programs_of_a_device_enter_a_barrier_in_separate_rounds(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "programs:\n"
                     "- {name: a, thunks: [sleep: {time: device * 1ms}, barrier: {}]}\n"
                     "- {name: b, thunks: [sleep: {time: device * 1ms}, barrier: {}]}");
  assert_always_passes(scenario);
}

static void one_parent_is_split_again_and_again(void **state) {
  const char *scenario = SCENARIO_ON(4, "acquire: lazy\n"
                                        "cliques:\n"
                                        "  row: {groups: [[0, 1], [2, 3]], split_from: world}\n"
                                        "  column: {groups: [[0, 2], [1, 3]], split_from: world}\n"
                                        "thunks:\n"
                                        "- sleep: {time: device * 1ms}\n"
                                        "- all_reduce: {in: x, clique: row}\n"
                                        "- all_reduce: {in: x, clique: column}\n"
                                        "expect: {buffers: {x: 10}}");
  assert_always_passes(scenario);
}

// Used as it is, it would keep devices 0 and 1 out of the split that 2 and 3 wait in.
static void a_cached_clique_is_split_anew_when_a_program_prepares(void **state) {
  const char *scenario = SCENARIO_ON(
      4, "cliques: {low: [[0, 1]], halves: [[0, 1], [2, 3]]}\n"
         "programs:\n"
         "- {name: small, where: device < 2, thunks: [all_reduce: {in: y, clique: low}]}\n"
         "- name: large\n"
         "  after: [small]\n"
         "  thunks: [all_reduce: {in: y}, all_reduce: {in: x, clique: halves}]\n"
         "expect: {buffers: {x: \"device < 2 ? 3 : 7\"}}");
  assert_always_passes(scenario);
}

static void an_abort_ends_started_and_queued_calls(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "thunks:\n"
                     "- repeat: {times: 100, when: device == 0, do: [all_reduce: {in: x}]}\n"
                     "- abort: {}\n"
                     "- fill: {out: y, value: 1}\n"
                     "expect: {buffers: {y: 1}}");
  assert_always_passes(scenario);
}

static void a_watchdog_frees_a_host_that_waits(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "acquire: lazy\n"
                     "programs:\n"
                     "- name: train\n"
                     "  thunks: [acquire: {}, recv: {out: z, peer: 1 - rank}, sync: {}, fill: "
                     "{out: y, value: 1}]\n"
                     "- {name: watchdog, thunks: [sleep: {time: 1s}, abort: {}]}\n"
                     "expect: {buffers: {y: 1}}");
  assert_always_passes(scenario);
}

static void a_clique_made_after_an_abort_starts_afresh(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- broadcast: {in: y, when: device == 0}\n"
                                        "- abort: {}\n"
                                        "- acquire: {}\n"
                                        "- all_reduce: {in: x}\n"
                                        "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

static void a_withdrawn_call_disagrees_with_nobody(void **state) {
  const char *scenario = WARM_SCENARIO_ON(
      2, "thunks:\n"
         "- sequential: {when: device == 0, do: [all_reduce: {in: x}, abort: {}]}\n"
         "- sleep: {time: 1ms}\n"
         "- broadcast: {in: x, when: device == 1}\n"
         "expect: {outcome: deadlock}");
  assert_always_passes(scenario);
}

static void an_abort_leaves_the_rest_of_a_group_running(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "cliques: {other: {groups: [[0, 1]], id: 1}}\n"
                     "thunks:\n"
                     "- group:\n"
                     "    when: device == 0\n"
                     "    do: [send: {in: y, peer: 1, clique: other}, all_reduce: {in: x}]\n"
                     "- abort: {clique: other}\n"
                     "- sleep: {time: 1ms}\n"
                     "- all_reduce: {in: x, when: device == 1}\n"
                     "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(after_includes_the_implied_sync),
      cmocka_unit_test(a_clique_lock_orders_the_programs_of_a_process),
      cmocka_unit_test(a_lazy_program_takes_no_clique_lock),
      cmocka_unit_test(a_clique_lock_goes_once_the_work_is_enqueued),
      cmocka_unit_test(an_exclusive_program_keeps_others_off_its_gpu),
      cmocka_unit_test(a_mutex_belongs_to_its_process),
      cmocka_unit_test(a_mutex_passes_to_every_waiter_in_turn),
      cmocka_unit_test(a_barrier_waits_for_hosts_and_not_for_streams),
      cmocka_unit_test(a_barrier_holds_each_group_apart),
      cmocka_unit_test(two_programs_of_a_device_enter_a_barrier_in_separate_rounds),
      cmocka_unit_test(one_parent_is_split_again_and_again),
      cmocka_unit_test(a_cached_clique_is_split_anew_when_a_program_prepares),
      cmocka_unit_test(an_abort_ends_started_and_queued_calls),
      cmocka_unit_test(a_watchdog_frees_a_host_that_waits),
      cmocka_unit_test(a_clique_made_after_an_abort_starts_afresh),
      cmocka_unit_test(a_withdrawn_call_disagrees_with_nobody),
      cmocka_unit_test(an_abort_leaves_the_rest_of_a_group_running),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

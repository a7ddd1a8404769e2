// Hosts that run far ahead are held back, which must neither fake a hang nor hide one; and the
// budgets that end a run.
#include "support/virtual.h"

// Five thousand calls are more than a host is let go for without the wait graph's say.
static void a_host_may_run_far_ahead_of_a_peer_that_waits_for_it(void **state) {
  const char *scenario =
      WARM_SCENARIO_ON(2, "thunks:\n"
                          "- repeat: {times: 5000, when: device == 0, do: [all_reduce: {in: y}]}\n"
                          "- barrier: {}\n"
                          "- repeat: {times: 5000, when: device == 1, do: [all_reduce: {in: y}]}");
  assert_always_passes(scenario);
}

static void the_awaited_call_may_lie_far_ahead_on_another_stream(void **state) {
  const char *scenario =
      WARM_SCENARIO_ON(2, "cliques: {other: {groups: [[0, 1]], id: 1}}\n"
                          "thunks:\n"
                          "- all_reduce: {in: x, clique: other, when: device == 1}\n"
                          "- repeat: {times: 5000, do: [all_reduce: {in: y}]}\n"
                          "- all_reduce: {in: x, clique: other, stream: side, when: device == 0}\n"
                          "expect: {buffers: {x: 3}}");
  assert_always_passes(scenario);
}

static void a_mismatch_is_not_hidden_by_a_hang_that_holds_the_hosts_back(void **state) {
  const char *scenario =
      WARM_SCENARIO_ON(2, "cliques: {other: {groups: [[0, 1]], id: 1}}\n"
                          "thunks:\n"
                          "- repeat: {times: 100, do: [send: {in: x, peer: 1 - rank}]}\n"
                          "- broadcast: {in: y, root: rank, clique: other, stream: side}\n"
                          "expect: {outcome: mismatch}");
  assert_always_passes(scenario);
}

static void a_hang_in_a_billion_turns_is_found_at_once(void **state) {
  const char *scenario = SCENARIO_ON(
      4, "thunks:\n"
         "- repeat:\n"
         "    times: \"device == 2 ? 5 : 1000000000\"\n"
         "    do: [all_reduce: {in: y, stream: comm}, wait: {for: comm}, compute: {time: 1us}]\n"
         "expect: {outcome: deadlock}");
  assert_always_passes(scenario);
}

static void a_cycle_in_a_billion_turns_is_found_at_once(void **state) {
  const char *scenario = WARM_SCENARIO_ON(
      2, "thunks:\n"
         "- repeat:\n"
         "    times: 1000000000\n"
         "    do: [send: {in: x, peer: 1 - rank}, recv: {out: y, peer: 1 - rank}]");
  // The search for a verdict, with sends buffered, goes on until the steps run out.
  rehearsal run = rehearse("sim", scenario, &(rh_cluster_options){.limits.steps = 50000});
  assert_contains(finding_of(&run, RH_FINDING_DEADLOCK)->message, "wait cycle");
  rehearsal_free(&run);
}

// Device 1 may yet call on `other`, but only behind a stream that is stuck.
static void a_skipped_call_in_a_billion_turns_on_two_streams_is_found_at_once(void **state) {
  const char *scenario = SCENARIO_ON(
      2, "cliques: {other: {groups: [[0, 1]], id: 1}}\n"
         "thunks:\n"
         "- repeat:\n"
         "    times: 1000000000\n"
         "    as: step\n"
         "    do:\n"
         "    - compute: {time: 1us}\n"
         "    - all_reduce: {in: y, clique: other, stream: comm, when: device == 0 && step == 5}\n"
         "    - all_reduce: {in: z, stream: comm}\n"
         "expect: {outcome: deadlock}");
  assert_always_passes(scenario);
}

static void a_mismatch_in_a_billion_turns_is_found_at_once(void **state) {
  const char *scenario = SCENARIO_ON(
      3, "thunks:\n"
         "- repeat: {times: 1000000000, when: device < 2, do: [broadcast: {in: y, root: rank}]}\n"
         "expect: {outcome: mismatch}");
  assert_always_passes(scenario);
}

#define ENDLESS SCENARIO_ON(2, "thunks: [while: {buffer: x, do: [all_reduce: {in: y}]}]")

// Its 40,000 calls would take several times the limit if all were pending at once.
static void memory_does_not_grow_with_the_turns_of_a_loop(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "thunks:\n"
                     "- repeat:\n"
                     "    times: 10000\n"
                     "    do: [all_reduce: {in: y, stream: comm}, wait: {for: comm}]");
  rehearsal run = rehearse("sim", scenario, &(rh_cluster_options){.limits.memory = 1 << 20});
  assert_true(run.result->passed);
  assert_int_equal(run.result->op_total, 40000);
  rehearsal_free(&run);
}

static void an_endless_loop_runs_out_of_steps(void **state) {
  assert_stops(ENDLESS, (rh_limits){.steps = 1000}, RH_OUTCOME_LIMIT, "step limit");
}

static void an_endless_loop_runs_out_of_time(void **state) {
  assert_stops(ENDLESS, (rh_limits){.steps = 100000000, .time = 2000000}, RH_OUTCOME_LIMIT,
               "time limit");
}

// The last device would fail to set up.
static void setting_up_runs_out_of_time(void **state) {
  assert_stops("scenario: 1\ndevices: 4096\nthunks: []\n"
               "buffers: {x: {type: i8, count: 1, init: 'device == 4095 ? 0.5 : 0'}}",
               (rh_limits){.time = 1}, RH_OUTCOME_LIMIT, "time limit");
}

static void calls_that_pile_up_run_out_of_memory(void **state) {
  const char *scenario = WARM_SCENARIO_ON(
      2, "thunks:\n"
         "- repeat: {times: 1000000, when: device == 0, do: [all_reduce: {in: y}]}\n"
         "- barrier: {}\n"
         "- all_reduce: {in: y}");
  assert_stops(scenario, (rh_limits){.memory = 1 << 20}, RH_OUTCOME_LIMIT, "memory limit");
}

static void the_copy_of_an_overlapping_input_counts_against_the_limit(void **state) {
  const char *scenario = "scenario: 1\n"
                         "devices: 1\n"
                         "buffers: {x: {type: u8, count: 1MiB}}\n"
                         "thunks: [combine: {in: 'x[1:1MiB]', out: 'x[0:1MiB-1]'}]";
  rehearsal run = rehearse("mock", scenario, &(rh_cluster_options){.limits.memory = 3 << 19});
  assert_int_equal(run.result->outcome, RH_OUTCOME_LIMIT);
  assert_int_equal(run.result->reason, RH_REASON_MEMORY_LIMIT);
  rehearsal_free(&run);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_host_may_run_far_ahead_of_a_peer_that_waits_for_it),
      cmocka_unit_test(the_awaited_call_may_lie_far_ahead_on_another_stream),
      cmocka_unit_test(a_mismatch_is_not_hidden_by_a_hang_that_holds_the_hosts_back),
      cmocka_unit_test(a_hang_in_a_billion_turns_is_found_at_once),
      cmocka_unit_test(a_cycle_in_a_billion_turns_is_found_at_once),
      cmocka_unit_test(a_skipped_call_in_a_billion_turns_on_two_streams_is_found_at_once),
      cmocka_unit_test(a_mismatch_in_a_billion_turns_is_found_at_once),
      cmocka_unit_test(memory_does_not_grow_with_the_turns_of_a_loop),
      cmocka_unit_test(an_endless_loop_runs_out_of_steps),
      cmocka_unit_test(an_endless_loop_runs_out_of_time),
      cmocka_unit_test(setting_up_runs_out_of_time),
      cmocka_unit_test(calls_that_pile_up_run_out_of_memory),
      cmocka_unit_test(the_copy_of_an_overlapping_input_counts_against_the_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

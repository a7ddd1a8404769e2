// How the simulator puts costs together, and what it does without a payload.
#include <stdio.h>

#include "base/units.h"
#include "support/virtual.h"

// Launches cost nothing, and a sum of x over two devices takes 100 us.
#define PLAIN_MACHINE            \
  "machine:\n"                   \
  "  host: {launch_time: 0us}\n" \
  "  nvlink: {latency: 100us, hop_latency: 0us, bandwidth: 1e15, switch_reduction_bandwidth: 0}\n"

// In whole microseconds, since even these transfers spend a nanosecond on the wire.
static rh_nanoseconds time_of(const char *scenario) {
  rehearsal run = rehearse("sim", scenario, NULL);
  assert_true(run.result->passed);
  const rh_nanoseconds time = rh_result_time(run.result);
  rehearsal_free(&run);
  return time - time % RH_MICROSECOND;
}

// Azure's AI-benchmarking-guide measured 4029 us on the eight H100s of an ND H100 v5.
static void a_gibibyte_sums_near_the_measured_time_in_a_mebibyte(void **state) {
  const char *scenario = "scenario: 1\n"
                         "devices: 8\n"
                         "buffers: {x: {type: f32, count: 1GiB / 4, init: 1}}\n"
                         "thunks: [all_reduce: {in: x}]";
  rehearsal run = rehearse("sim", scenario, &(rh_cluster_options){.limits.memory = 1 << 20});
  assert_true(run.result->passed);
  assert_int_equal(run.result->clock, RH_CLOCK_SIMULATED);
  assert_in_range(rh_result_time(run.result), 4029 * 970, 4029 * 1030);
  rehearsal_free(&run);
}

static void work_overlaps_only_on_different_streams(void **state) {
  const char *in_turn =
      SCENARIO_ON(2, PLAIN_MACHINE "thunks: [all_reduce: {in: x}, compute: {time: 70us}]");
  const char *at_once = SCENARIO_ON(
      2, PLAIN_MACHINE "thunks: [all_reduce: {in: x, stream: comm}, compute: {time: 70us}]");
  assert_int_equal(time_of(in_turn), 170 * RH_MICROSECOND);
  assert_int_equal(time_of(at_once), 100 * RH_MICROSECOND);
}

static void calls_on_one_communicator_do_not_overlap(void **state) {
  const char *scenario = SCENARIO_ON(
      2, PLAIN_MACHINE "thunks: [all_reduce: {in: x, stream: comm}, all_reduce: {in: y}]");
  assert_int_equal(time_of(scenario), 200 * RH_MICROSECOND);
}

static void a_collective_waits_for_its_latest_rank(void **state) {
  const char *scenario = SCENARIO_ON(
      2, PLAIN_MACHINE
      "thunks:\n"
      "- repeat:\n"
      "    times: 2\n"
      "    as: step\n"
      "    do: [sleep: {time: 1ms, when: step == device}, all_reduce: {in: x}, sync: {}]");
  assert_int_equal(time_of(scenario), 2200 * RH_MICROSECOND);
}

static void a_barrier_lets_go_when_the_last_host_comes(void **state) {
  const char *scenario = SCENARIO_ON(2, PLAIN_MACHINE "thunks:\n"
                                                      "- sleep: {time: device * 1ms}\n"
                                                      "- barrier: {}\n"
                                                      "- compute: {time: 5us, when: device == 0}");
  assert_int_equal(time_of(scenario), 1005 * RH_MICROSECOND);
}

static void a_slow_host_starves_its_stream(void **state) {
  const char *scenario =
      SCENARIO_ON(1, "machine: {host: {launch_time: 10us}}\n"
                     "thunks: [repeat: {times: 100, do: [compute: {time: 1us}]}]");
  assert_int_equal(time_of(scenario), (99 * 10 + 1) * RH_MICROSECOND);
}

// The last rank to arrive is device 0, though its host is run first.
static void a_clique_is_made_when_its_latest_rank_comes(void **state) {
  const char *scenario =
      WARM_SCENARIO_ON(2, "machine: {host: {launch_time: 10us}}\nacquire: lazy\n"
                          "thunks:\n"
                          "- repeat: {times: 5, when: device == 0, do: [compute: {time: 1us}]}\n"
                          "- acquire: {}\n"
                          "- sleep: {time: 1ms, when: device == 1}");
  assert_int_equal(time_of(scenario), (5 * 10 + 1000) * RH_MICROSECOND);
}

// Whichever device has the launches to make, the other takes the mutex first.
static void the_host_that_comes_first_gets_the_mutex(void **state) {
  for (int late = 0; late < 2; late++) {
    char scenario[1024];
    snprintf(scenario, sizeof scenario,
             SCENARIO_ON(2, "machine: {host: {launch_time: 10us}}\nprocesses: 1\n"
                            "thunks:\n"
                            "- repeat: {times: 5, when: device == %d, do: [compute: {time: 1us}]}\n"
                            "- lock: {mutex: m}\n- sleep: {time: 1ms}\n- unlock: {mutex: m}"),
             late);
    assert_int_equal(time_of(scenario), 2000 * RH_MICROSECOND);
  }
}

static void a_send_is_buffered_whichever_rank_is_run_first(void **state) {
  for (int sender = 0; sender < 2; sender++) {
    char scenario[1024];
    snprintf(scenario, sizeof scenario,
             SCENARIO_ON(2, PLAIN_MACHINE "params: {from: %d}\n"
                                          "assume: {send_buffering: 1KiB, " CONNECTED "}\n"
                                          "thunks:\n"
                                          "- send: {in: x, peer: 1 - from, when: device == from}\n"
                                          "- recv: {out: x, peer: from, when: device != from}\n"
                                          "- compute: {time: 1ms, when: device == from}"),
             sender);
    assert_int_equal(time_of(scenario) / (10 * RH_MICROSECOND), 100);
  }
}

#define JITTERY(assignment)                              \
  "scenario: 1\ndevices: {assignment: " assignment "}\n" \
  "faults: [jitter: {compute: 0.2}]\nthunks: [compute: {time: 1ms}]"

static void jitter_does_not_follow_the_numbers_of_devices(void **state) {
  assert_int_not_equal(time_of(JITTERY("[[0], [1]]")), 1000 * RH_MICROSECOND);
  assert_int_equal(time_of(JITTERY("[[0], [1]]")), time_of(JITTERY("[[5], [2]]")));
}

static rh_verdict verdict_on(const rh_result *result, const char *subject) {
  size_t i = 0;
  while (i < result->checks.count && strcmp(result->checks.items[i].subject, subject) != 0)
    i++;
  require(i < result->checks.count, "nothing is said about %s", subject);
  return result->checks.items[i].verdict;
}

static void only_what_steers_is_computed(void **state) {
  const char *scenario =
      SCENARIO_ON(2, PLAIN_MACHINE
                  "thunks:\n"
                  "- all_reduce: {in: x, out: y}\n"
                  "- conditional: {buffer: y, branches: [[], [], [], [compute: {time: 1ms}], []]}\n"
                  "expect: {buffers: {y: 3, z: 99}}");
  rehearsal run = rehearse("sim", scenario, NULL);
  assert_int_equal(rh_result_time(run.result) / RH_MICROSECOND, 1100);
  assert_int_equal(verdict_on(run.result, "buffer y"), RH_PASSED);
  assert_int_equal(verdict_on(run.result, "buffer z"), RH_NOT_CHECKED);
  rehearsal_free(&run);
}

static bool same_ops(const rh_result *a, const rh_result *b) {
  bool same = a->ops.count == b->ops.count;
  for (size_t i = 0; same && i < a->ops.count; i++) {
    const rh_op *first = &a->ops.items[i];
    const rh_op *second = &b->ops.items[i];
    same = first->device.value == second->device.value && first->enqueued == second->enqueued &&
           first->started == second->started && first->finished == second->finished;
  }
  return same;
}

// Who gets the mutex first is a tie, which the seed breaks.
static void the_same_seed_gives_the_same_ops(void **state) {
  const char *scenario = SCENARIO_ON(
      8, "processes: 1\n"
         "thunks: [lock: {mutex: m}, sleep: {time: 1us}, unlock: {mutex: m}, all_reduce: {in: x}]");
  rehearsal first = rehearse("sim", scenario, &(rh_cluster_options){.seed = 7});
  rehearsal again = rehearse("sim", scenario, &(rh_cluster_options){.seed = 7});
  rehearsal other = rehearse("sim", scenario, &(rh_cluster_options){.seed = 8});
  assert_true(same_ops(first.result, again.result));
  assert_false(same_ops(first.result, other.result));
  rehearsal_free(&first);
  rehearsal_free(&again);
  rehearsal_free(&other);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_gibibyte_sums_near_the_measured_time_in_a_mebibyte),
      cmocka_unit_test(work_overlaps_only_on_different_streams),
      cmocka_unit_test(calls_on_one_communicator_do_not_overlap),
      cmocka_unit_test(a_collective_waits_for_its_latest_rank),
      cmocka_unit_test(a_barrier_lets_go_when_the_last_host_comes),
      cmocka_unit_test(a_slow_host_starves_its_stream),
      cmocka_unit_test(a_clique_is_made_when_its_latest_rank_comes),
      cmocka_unit_test(the_host_that_comes_first_gets_the_mutex),
      cmocka_unit_test(a_send_is_buffered_whichever_rank_is_run_first),
      cmocka_unit_test(jitter_does_not_follow_the_numbers_of_devices),
      cmocka_unit_test(only_what_steers_is_computed),
      cmocka_unit_test(the_same_seed_gives_the_same_ops),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

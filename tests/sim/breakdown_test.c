// The split of a run's time, its critical path, its links and its algorithms.
#include "support/virtual.h"

// Launches cost nothing, and a sum of x takes 100 us.
#define PLAIN                                                                                  \
  "machine: {host: {launch_time: 0us}, nvlink: {latency: 100us, hop_latency: 0us, bandwidth: " \
  "1e15}, nccl: {algorithm: ring, protocol: ll}}\n"

static int64_t microseconds(double nanoseconds) {
  return (int64_t)(nanoseconds / 1000 + 0.5);
}

static void assert_split(rh_time_split split, int compute, int communication, int waiting) {
  assert_int_equal(microseconds(split.compute), compute);
  assert_int_equal(microseconds(split.communication), communication);
  assert_int_equal(microseconds(split.waiting), waiting);
}

static void assert_step(const rh_path_step *step, uint32_t line, int device, rh_activity activity,
                        int time) {
  assert_int_equal(rh_thunk_get_info(step->site.thunk)->line, line);
  assert_int_equal(step->device.value, device);
  assert_int_equal(step->activity, activity);
  assert_int_equal(microseconds((double)step->time), time);
}

static void assert_path_spans_the_run(const rh_result *result) {
  rh_nanoseconds sum = 0;
  for (size_t i = 0; i < result->answers->critical_path.count; i++)
    sum += result->answers->critical_path.items[i].time;
  assert_int_equal(sum, rh_result_time(result));
}

static void only_what_no_kernel_hides_is_exposed(void **state) {
  rehearsal run = rehearse("sim",
                           SCENARIO_ON(2, PLAIN "thunks:\n"
                                                "- compute: {time: 20us + device * 200us}\n"
                                                "- wait: {for: main, stream: comm}\n"
                                                "- all_reduce: {in: x, stream: comm}\n"
                                                "- compute: {time: 30us}\n"
                                                "- compute: {time: 10us, stream: side}"),
                           NULL);
  const rh_answers *answers = run.result->answers;
  assert_split(answers->devices.items[0].split, 50, 100, 170);
  assert_split(answers->devices.items[1].split, 250, 70, 0);
  assert_split(answers->mean, 150, 85, 85);
  assert_int_equal(answers->critical_path.count, 2);
  assert_step(&answers->critical_path.items[0], 6, 1, RH_ACTIVITY_COMPUTE, 220);
  assert_step(&answers->critical_path.items[1], 8, 1, RH_ACTIVITY_COMMUNICATION, 100);
  rehearsal_free(&run);
}

static void the_path_crosses_syncs_sleeps_barriers_and_mutexes(void **state) {
  rehearsal run = rehearse("sim",
                           SCENARIO_ON(3, PLAIN "processes: 1\n"
                                                "thunks:\n"
                                                "- compute: {time: 40us, when: device == 2}\n"
                                                "- sync: {}\n"
                                                "- barrier: {}\n"
                                                "- lock: {mutex: m, when: device < 2}\n"
                                                "- sleep: {time: 1ms, when: device == 0}\n"
                                                "- unlock: {mutex: m, when: device < 2}\n"
                                                "- compute: {time: 7us, when: device == 1}"),
                           NULL);
  const rh_path_step *path = run.result->answers->critical_path.items;
  assert_int_equal(run.result->answers->critical_path.count, 3);
  assert_step(&path[0], 7, 2, RH_ACTIVITY_COMPUTE, 40);
  assert_step(&path[1], 11, 0, RH_ACTIVITY_HOST, 1000);
  assert_step(&path[2], 13, 1, RH_ACTIVITY_COMPUTE, 7);
  rehearsal_free(&run);
}

static void a_slow_host_is_on_the_path(void **state) {
  rehearsal run =
      rehearse("sim",
               SCENARIO_ON(1, "machine: {host: {launch_time: 10us}}\n"
                              "thunks: [repeat: {times: 100, do: [compute: {time: 1us}]}]"),
               NULL);
  assert_step(&run.result->answers->critical_path.items[0], 5, 0, RH_ACTIVITY_HOST, 990);
  assert_path_spans_the_run(run.result);
  rehearsal_free(&run);
}

static void a_long_path_is_summed_in_little_memory(void **state) {
  const char *scenario = SCENARIO_ON(4, PLAIN "thunks:\n"
                                              "- repeat:\n"
                                              "    times: 40000\n"
                                              "    do:\n"
                                              "    - compute: {time: 10us + (device == 3) * 5us}\n"
                                              "    - all_reduce: {in: x}");
  rehearsal run = rehearse("sim", scenario, &(rh_cluster_options){.limits.memory = 5 << 20});
  assert_true(run.result->passed);
  uint64_t kernels = 0;
  rh_nanoseconds computing = 0;
  for (size_t i = 0; i < run.result->answers->critical_path.count; i++) {
    const rh_path_step *step = &run.result->answers->critical_path.items[i];
    assert_int_equal(step->device.value, 3);
    kernels += step->activity == RH_ACTIVITY_COMPUTE ? step->calls : 0;
    computing += step->activity == RH_ACTIVITY_COMPUTE ? step->time : 0;
  }
  assert_in_range(run.result->answers->critical_path.count, 2, 100);
  assert_int_equal(kernels, 40000);
  assert_int_equal(computing, 40000 * 15000);
  assert_path_spans_the_run(run.result);
  rehearsal_free(&run);
}

static void the_busiest_link_comes_first(void **state) {
  const char *scenario =
      "scenario: 1\ndevices: 24\nbuffers: {a: {type: u8, count: 1GB}, b: {type: u8, count: 1GB}}\n"
      "thunks: [group: {do: [send: {in: a, peer: 9, when: rank % 16 == 2},"
      " recv: {out: a, peer: 2, when: rank == 9}, recv: {out: b, peer: 18, when: rank == 9}]}]";
  rehearsal run = rehearse("sim", scenario, NULL);
  const rh_link_use *links = run.result->answers->links.items;
  assert_int_equal(run.result->answers->links.count, 3);
  assert_string_equal(links[0].name, "node 1 nic 1 in");
  assert_string_equal(links[1].name, "node 0 nic 2 out");
  assert_true(links[0].bytes == 2e9 && links[0].utilisation > 0.99 && links[1].utilisation < 0.51);
  assert_true((double)links[0].shared > 0.99 * (double)rh_result_time(run.result));
  assert_int_equal(links[1].shared, 0);
  rehearsal_free(&run);
}

static void each_size_has_its_algorithm(void **state) {
  const char *scenario =
      "scenario: 1\ndevices: 16\ncliques: {node: \"[2,8]<=[16]\"}\nbuffers: {a: {count: 1GiB}}\n"
      "thunks: [repeat: {times: 3, as: k, do: [all_reduce: {clique: node, in: \"a[0:k ? 1GiB : "
      "1]\"}]}]";
  rehearsal run = rehearse("sim", scenario, NULL);
  const rh_algorithm_use *uses = run.result->answers->algorithms.items;
  assert_int_equal(run.result->answers->algorithms.count, 2);
  assert_string_equal(uses[0].algorithm, "ring");
  assert_string_equal(uses[0].protocol, "ll");
  assert_int_equal(uses[0].transfers, 2);
  assert_string_equal(uses[1].algorithm, "nvls");
  assert_int_equal(uses[1].transfers, 4);
  rehearsal_free(&run);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(only_what_no_kernel_hides_is_exposed),
      cmocka_unit_test(the_path_crosses_syncs_sleeps_barriers_and_mutexes),
      cmocka_unit_test(a_slow_host_is_on_the_path),
      cmocka_unit_test(a_long_path_is_summed_in_little_memory),
      cmocka_unit_test(the_busiest_link_comes_first),
      cmocka_unit_test(each_size_has_its_algorithm),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

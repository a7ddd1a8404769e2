// Throttling hosts bounds memory, and changes no simulated time.
#include <stdio.h>

#include "base/units.h"
#include "support/virtual.h"

static rehearsal run_within(const char *scenario, uint64_t memory) {
  return rehearse("sim with no compiling", scenario,
                  &(rh_cluster_options){.limits.memory = memory});
}

static rh_nanoseconds time_when_held(const char *scenario, uint64_t memory) {
  rehearsal run = run_within(scenario, memory);
  assert_int_equal(run.result->outcome, RH_OUTCOME_COMPLETED);
  assert_true(run.throttle_count > 0);
  const rh_nanoseconds time = rh_result_time(run.result);
  rehearsal_free(&run);
  return time;
}

#define SUMS(thunks)                                               \
  "scenario: 1\ndevices: 2\nmachine: {host: {launch_time: 0us}}\n" \
  "cliques: {other: {groups: [[0, 1]], id: 1}}\n"                  \
  "buffers: {x: {type: u8, count: 64MiB}, y: {type: u8, count: 16GiB}}\nthunks:\n" thunks
#define SMALL_SUMS "- repeat: {times: 5000, do: [all_reduce: {in: x}]}\n"
#define LARGE_SUM "- all_reduce: {in: y, clique: other, stream: side}\n"

// Launches are free, so the large sum shares links with the first small ones wherever it stands.
static void throttling_a_host_changes_no_time(void **state) {
  const rh_nanoseconds time = time_when_held(SUMS(LARGE_SUM SMALL_SUMS SMALL_SUMS), 0);
  assert_true(time > time_when_held(SUMS(SMALL_SUMS SMALL_SUMS), 0));
  assert_int_equal(time_when_held(SUMS(SMALL_SUMS LARGE_SUM SMALL_SUMS), 0), time);
  assert_int_equal(time_when_held(SUMS(SMALL_SUMS LARGE_SUM SMALL_SUMS), 16 << 20), time);
}

// The long kernel starts at once, though 5,000 others are launched before it.
static void a_kernel_for_an_idle_stream_is_not_held_up(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "machine: {host: {launch_time: 0us}}\n"
                     "thunks:\n"
                     "- repeat: {times: 5000, do: [compute: {time: 10us, stream: side}]}\n"
                     "- compute: {time: 60ms}\n"
                     "- repeat: {times: 5000, do: [compute: {time: 1us}]}");
  assert_int_equal(time_when_held(scenario, 0), 65000 * RH_MICROSECOND);
  assert_int_equal(time_when_held(scenario, 8 << 20), 65000 * RH_MICROSECOND);
}

// Each group of `size` GPUs starts a large sum beside the first of many small ones.
static rh_nanoseconds time_of_groups(int gpus, int size, uint64_t memory) {
  char scenario[1024];
  snprintf(scenario, sizeof scenario,
           "scenario: 1\nparams: {gpus: %d, size: %d}\ndevices: gpus\n"
           "cliques: {one: '[gpus/size,size]<=[gpus]', "
           "two: {groups: '[gpus/size,size]<=[gpus]', id: 1}}\n"
           "buffers: {x: {type: u8, count: 64MiB}, y: {type: u8, count: 4GiB}}\n"
           "thunks:\n"
           "- repeat: {times: 100, do: [all_reduce: {in: x, clique: one, stream: a}]}\n"
           "- all_reduce: {in: y, clique: two, stream: b}\n"
           "- repeat: {times: 5, do: [all_reduce: {in: x, clique: one, stream: a}]}",
           gpus, size);
  return time_when_held(scenario, memory);
}

// In 64 MiB, the window of 512 hosts is as narrow as that of 8,192 hosts in any memory.
static void independent_groups_take_the_same_time_however_many_there_are(void **state) {
  assert_int_equal(time_of_groups(512, 2, 64 << 20), time_of_groups(2, 2, 0));
  assert_int_equal(time_of_groups(512, 8, 64 << 20), time_of_groups(8, 8, 0));
}

static void the_memory_limit_changes_no_time(void **state) {
  assert_int_equal(time_of_groups(16, 16, 2 << 20), time_of_groups(16, 16, 0));
}

static void a_job_whose_time_needs_more_memory_ends_as_limit(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "thunks: [repeat: {times: 20000, do: [compute: {time: 1ms}]}, "
                     "compute: {time: 1ms, stream: side}]");
  rehearsal run = run_within(scenario, 4 << 20);
  assert_int_equal(run.result->outcome, RH_OUTCOME_LIMIT);
  assert_int_equal(run.result->reason, RH_REASON_MEMORY_LIMIT);
  rehearsal_free(&run);
}

#define AFTER_A_LONG_LOOP(thunks)                                                       \
  SCENARIO_ON(2, "thunks: [repeat: {times: 20000, do: [compute: {time: 1ms}]}, " thunks \
                 ", compute: {time: 1ms, stream: side}]")

// The same job fits once its last kernel has to wait for the loop.
static void a_host_is_throttled_while_its_later_work_must_wait(void **state) {
  static const char *const scenarios[] = {
      AFTER_A_LONG_LOOP("wait: {stream: side, for: main}"),
      AFTER_A_LONG_LOOP("record: {event: e}, wait: {stream: side, event: e}"),
      AFTER_A_LONG_LOOP("wait: {stream: middle, for: main}, wait: {stream: side, for: middle}"),
      AFTER_A_LONG_LOOP("async_start: {as: a, do: []}, async_done: {for: a, stream: side}"),
      AFTER_A_LONG_LOOP("graph: {do: [compute: {time: 0, stream: side}]}"),
      AFTER_A_LONG_LOOP("barrier: {}, sync: {stream: main}"),
      AFTER_A_LONG_LOOP("sync: {}"),
  };
  for (size_t i = 0; i < RH_LENGTH(scenarios); i++)
    assert_int_equal(time_when_held(scenarios[i], 4 << 20) / (1000 * RH_MICROSECOND), 20001);
}

// Device 1 leaves the barrier as soon as device 0 has launched its loop, and then launches its own.
static void a_host_that_another_waits_for_is_let_go(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "machine: {host: {launch_time: 1us}}\n"
                     "thunks:\n"
                     "- repeat: {times: 1000, when: device == 0, do: [compute: {time: 1ms}]}\n"
                     "- barrier: {}\n"
                     "- compute: {time: 2s, when: device == 1}");
  assert_int_equal(time_when_held(scenario, 0), 2001001 * RH_MICROSECOND);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(throttling_a_host_changes_no_time),
      cmocka_unit_test(a_kernel_for_an_idle_stream_is_not_held_up),
      cmocka_unit_test(independent_groups_take_the_same_time_however_many_there_are),
      cmocka_unit_test(the_memory_limit_changes_no_time),
      cmocka_unit_test(a_job_whose_time_needs_more_memory_ends_as_limit),
      cmocka_unit_test(a_host_is_throttled_while_its_later_work_must_wait),
      cmocka_unit_test(a_host_that_another_waits_for_is_let_go),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

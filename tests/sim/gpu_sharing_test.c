// Kernels and communication that run at once on one GPU.
#include "support/virtual.h"

// Hosts take no time here, so that work on different streams starts together.
#define ON(devices, machine, thunks)                                         \
  "scenario: 1\ndevices: " #devices "\nassume: {" CONNECTED "}\n"            \
  "machine: {host: {launch_time: 0, message_launch_time: 0}, " machine "}\n" \
  "buffers: {x: {type: u8, count: 8GiB}}\nthunks: [" thunks "]\n"

#define LARGE(stream) "compute: {flops: 2e12, stream: " stream "}"
#define SMALL(stream) \
  "compute: {attention: {length: 2048, heads: 2, head_size: 128}, stream: " stream "}"
#define COPYING "compute: {bytes: 6GB}"
#define BROADCAST "broadcast: {in: x, stream: comm}"

// Of the first device's op of the thunk with that index.
static double op_time(const char *scenario, uint32_t thunk) {
  rehearsal run = rehearse("sim", scenario, NULL);
  assert_true(run.result->passed);
  rh_nanoseconds time = 0;
  for (const rh_op *op = run.result->ops.items; op < run.result->ops.items + run.result->ops.count;
       op++)
    if (op->device.value == 0 && rh_thunk_get_info(op->site.thunk)->index == thunk)
      time = op->finished - op->started;
  rehearsal_free(&run);
  assert_int_not_equal(time, 0);
  return (double)time;
}

#define assert_ratio(a, b, ratio) assert_in_range(1000 * (a) / (b), 980 * (ratio), 1020 * (ratio))

static void large_kernels_take_as_long_as_one_after_another(void **state) {
  const double alone = op_time(ON(1, "", LARGE("a")), 0);
  assert_ratio(op_time(ON(1, "", LARGE("a") "," LARGE("b") "," LARGE("c") "," LARGE("d")), 0),
               alone, 4);
}

static void a_kernel_speeds_up_when_the_other_ends(void **state) {
  const double alone = op_time(ON(1, "", LARGE("a")), 0);
#define UNEQUAL ON(1, "", LARGE("a") ", compute: {flops: 6e12, stream: b}")
  assert_ratio(op_time(UNEQUAL, 0), alone, 2);
  assert_ratio(op_time(UNEQUAL, 1), alone + op_time(ON(1, "", "compute: {flops: 6e12}"), 0), 1);
}

static void small_kernels_run_side_by_side(void **state) {
  assert_int_equal(op_time(ON(1, "", SMALL("a") "," SMALL("b")), 0),
                   op_time(ON(1, "", SMALL("a")), 0));
}

static void a_given_time_is_exact_and_takes_nothing(void **state) {
#define TIMED ON(1, "", LARGE("a") ", compute: {time: 1ms, stream: b}")
  assert_int_equal(op_time(TIMED, 0), op_time(ON(1, "", LARGE("a")), 0));
  assert_int_equal(op_time(TIMED, 1), 1000000);
}

static void a_collective_takes_an_sm_for_each_channel_and_keeps_its_speed(void **state) {
  const double alone = op_time(ON(8, "", LARGE("a")), 0);
  assert_ratio(op_time(ON(8, "", LARGE("a") "," BROADCAST), 0), alone, 132.0 / (132 - 24));
  assert_int_equal(op_time(ON(8, "", LARGE("a") "," BROADCAST), 1),
                   op_time(ON(8, "", BROADCAST), 0));
  assert_ratio(op_time(ON(8, "nccl: {sms_per_channel: 0}", LARGE("a") "," BROADCAST), 0), alone, 1);
  assert_ratio(op_time(ON(8, "gpus_in_use: 1", LARGE("a") "," BROADCAST), 0), alone,
               132.0 / (132 - 4));
}

static void only_a_transfer_that_is_under_way_takes_memory_bandwidth(void **state) {
#define LATE "sleep: {time: device * 1s},"
  const double alone = op_time(ON(2, "", COPYING), 0);
  assert_true(op_time(ON(2, "nccl: {sms_per_channel: 0}", COPYING "," BROADCAST), 0) > 1.1 * alone);
  assert_int_equal(op_time(ON(2, "nccl: {sms_per_channel: 0}", LATE COPYING "," BROADCAST), 1),
                   alone);
}

static void a_collective_holds_its_sms_while_it_waits(void **state) {
  assert_ratio(op_time(ON(2, "", LATE LARGE("a") "," BROADCAST), 1),
               op_time(ON(2, "", LARGE("a")), 0), 132.0 / (132 - 24));
}

static void the_split_and_the_critical_path_hold_the_slowed_time(void **state) {
  rehearsal run = rehearse("sim", UNEQUAL, NULL);
  const rh_answers *answers = run.result->answers;
  assert_int_equal(answers->mean.compute, rh_result_time(run.result));
  assert_int_equal(answers->critical_path.count, 1);
  assert_int_equal(answers->critical_path.items[0].time, rh_result_time(run.result));
  assert_int_equal(rh_thunk_get_info(answers->critical_path.items[0].site.thunk)->index, 1);
  rehearsal_free(&run);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(large_kernels_take_as_long_as_one_after_another),
      cmocka_unit_test(a_kernel_speeds_up_when_the_other_ends),
      cmocka_unit_test(small_kernels_run_side_by_side),
      cmocka_unit_test(a_given_time_is_exact_and_takes_nothing),
      cmocka_unit_test(a_collective_takes_an_sm_for_each_channel_and_keeps_its_speed),
      cmocka_unit_test(only_a_transfer_that_is_under_way_takes_memory_bandwidth),
      cmocka_unit_test(a_collective_holds_its_sms_while_it_waits),
      cmocka_unit_test(the_split_and_the_critical_path_hold_the_slowed_time),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

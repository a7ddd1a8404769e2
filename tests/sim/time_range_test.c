// The range of a simulated time: what it follows, and where it is stored and shown.
#include <math.h>

#include "support/json_match.h"
#include "support/virtual.h"

// Launches cost nothing, a sum of x takes 100 us, and a kernel of no work 100 us.
#define PLAIN                                                                               \
  "machine: {host: {launch_time: 0us}, gpu: {kernel_time: 100us},\n"                        \
  "  nvlink: {latency: 100us, hop_latency: 0us, bandwidth: 1e15},\n"                        \
  "  nccl: {algorithm: ring, protocol: ll}, range_low: {kernel: 0.7, nvlink_small: 0.6},\n" \
  "  range_high: {kernel: 1.3, nvlink_small: 1.4}}\nthunks:\n"

static void assert_range(const char *scenario, int low, int high) {
  rehearsal run = rehearse("sim", scenario, NULL);
  assert_int_equal(llround((double)run.result->answers->time_low / 1000), low);
  assert_int_equal(llround((double)run.result->answers->time_high / 1000), high);
  rehearsal_free(&run);
}

static void stated_times_are_exact(void **state) {
  assert_range(SCENARIO_ON(2, PLAIN "- sleep: {time: 5us}\n- compute: {time: 20us}\n"
                                    "- all_reduce: {in: x, time: 30us}"),
               55, 55);
}

static void like_work_errs_together_and_unlike_work_apart(void **state) {
  assert_range(SCENARIO_ON(2, PLAIN "- all_reduce: {in: x}\n- all_reduce: {in: x}"), 120, 280);
  assert_range(SCENARIO_ON(2, PLAIN "- fill: {out: x, value: 1}\n- all_reduce: {in: x}"), 150, 250);
}

static void hidden_work_counts_once_it_could_show(void **state) {
#define BESIDE(time) "- all_reduce: {in: x, stream: comm}\n- compute: {time: " time "}"
  assert_range(SCENARIO_ON(2, PLAIN BESIDE("200us")), 200, 200);
  assert_range(SCENARIO_ON(2, PLAIN BESIDE("110us")), 110, 140);
  assert_range(SCENARIO_ON(2, PLAIN BESIDE("90us")), 90, 140);
}

static double width_of(const char *options) {
  const json_t *row = json_array_get(
      json_lines(shell_expecting(0, "rehearse bench all_reduce --backend sim --json %s", options)),
      0);
  const double low = json_number_value(json_object_get(row, "time_low_us"));
  const double time = json_number_value(json_object_get(row, "time_us"));
  const double high = json_number_value(json_object_get(row, "time_high_us"));
  assert_true(low > 0 && low < time && time < high);
  return high / low;
}

static void what_was_not_measured_is_less_sure(void **state) {
  write_file("m.yaml", "measured: {devices: 32, nodes: 4}\nrange_high: {network_large: 1.05}\n");
  const double large = width_of("--devices 8 -b 1G -e 1G");
  const double measured = width_of("--devices 32 -b 1G -e 1G --machine m.yaml");
  assert_true(width_of("--devices 8 -b 1G -e 1G -C 1") > 2 * large);
  assert_true(large < width_of("--devices 8 -b 1K -e 1K"));
  assert_true(large < width_of("--devices 32 -b 1G -e 1G"));
  assert_true(measured < width_of("--devices 32 -b 1G -e 1G"));
  assert_true(measured < width_of("--devices 64 -b 4G -e 4G --machine m.yaml"));
}

static void the_range_is_stored_and_shown(void **state) {
  write_file("s.yaml", SCENARIO_ON(2, PLAIN "- all_reduce: {in: x}"));
  assert_contains(shell_expecting(0, "rehearse run s.yaml --backend sim").out, ", likely 60");
  assert_contains(shell_expecting(0, "rehearse show").out, " us to 140");
  assert_lines(shell_expecting(0, "rehearse run s.yaml --backend mock --json"),
               "{'time_low_us': null, 'time_high_us': null}");
}

static void compare_says_whether_a_real_time_is_inside(void **state) {
  write_file("m.yaml", "nvlink: {latency: 1000us}\n");
  write_file("real.txt", "1024 256 float sum -1 1100.0 0.00 0.00 0 1100.0 0.00 0.00 0\n"
                         "2048 512 float sum -1 5000.0 0.00 0.00 0 5000.0 0.00 0.00 0\n");
  shell_expecting(0,
                  "rehearse import real.txt --collective all_reduce --devices 2 --gpus-per-node 2"
                  " --tag real");
  assert_contains(shell_expecting(0, "rehearse bench all_reduce --backend sim --devices 2 -b 1K "
                                     "-e 2K -f 2 --machine m.yaml --tag predicted")
                      .out,
                  "# Real times are likely 0.");
  const char *printed = shell_expecting(0, "rehearse compare real predicted").out;
  assert_contains(printed, "1 of 2 real times are inside the predicted range");
  assert_contains(printed, "outside the range");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(stated_times_are_exact),
      cmocka_unit_test(like_work_errs_together_and_unlike_work_apart),
      cmocka_unit_test(hidden_work_counts_once_it_could_show),
      shell_test(what_was_not_measured_is_less_sure),
      shell_test(the_range_is_stored_and_shown),
      shell_test(compare_says_whether_a_real_time_is_inside),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

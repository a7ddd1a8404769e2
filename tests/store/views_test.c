// The views, and the example queries in results/.
#include "example.h"
#include "support/database.h"

// Device 2 comes 1 ms late to the first collective.
static void record_late_device(const char *options) {
  write_file("late.yaml", "scenario: 1\n"
                          "devices: 4\n"
                          "buffers: {part: {count: 250, init: 1}, all: {count: 1000, init: 1}}\n"
                          "thunks:\n"
                          "  - compute: {time: \"device == 2 ? 2ms : 1ms\", name: step}\n"
                          "  - all_reduce: {in: all}\n"
                          "  - all_gather: {in: part, out: all}\n"
                          "  - broadcast: {in: all}\n");
  shell_expecting(0, "rehearse run late.yaml %s", options);
}

static void bus_bandwidth_follows_nccl_tests(void **state) {
  record_late_device("--backend sim");
  alter(DATABASE, "UPDATE ops SET finished_us = arrived_us + 2");
  assert_answer("SELECT kind, bytes, round(algbw, 6), round(busbw, 6) FROM bus_bandwidth"
                " ORDER BY line",
                "all_reduce,4000,2,3\nall_gather,4000,2,1.5\nbroadcast,4000,2,2");
  assert_contains(example("bus-bandwidth"), "late,simulated,all_reduce,4,4000,2,3\n");
}

static void the_straggler_is_the_device_that_others_wait_for(void **state) {
  record_late_device("--backend sim");
  assert_answer("SELECT device, round(waiting_us), round(lateness_us) FROM stragglers ORDER BY 1",
                "0,1000,0\n1,1000,0\n2,0,1000\n3,1000,0");
  assert_contains(example("stragglers"), ",simulated,2,1000\n");
}

static void only_a_whole_gpus_clock_counts_as_measured(void **state) {
  record_late_device("--backend mock,sim --repeat 2");
  assert_answer("SELECT group_concat(rowid, ' ') FROM (SELECT rowid FROM runs"
                " WHERE id IN (SELECT id FROM latest_runs) ORDER BY 1)",
                "2 4");
  alter(DATABASE, "UPDATE runs SET clock = 'shared_gpu' WHERE backend = 'mock'");
  assert_string_equal(answer("SELECT * FROM simulated_against_measured"), "");
  alter(DATABASE, "UPDATE runs SET time_us = iif(backend = 'sim', 125, 100);"
                  " UPDATE runs SET clock = 'gpu' WHERE backend = 'mock'");
  assert_answer("SELECT simulated_us, measured_us, error_percent FROM simulated_against_measured",
                "125,100,25");
}

static void the_slowest_thunk_comes_first(void **state) {
  record_late_device("--backend mock,sim");
  assert_contains(example("slowest-thunks"),
                  "percent_waiting\nlate,simulated,5,compute,step,,1250,0\n");
}

static void hangs_are_listed_with_their_culprits(void **state) {
  record_late_device("");
  shell_expecting(1,
                  "echo '  - barrier: {when: device < 2}' >>late.yaml && rehearse run late.yaml");
  assert_contains(example("hangs"), ",deadlock,9,2-3\n");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(bus_bandwidth_follows_nccl_tests),
      shell_test(the_straggler_is_the_device_that_others_wait_for),
      shell_test(only_a_whole_gpus_clock_counts_as_measured),
      shell_test(the_slowest_thunk_comes_first),
      shell_test(hangs_are_listed_with_their_culprits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

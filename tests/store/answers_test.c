// Why a run took its time: how that is stored, merged and shown. The answers are made up.
#include "example.h"
#include "runtime/job/job.h"
#include "store/record.h"
#include "support/database.h"
#include "support/json_match.h"
#include "support/rehearsal.h"

static const char scenario[] = "scenario: 1\n"
                               "devices: 2\n"
                               "buffers: {x: {count: 4, init: 1}}\n"
                               "thunks:\n"
                               "  - repeat:\n"
                               "      times: 2\n"
                               "      do:\n"
                               "        - compute: {time: 1us, name: layer}\n"
                               "        - all_reduce: {in: x, name: sum}\n";

enum {
  COMPUTE = 1,
  ALL_REDUCE = 2,
  MANY_DEVICES = 10000
};

static void record(const char *path, const rh_result *result, bool keeps_all) {
  const rh_run_record run = {.scenario = "step",
                             .source = scenario,
                             .source_size = strlen(scenario),
                             .backend = "sim",
                             .keeps_all = keeps_all,
                             .job = &(rh_job){0},
                             .result = result};
  rh_store store;
  rh_uuid id;
  assert_ok(rh_store_open(&store, path, RH_STORE_WRITE));
  assert_ok(rh_store_record(&store, &run, &id));
  rh_store_close(&store);
}

// A run of 100 us.
static void record_step(const char *path) {
  rehearsal run = rehearse("sim", scenario, NULL);
  const rh_thunk *compute = run.result->thunks.items[COMPUTE].thunk;
  const rh_thunk *sum = run.result->thunks.items[ALL_REDUCE].thunk;
  rh_device_split devices[] = {{{0}, {10000, 70000, 20000}}, {{1}, {30000, 70000, 0}}};
  rh_path_step steps[] = {
      {{compute, {0}}, {1}, RH_ACTIVITY_HOST, 1, 0, 5000},
      {{compute, {1}}, {1}, RH_ACTIVITY_COMPUTE, 2, RH_NEVER, 25000},
      {{sum, {0}}, {1}, RH_ACTIVITY_COMMUNICATION, 1, 30000, 20000},
      {{sum, {1}}, {0}, RH_ACTIVITY_COMMUNICATION, 1, 50000, 50000},
  };
  rh_link_use links[] = {{"node 0 nic 1 out", 2048, 0.5, 3000}, {"gpu 0 in", 16, 0.25, 0}};
  rh_algorithm_use algorithms[] = {{sum, "tree", "LL", 1}, {sum, "ring", "Simple", 3}};
  const rh_answers answers = {{20000, 70000, 10000},
                              {devices, RH_LENGTH(devices)},
                              {steps, RH_LENGTH(steps)},
                              {links, RH_LENGTH(links)},
                              {algorithms, RH_LENGTH(algorithms)}};
  rh_result result = *run.result;
  result.first_start = 0;
  result.last_end = 100000;
  result.answers = &answers;
  record(path, &result, false);
  rehearsal_free(&run);
}

static void show_says_why_a_step_takes_its_time(void **state) {
  record_step(DATABASE);
  const char *shown = shell_expecting(0, "rehearse show | tr -s ' '").out;
  assert_contains(shown, " compute 20 us 20.0% 10 us 0 30 us 1\n");
  assert_contains(shown, " waiting 10 us 10.0% 0 ns 1 20 us 0\n");
  assert_contains(shown, "critical path: 25.0% compute, 70.0% communication, 5.0% host\n"
                         " share time activity line kind name clique calls\n"
                         " 70.0% 70 us communication 9 all_reduce sum world 2\n"
                         " 25.0% 25 us compute 8 compute layer 2\n"
                         " 5.0% 5 us host 8 compute layer 1\n");
  assert_contains(shown, " node 0 nic 1 out 50.0% 2 KiB 3 us\n gpu 0 in 25.0%");
  assert_contains(shown, " ring/Simple, tree/LL\n");
  assert_null(strstr(shown, "--record all"));
}

static void json_has_every_step_after_a_merge(void **state) {
  record_step("a.db");
  shell_expecting(0, "rehearse merge a.db");
  assert_lines(shell_expecting(0, "rehearse runs --json"),
               "{'compute_us': 20.0, 'communication_us': 70.0, 'waiting_us': 10.0}");
  assert_lines(
      shell_expecting(0, "rehearse show --json"),
      "{'device_splits': [{'device': 0, 'waiting_us': 20.0}, {'compute_us': 30.0}],"
      " 'critical_path': [{'activity': 'host', 'line': 8},"
      " {'calls': 2, 'started_us': null}, {'iteration': '0', 'device': 1},"
      " {'iteration': '1', 'device': 0, 'name': 'sum', 'started_us': 50.0, 'time_us': 50.0}],"
      " 'links': [{'utilisation_percent': 50.0, 'shared_us': 3.0}, {'link': 'gpu 0 in'}],"
      " 'algorithms': [{'algorithm': 'ring', 'transfers': 3}, {'protocol': 'LL', 'line': 9}]}");
  assert_string_equal(answer("PRAGMA foreign_key_check"), "");
  alter(DATABASE, "PRAGMA foreign_keys = ON; DELETE FROM runs");
  assert_answer(
      "SELECT count(*) FROM (SELECT run_id FROM time_splits UNION SELECT run_id FROM links"
      " UNION SELECT run_id FROM device_splits UNION SELECT run_id FROM critical_path"
      " UNION SELECT run_id FROM algorithms)",
      "0");
}

static void the_example_queries_read_the_answers(void **state) {
  record_step(DATABASE);
  assert_contains(example("critical-path"),
                  "percent\n9,all_reduce,sum,world,communication,2,70,70\n");
  assert_contains(example("time-split"), "step,{},2,100,20,70,10\n");
  assert_contains(example("busiest-links"), "shared_us\nstep,{},node 0 nic 1 out,50,3\n");
  assert_contains(example("algorithms"), ",9,all_reduce,world,16,ring,Simple,3\n");
}

static void many_devices_are_sampled_with_their_extremes(void **state) {
  static rh_device_split devices[MANY_DEVICES];
  for (int32_t i = 0; i < MANY_DEVICES; i++)
    devices[i] = (rh_device_split){{i}, {5000, 5000, 5000}};
  devices[7001].split = (rh_time_split){9000, 5000, 1000};
  devices[11].split = (rh_time_split){5000, 2000, 8000};
  rehearsal run = rehearse("sim", scenario, NULL);
  rh_result result = *run.result;
  result.answers = &(rh_answers){{5000, 5000, 5000}, {devices, MANY_DEVICES}};
  record(DATABASE, &result, true);
  record(DATABASE, &result, false);
  rehearsal_free(&run);
  assert_answer("SELECT count(*), devices_sample IS NULL FROM device_splits JOIN time_splits"
                " USING (run_id) GROUP BY run_id ORDER BY 1",
                "911,0\n10000,1");
  assert_lines(
      shell_expecting(0, "rehearse show --json"),
      "{'split': [{'most_on': 7001}, {'least_on': 11}, {'least_on': 7001, 'most_on': 11}]}");
  assert_contains(shell_expecting(0, "rehearse show").out, "recorded: one device in 11, and those");
}

// Device 15001 keeps the rest of its group waiting, and the groups of even devices never wait.
static void a_folded_run_records_all_devices(void **state) {
  write_file("wide.yaml",
             "scenario: 1\ndevices: 20000\ncliques: {half: '[2,10000]<=[10000,2]T(1,0)'}\n"
             "buffers: {x: {count: 8}}\nfaults: [slow_device: {device: 15001, factor: 2}]\n"
             "thunks: [repeat: {times: 3, do: [compute: {time: 1ms}, all_reduce: {clique: half, "
             "in: x}]}]");
  assert_lines(shell_expecting(0, "rehearse run wide.yaml --backend sim --json --db " DATABASE),
               "{'classes': 3}");
  assert_lines(
      shell_expecting(0, "rehearse run wide.yaml --backend sim --json --no-fold --db " DATABASE),
      "{'classes': 20000}");
  assert_answer("SELECT count(*), sum(device % 2), max(device) FROM arrivals GROUP BY run_id",
                "1024,1,19999\n1024,1,19999");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(show_says_why_a_step_takes_its_time),
      shell_test(json_has_every_step_after_a_merge),
      shell_test(the_example_queries_read_the_answers),
      shell_test(many_devices_are_sampled_with_their_extremes),
      shell_test(a_folded_run_records_all_devices),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

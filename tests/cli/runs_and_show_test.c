#include "samples.h"

static void record_three_runs(void) {
  write_sum();
  write_hang();
  shell_expecting(0, "rehearse run sum.yaml --backend mock,sim --tag good");
  shell_expecting(1, "rehearse run hang.yaml");
}

static void runs_are_listed_oldest_first(void **state) {
  record_three_runs();
  assert_lines(shell_expecting(0, "rehearse runs --json"),
               "{'backend': 'mock', 'tag': 'good', 'parameters': {'count': 4}},"
               " {'backend': 'sim', 'machine': {'name': 'h100'}},"
               " {'scenario': 'hang', 'passed': false}");
  assert_lines(shell_expecting(0, "rehearse runs --last 2 --json"),
               "{'backend': 'sim'}, {'scenario': 'hang'}");
  assert_contains(shell_expecting(0, "rehearse runs").out, "hang      mock     deadlock   no");
}

static void reading_creates_no_database(void **state) {
  const reply printed = shell_expecting(0, "rehearse runs && test ! -e results");
  assert_string_equal(printed.out, "");
  assert_contains(printed.err, "nothing is recorded");
}

static void show_gives_thunks_and_buffers(void **state) {
  record_three_runs();
  assert_lines(shell_expecting(0, "rehearse show good --json"),
               "{'thunks': [{'line': 6, 'name': 'total', 'calls': 2, 'mean_bytes': 16.0}],"
               " 'buffers': [{'name': 'x', 'variants': 1, 'on_first_device': '3, 3, 3, 3'}]},"
               " {'backend': 'sim', 'buffers': []}");
  const reply printed = shell_expecting(0, "rehearse show good");
  assert_contains(printed.out, "passed: buffer x: 8 elements");
  assert_contains(printed.out, "6  all_reduce  total  world");
  assert_contains(printed.out, "(simulated clock)");
}

static void show_defaults_to_the_latest_run_and_exits_0_for_a_failed_one(void **state) {
  record_three_runs();
  assert_contains(shell_expecting(0, "rehearse show").out, "hang.yaml:5: deadlock: ");
}

static void an_id_may_be_cut_short_while_it_names_one_run(void **state) {
  record_three_runs();
  alter(DATABASE, "UPDATE runs SET id = 'abcd' || rowid || substr(id, 6)");
  assert_lines(shell_expecting(0, "rehearse show ABCD2 --json"), "{'backend': 'sim'}");
  assert_contains(shell_expecting(2, "rehearse show abcd").err, "give more of the id");
  assert_contains(shell_expecting(2, "rehearse show %%").err, "'rehearse runs' lists them");
}

static void a_prediction_beyond_the_measured_scale_says_so(void **state) {
  static const struct {
    const char *machine;
    const char *words; // or NULL if two devices are within its scale
  } cases[] = {
      {"'{\"gpus_per_node\": 8}'", NULL},
      {"'{\"gpus_per_node\": 8, \"measured\": {\"devices\": 2, \"nodes\": 1}}'", NULL},
      {"'{\"gpus_per_node\": 8, \"measured\": {\"devices\": 1, \"nodes\": 1}}'",
       "2 devices on 1 node from figures fitted on at most 1 device on 1 node; 'rehearse "
       "calibrate'"},
      {"'{\"gpus_per_node\": 1, \"measured\": {\"devices\": 8, \"nodes\": 1}}'",
       "2 devices on 2 nodes from figures fitted on at most 8 devices on 1 node"},
  };
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --backend sim");
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    alter(DATABASE, rh_format("UPDATE runs SET machine = %s", cases[i].machine).text);
    const char *shown = shell_expecting(0, "rehearse show").out;
    if (cases[i].words)
      assert_contains(shown, cases[i].words);
    else
      assert_null(strstr(shown, "measured scale"));
    assert_lines(shell_expecting(0, "rehearse show --json"),
                 cases[i].words ? "{'beyond_measured_scale': true}"
                                : "{'beyond_measured_scale': false}");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(runs_are_listed_oldest_first),
      shell_test(reading_creates_no_database),
      shell_test(show_gives_thunks_and_buffers),
      shell_test(show_defaults_to_the_latest_run_and_exits_0_for_a_failed_one),
      shell_test(an_id_may_be_cut_short_while_it_names_one_run),
      shell_test(a_prediction_beyond_the_measured_scale_says_so),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

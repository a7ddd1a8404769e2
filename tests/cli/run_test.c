#include "samples.h"

static void a_run_is_printed_and_recorded(void **state) {
  write_sum();
  assert_contains(shell_expecting(0, "rehearse run sum.yaml").out,
                  "PASS  sum (count=4 sum=3) on mock: completed in ");
  const reply printed = shell_expecting(0, "rehearse run sum.yaml --backend sim --json --seed 7");
  assert_lines(printed, "{'scenario': 'sum', 'backend': 'sim', 'outcome': 'completed', 'seed': 7,"
                        " 'passed': true, 'clock': 'simulated', 'findings': []}");
  const json_t *run = json_array_get(json_lines(printed), 0);
  const char *id = json_string_value(json_object_get(run, "run"));
  require(id && strlen(id) == 36, "the id is no UUID");
  assert_contains(answer("SELECT id FROM runs WHERE backend = 'sim'"), id);
  assert_true(json_number_value(json_object_get(run, "time_us")) > 0);
}

static void a_wrong_value_exits_1(void **state) {
  write_sum();
  const reply printed = shell_expecting(1, "rehearse run sum.yaml --set sum=4");
  assert_contains(printed.out, "FAIL  sum");
  assert_contains(printed.out, "sum.yaml:7: wrong_value: x[0] on device 0 is 3, expected 4");
  assert_lines(shell_expecting(1, "rehearse run sum.yaml --set sum=4 --json"),
               "{'outcome': 'completed', 'passed': false,"
               " 'findings': [{'kind': 'wrong_value', 'devices': [0, 1], 'line': 7}]}");
}

static void what_was_not_checked_is_always_shown(void **state) {
  write_sum();
  assert_contains(shell_expecting(0, "rehearse run sum.yaml --set sum=4 --backend sim").out,
                  "not checked: buffer x");
}

static void a_hang_exits_1_unless_it_is_expected(void **state) {
  write_hang();
  assert_lines(shell_expecting(1, "rehearse run hang.yaml --json"),
               "{'outcome': 'deadlock',"
               " 'findings': [{'kind': 'deadlock', 'culprits': [1], 'line': 5}]}");
  shell_expecting(0, "echo 'expect: {outcome: [mismatch, deadlock]}' >>hang.yaml"
                     " && rehearse run hang.yaml");
}

static void write_endless(void) {
  write_file("endless.yaml", "scenario: 1\ndevices: 1\nbuffers: {x: {count: 1024, init: 1}}\n"
                             "thunks: [while: {buffer: x, do: []}]\n");
}

static void a_budget_that_runs_out_exits_3(void **state) {
  static const char *const budgets[][2] = {
      {"--max-steps", "100"}, {"--max-memory", "1KiB"}, {"--timeout", "1ms"}};
  write_endless();
  for (size_t i = 0; i < RH_LENGTH(budgets); i++) {
    const reply printed =
        shell_expecting(3, "rehearse run endless.yaml %s %s --json", budgets[i][0], budgets[i][1]);
    assert_lines(printed, "{'outcome': 'limit', 'passed': false}");
    assert_contains(printed.out, budgets[i][0]);
  }
}

static void a_backend_that_cannot_run_exits_4(void **state) {
  write_sum();
  assert_lines(
      shell_expecting(4, "CUDA_VISIBLE_DEVICES= rehearse run sum.yaml --backend nccl --json"), "");
  assert_lines(shell_expecting(4, "rehearse run sum.yaml --backend stub --json"),
               "{'backend': 'stub', 'outcome': 'error'}");
}

static void the_first_of_2_4_1_3_0_wins(void **state) {
  write_sum();
  write_hang();
  write_endless();
  shell_expecting(3, "rehearse run --max-steps 100 sum.yaml endless.yaml sum.yaml");
  shell_expecting(1, "rehearse run --max-steps 100 endless.yaml hang.yaml endless.yaml");
  shell_expecting(4, "rehearse run hang.yaml --backend mock,stub,sim");
  shell_expecting(2, "rehearse run sum.yaml absent.yaml sum.yaml --backend stub");
}

static void bad_input_leaves_the_database_untouched(void **state) {
  write_sum();
  shell_expecting(0, "sed s/all_reduce/all_reduse/ sum.yaml >bad.yaml");
  const reply printed = shell_expecting(2, "rehearse run bad.yaml --json");
  assert_string_equal(printed.err,
                      "bad.yaml:6:5: unknown thunk 'all_reduse'; did you mean 'all_reduce'?\n");
  assert_string_equal(printed.out, "");
  shell_expecting(1, "test -e results");
  shell_expecting(0, "rehearse run sum.yaml && cp " DATABASE " before.db");
  shell_expecting(2, "rehearse run bad.yaml");
  shell_expecting(0, "cmp " DATABASE " before.db");
}

static void a_sweep_runs_every_combination(void **state) {
  write_sum();
  shell_expecting(1,
                  "rehearse run sum.yaml --set 'count=1KiB,min(2, 5)' --set sum=3,4 --tag 'a b'");
  assert_answer("SELECT tag, json_extract(parameters, '$.count'), passed FROM runs ORDER BY rowid",
                "a b,1024,1\na b,1024,0\na b,2,1\na b,2,0");
}

static void a_sweep_passes_over_scenarios_without_the_parameter(void **state) {
  write_sum();
  write_hang();
  shell_expecting(1, "rehearse run sum.yaml hang.yaml --set count=1,2 --repeat 3");
  assert_answer("SELECT scenario, count(*) FROM runs GROUP BY 1", "hang,3\nsum,6");
}

static void a_false_requirement_refuses_a_run_and_is_skipped_in_a_sweep(void **state) {
  write_file("even.yaml", "scenario: 1\nparams: {n: 2, other: 1}\nrequire:\n- n > 0\n- 8 % n == 0\n"
                          "devices: n\nthunks: [barrier: {}]\n");
  assert_contains(shell_expecting(2, "rehearse run even.yaml --set n=3").err,
                  "even.yaml:5:3: the requirement '8 % n == 0' is false with n=3\n");
  assert_contains(shell_expecting(0, "rehearse run even.yaml --set n=0,2,3,4").err,
                  "skipped 2 of 4");
  assert_answer("SELECT devices FROM runs", "2\n4");
  assert_contains(shell_expecting(2, "rehearse check even.yaml --set n=3,5").err, "none of the 2");
}

static void a_line_names_no_derived_parameter(void **state) {
  write_file("few.yaml", "scenario: 1\nparams: {gpus: 4, tp: 2, dp: gpus / tp, size: 1e3}\n"
                         "devices: gpus\nthunks: [barrier: {}]\n");
  assert_contains(shell_expecting(0, "rehearse run few.yaml --set tp=4").out,
                  "(gpus=4 size=1000 tp=4)");
  assert_contains(shell_expecting(0, "rehearse run few.yaml --set dp=tp").out, "(dp=2 gpus=4 ");
  assert_contains(shell_expecting(0, "rehearse runs").out, "  gpus=4 size=1000 tp=4\n");
  shell_expecting(0, "sed 's/size/a: 1, b: 1, c: 1, d: 1, &/' few.yaml > many.yaml");
  assert_contains(shell_expecting(0, "rehearse run many.yaml --set tp=4").out, "many (tp=4) on");
  assert_lines(shell_expecting(0, "rehearse show --json"), "{'parameters': {'dp': 1, 'a': 1}}");
}

static void a_folder_gives_its_scenarios_in_order(void **state) {
  write_sum();
  shell_expecting(0, "mkdir -p all/b && for f in c.YML a.yaml b/d.json .hidden.yaml notes.txt;"
                     " do cp sum.yaml all/$f; done && cp \"$SOURCE\"/sim/machines/h100.yaml all");
  assert_lines(shell_expecting(0, "rehearse run all/ --json"),
               "{'path': 'all/a.yaml'}, {'path': 'all/b/d.json'}, {'path': 'all/c.YML'}");
}

static void several_backends_are_compared(void **state) {
  write_sum();
  assert_contains(shell_expecting(0, "rehearse run sum.yaml --backend mock,sim").out, "AGREE  sum");
  assert_lines(shell_expecting(0, "rehearse run sum.yaml --backend mock,sim --json"),
               "{'backend': 'mock'}, {'backend': 'sim', 'agree': true, 'outcome_agrees': true,"
               " 'values_agree': null, 'time_ratio': null}");
}

static void backends_that_differ_exit_1_though_each_passes(void **state) {
  write_sum();
  shell_expecting(0, "sed -i '$c expect: {outcome: [completed, error]}' sum.yaml");
  assert_lines(shell_expecting(1, "rehearse run sum.yaml --backend mock,stub --json"),
               "{'passed': true}, {'passed': true, 'agree': false}");
}

static void a_finding_gives_its_source(void **state) {
  write_file("job.yaml",
             "scenario: 1\ndevices: 2\nbuffers: {x: {count: 1, init: 1}}\n"
             "thunks: [all_reduce: {in: x, when: device == 0, source: \"train.py:27\"}]\n");
  assert_lines(shell_expecting(1, "rehearse run job.yaml --json"),
               "{'findings': [{'source': 'train.py:27'}]}");
  assert_answer("SELECT source FROM thunks", "train.py:27");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_finding_gives_its_source),
      shell_test(a_run_is_printed_and_recorded),
      shell_test(a_wrong_value_exits_1),
      shell_test(what_was_not_checked_is_always_shown),
      shell_test(a_hang_exits_1_unless_it_is_expected),
      shell_test(a_budget_that_runs_out_exits_3),
      shell_test(a_backend_that_cannot_run_exits_4),
      shell_test(the_first_of_2_4_1_3_0_wins),
      shell_test(bad_input_leaves_the_database_untouched),
      shell_test(a_sweep_runs_every_combination),
      shell_test(a_sweep_passes_over_scenarios_without_the_parameter),
      shell_test(a_false_requirement_refuses_a_run_and_is_skipped_in_a_sweep),
      shell_test(a_line_names_no_derived_parameter),
      shell_test(a_folder_gives_its_scenarios_in_order),
      shell_test(several_backends_are_compared),
      shell_test(backends_that_differ_exit_1_though_each_passes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

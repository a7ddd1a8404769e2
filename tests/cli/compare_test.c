// Which runs `compare` pairs, and what it says of their outcomes and times.
#include "samples.h"

// Records step.yaml on the simulator, where it takes just the time that its thunks state.
static void record_step(const char *tag, const char *thunks) {
  shell_expecting(0,
                  "echo '{scenario: 1, devices: 2, thunks: [%s]}' >step.yaml"
                  " && rehearse run step.yaml --backend sim --tag %s",
                  thunks, tag);
}

static void times_are_compared_thunk_by_thunk(void **state) {
  record_step("before", "compute: {name: a, time: 100us}, compute: {name: b, time: 100us}");
  record_step("after", "compute: {name: a, time: 100us}, compute: {name: b, time: 300us},"
                       " compute: {name: c, time: 100us}");
  assert_lines(shell_expecting(0, "rehearse compare before after --json"),
               "{'agree': true, 'time_ratio': 2.5, 'thunks': [{'name': 'a', 'ratio': 1.0},"
               " {'name': 'b', 'a_us': 100.0, 'b_us': 300.0, 'ratio': 3.0},"
               " {'name': 'c', 'a_us': null, 'ratio': null}]}");
  assert_contains(shell_expecting(0, "rehearse compare before after").out,
                  "b     100 us  300 us      3");
}

static void fail_slower_allows_just_its_percentage(void **state) {
  record_step("before", "compute: {time: 100us}");
  record_step("after", "compute: {time: 105us}");
  const reply refused = shell_expecting(1, "rehearse compare before after --fail-slower 4.9");
  assert_contains(refused.out, "SLOWER  step");
  assert_contains(refused.out, "too slow: by 5%");
  assert_lines(shell_expecting(0, "rehearse compare before after --fail-slower 5%% --json"),
               "{'too_slow': false}");
  shell_expecting(0, "rehearse compare after before --fail-slower 0");
}

static void a_changed_parameter_does_not_slip_past_fail_slower(void **state) {
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --backend sim --set count=1,2 --tag before"
                     " && rehearse run sum.yaml --backend sim --set count=1,2,1MiB --tag added"
                     " && rehearse run sum.yaml --backend sim --set count=1,1MiB --tag changed");
  assert_contains(shell_expecting(3, "rehearse compare before changed --fail-slower 5").err,
                  "sum: the parameters differ, so --fail-slower was not checked");
  shell_expecting(0, "rehearse compare before changed");
  shell_expecting(0, "rehearse compare before added --fail-slower 5");
  shell_expecting(0, "rehearse compare added before --fail-slower 5");
}

static void machines_are_named_where_they_differ(void **state) {
  write_sum();
  shell_expecting(0, "for m in a100 h100; do"
                     " rehearse run sum.yaml --backend sim --machine $m --tag $m; done");
  assert_contains(shell_expecting(0, "rehearse compare a100 h100").out,
                  "\n  ran on: a100 against h100\n");
  assert_null(strstr(shell_expecting(0, "rehearse compare a100 a100").out, "ran on"));
}

static void each_sides_release_of_nccl_is_named(void **state) {
  write_measurements("rows.txt", "H100");
  shell_expecting(0, "for v in 2.20.5 2.28.3; do"
                     " (echo NCCL version $v; cat rows.txt) | rehearse import - --tag $v; done");
  assert_contains(shell_expecting(0, "rehearse compare 2.20.5 2.28.3").out, "H100, NCCL 2.28.3");
  assert_lines(shell_expecting(0, "rehearse compare 2.20.5 2.28.3 --json"),
               "{'a': {'nccl': '2.20.5'}, 'b': {'nccl': '2.28.3'}}");
}

static void a_machine_without_a_backend_earns_a_hint(void **state) {
  write_sum();
  assert_contains(shell_expecting(0, "rehearse run sum.yaml --machine a100").err,
                  "it needs --backend sim");
  assert_string_equal(shell_expecting(0, "rehearse run sum.yaml --machine a100 --backend sim").err,
                      "");
}

static void the_hosts_clock_is_not_compared_with_another(void **state) {
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --backend mock,sim");
  assert_lines(shell_expecting(3, "rehearse compare mock sim --fail-slower 5 --json"),
               "{'agree': true, 'values_agree': null, 'time_ratio': null, 'too_slow': null}");
}

static void backends_pair_their_latest_runs_by_scenario_and_parameters(void **state) {
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --set count=1,2,3 --repeat 2");
  shell_expecting(0, "rehearse run sum.yaml --set count=3,1 --backend sim");
  const reply printed = shell_expecting(0, "rehearse compare mock sim --json");
  assert_lines(printed, "{'a': {'parameters': {'count': 1}}, 'b': {'parameters': {'count': 1}}},"
                        " {'a': {'backend': 'mock'}, 'b': {'parameters': {'count': 3}}}");
  assert_string_equal(
      printed.err,
      "rehearse: not compared: sum with count=2 sum=3 on mock has no partner in 'sim'\n");
}

static void tags_pair_runs_of_the_same_backend(void **state) {
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --backend mock,sim --tag a");
  shell_expecting(0, "rehearse run sum.yaml --backend sim,mock --tag b");
  assert_lines(shell_expecting(0, "rehearse compare a b --json"),
               "{'b': {'backend': 'mock'}, 'values_agree': true},"
               " {'b': {'backend': 'sim'}, 'time_ratio': 1.0}");
}

static void only_ids_compare_different_scenarios(void **state) {
  write_sum();
  write_hang();
  shell_expecting(1, "rehearse run sum.yaml --tag a && rehearse run hang.yaml --tag b");
  assert_contains(shell_expecting(2, "rehearse compare a b").err, "name two run ids");
  assert_lines(shell_expecting(1, "rehearse compare --json"
                                  " $(rehearse query --csv 'SELECT id FROM runs' | tail -n 2)"),
               "{'agree': false, 'outcome_agrees': false, 'time_ratio': null}");
}

static void a_timeout_agrees_with_a_deadlock(void **state) {
  write_hang();
  shell_expecting(1, "rehearse run hang.yaml --backend mock,sim");
  alter(DATABASE, "UPDATE runs SET backend = 'nccl', outcome = 'timeout' WHERE backend = 'mock'");
  assert_lines(shell_expecting(0, "rehearse compare sim nccl --json"), "{'outcome_agrees': true}");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(times_are_compared_thunk_by_thunk),
      shell_test(fail_slower_allows_just_its_percentage),
      shell_test(a_changed_parameter_does_not_slip_past_fail_slower),
      shell_test(machines_are_named_where_they_differ),
      shell_test(each_sides_release_of_nccl_is_named),
      shell_test(a_machine_without_a_backend_earns_a_hint),
      shell_test(the_hosts_clock_is_not_compared_with_another),
      shell_test(backends_pair_their_latest_runs_by_scenario_and_parameters),
      shell_test(tags_pair_runs_of_the_same_backend),
      shell_test(only_ids_compare_different_scenarios),
      shell_test(a_timeout_agrees_with_a_deadlock),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

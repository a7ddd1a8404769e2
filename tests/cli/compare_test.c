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
                  "sum with count=2 sum=3 on sim has no partner in 'changed'");
  shell_expecting(3, "rehearse compare before changed");
  shell_expecting(3, "rehearse compare added before --fail-slower 5");
  assert_contains(shell_expecting(3, "rehearse compare before added --fail-slower 5").out,
                  "\nOPEN  in all: 1 with no partner, 2 in agreement\n");
  assert_contains(shell_expecting(0, "rehearse compare before added --allow-unpaired").out,
                  "\nAGREE  in all: 1 with no partner, 2 in agreement\n");
  shell_expecting(
      0, "rehearse compare added $(rehearse query --csv 'SELECT id FROM runs' | sed -n 2p)");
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
  const reply printed = shell_expecting(3, "rehearse compare mock sim --json");
  assert_lines(printed, "{'a': {'parameters': {'count': 1}}, 'b': {'parameters': {'count': 1}}},"
                        " {'a': {'backend': 'mock'}, 'b': {'parameters': {'count': 3}}}");
  assert_contains(
      printed.err,
      "rehearse: not compared: sum with count=2 sum=3 on mock has no partner in 'sim'; run ");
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
  shell_expecting(0, "echo 'expect: {outcome: deadlock}' >>hang.yaml &&"
                     " rehearse run hang.yaml --backend mock,sim");
  alter(DATABASE, "UPDATE runs SET backend = 'nccl', outcome = 'timeout' WHERE backend = 'mock'");
  assert_lines(shell_expecting(0, "rehearse compare sim nccl --json"), "{'outcome_agrees': true}");
}

static void fail_slower_needs_the_times_of_gpus(void **state) {
  static const char *const spoilers[] = {
      "clock = 'host'", "clock = iif(tag = 'a', 'gpu', 'shared_gpu')",
      "time_us = iif(tag = 'a', 0, 9)", "time_us = iif(tag = 'a', 9, 0)", "outcome = 'deadlock'"};
  record_step("a", "compute: {time: 100us}");
  record_step("b", "compute: {time: 100us}");
  for (size_t i = 0; i < RH_LENGTH(spoilers); i++) {
    alter(DATABASE, "UPDATE runs SET clock = iif(tag = 'a', 'simulated', 'gpu'), time_us = 9");
    assert_contains(shell_expecting(0, "rehearse compare a b --fail-slower 5").out,
                    "judged: outcomes + speed");
    alter(DATABASE, rh_format("UPDATE runs SET %s", spoilers[i]).text);
    assert_lines(shell_expecting(3, "rehearse compare a b --fail-slower 5 --json"),
                 "{'agree': true, 'too_slow': null, 'conclusion': 'inconclusive'}");
    assert_contains(shell_expecting(3, "rehearse compare a b --fail-slower 5").out, "OPEN  step");
  }
}

static void runs_that_were_cut_short_or_broke_down_establish_nothing(void **state) {
  write_sum();
  shell_expecting(
      3, "rehearse run sum.yaml --tag whole; rehearse run sum.yaml --backend stub --tag broken;"
         " rehearse run sum.yaml --max-steps 1 --tag cut");
  assert_lines(shell_expecting(3, "rehearse compare cut cut --json"), "{'agree': null}");
  shell_expecting(3, "rehearse compare whole cut");
  shell_expecting(3, "rehearse compare broken broken");
  shell_expecting(1, "rehearse compare whole broken");
  shell_expecting(0, "rehearse run sum.yaml --tag cut && rehearse compare whole cut");
}

static void a_new_finding_is_a_difference(void **state) {
  for (int i = 0; i < 2; i++)
    shell_expecting(i,
                    "echo '{scenario: 1, devices: 1, buffers: {x: {count: 1}}, thunks:"
                    " [fill: {out: x, value: 1}, fill: {out: x, value: 1, stream: %s}]}' >s.yaml"
                    " && rehearse run s.yaml --tag %d",
                    i ? "other" : "main", i);
  assert_contains(shell_expecting(1, "rehearse compare 0 1").out,
                  "verdicts differ: passed against failed with race");
  assert_contains(shell_expecting(3, "rehearse compare 1 1").out,
                  "verdicts inconclusive: failed with race against failed with race");
}

static void a_failed_run_is_in_no_agreement(void **state) {
  write_hang();
  write_sum();
  assert_lines(shell_expecting(1, "rehearse run hang.yaml --backend mock,sim --json"),
               "{}, {'outcome_agrees': true, 'agree': null, 'comparison': 'inconclusive'}");
  assert_contains(shell_expecting(3, "rehearse compare mock sim").out, "OPEN  hang");
  shell_expecting(0, "echo 'expect: {outcome: deadlock}' >>hang.yaml &&"
                     " rehearse run hang.yaml --backend mock,sim && rehearse compare mock sim");
  shell_expecting(1, "rehearse run sum.yaml --set sum=4 --backend mock,sim");
  assert_contains(shell_expecting(3, "rehearse compare mock sim").out,
                  "wrong_value against passed, on backends that judge different things");
}

static void allow_unpaired_does_not_excuse_a_failed_run(void **state) {
  write_sum();
  shell_expecting(1, "rehearse run sum.yaml --tag a; rehearse run sum.yaml --set sum=3,4 --tag b");
  assert_contains(shell_expecting(3, "rehearse compare a b --allow-unpaired").err,
                  "has no partner in 'a', and did not pass");
  shell_expecting(3, "rehearse compare b a --allow-unpaired");
}

static void a_sweep_is_judged_in_place_too_and_by_its_own_verdict(void **state) {
  write_measurements("good", "H100");
  shell_expecting(
      1,
      "rehearse import good --tag good;"
      " sed 's/0 20.00 50.00 50.00 0$/0 40.00 25.00 25.00 0/' good | rehearse import - --tag slow;"
      " sed 's/0 OK/2 FAILED/' good | rehearse import - --tag wrong");
  assert_contains(shell_expecting(1, "rehearse compare good slow --fail-slower 5").out,
                  "too slow in place");
  shell_expecting(0, "rehearse compare slow good --fail-slower 5");
  shell_expecting(1, "rehearse compare good wrong");
  shell_expecting(1, "rehearse compare wrong wrong");
}

static void a_sweep_that_crashed_before_its_first_row_fails(void **state) {
  write_measurements("good", "H100");
  shell_expecting(1,
                  "rehearse import good --tag good; (head -n 5 good; echo \"node: Test NCCL failure"
                  " common.cu:9 'unhandled system error'\") | rehearse import - --tag crashed");
  assert_contains(shell_expecting(1, "rehearse compare good crashed --allow-unpaired").err,
                  "unhandled system error");
}

static void junit_has_a_case_for_each_pair_and_each_run_without_one(void **state) {
  write_sum();
  shell_expecting(
      0, "rehearse run sum.yaml --set count=1,2,3 --tag a && sed -i 's/device + 1/2 - device/'"
         " sum.yaml && rehearse run sum.yaml --set count=1,2 --tag b");
  alter(DATABASE, "UPDATE runs SET outcome = 'deadlock' WHERE rowid = 1");
  shell_expecting(1, "rehearse compare a b --junit out.xml");
  assert_contains(shell_expecting(0, "cat out.xml").out,
                  "tests=\"3\" failures=\"1\" errors=\"0\" skipped=\"1\"");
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
      shell_test(fail_slower_needs_the_times_of_gpus),
      shell_test(runs_that_were_cut_short_or_broke_down_establish_nothing),
      shell_test(a_new_finding_is_a_difference),
      shell_test(a_failed_run_is_in_no_agreement),
      shell_test(allow_unpaired_does_not_excuse_a_failed_run),
      shell_test(a_sweep_is_judged_in_place_too_and_by_its_own_verdict),
      shell_test(a_sweep_that_crashed_before_its_first_row_fails),
      shell_test(junit_has_a_case_for_each_pair_and_each_run_without_one),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

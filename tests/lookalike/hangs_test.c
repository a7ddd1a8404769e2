// What `rehearse exec` says of programs that hang or disagree, and of those that only seem to.
#include "lookalike/guest.h"
#include "support/database.h"

// The program ends that way, and so does its scenario on the mock, with the same culprits.
static const char *assert_outcome(const char *behaviour, const char *outcome) {
  const rh_short_string pattern = rh_format(
      "{'outcome': '%s', 'passed': false, 'findings': [{'kind': '%s'}]}", outcome, outcome);
  const reply printed = exec_guest(1, "--json", behaviour);
  assert_lines(printed, pattern.text);
  assert_lines(shell_expecting(1, "rehearse run calls.yaml --json"), pattern.text);
  assert_answer("SELECT count(DISTINCT culprits) FROM findings", "1");
  return printed.out;
}

static void sends_that_wait_for_each_other_are_a_deadlock(void **state) {
  assert_contains(assert_outcome("send-send", "deadlock"),
                  "a thread waits in ncclSend on device 2");
}

static void a_rank_that_skips_a_call_is_named_while_the_main_thread_joins(void **state) {
  assert_contains(assert_outcome("skip", "deadlock"), "device 3");
  assert_answer("SELECT count(*), count(DISTINCT line) FROM findings", "2,1");
}

static void a_main_thread_that_has_exited_cannot_help(void **state) {
  assert_outcome("skip-and-exit-thread", "deadlock");
}

static void one_thread_cannot_init_ranks_in_turn(void **state) {
  assert_contains(assert_outcome("ungrouped-init", "deadlock"),
                  "1 of 4 ranks called ncclCommInitRank");
}

static void a_split_needs_every_rank(void **state) {
  assert_contains(assert_outcome("split-alone", "deadlock"), "3 of 4 ranks called ncclCommSplit");
}

static void freeing_waits_for_the_device(void **state) {
  assert_contains(assert_outcome("free", "deadlock"), "a thread waits in cudaFree on device 0");
}

static void a_hang_that_no_scenario_can_express_is_still_found(void **state) {
  const reply printed = exec_guest(1, "--json", "event");
  assert_lines(printed, "{'outcome': 'deadlock', 'findings': [{'kind': 'deadlock'}]}");
  assert_contains(printed.out, "a thread waits in cudaEventSynchronize on device 0");
  assert_contains(printed.out, "wait cycle: device 0 stream s1 -> device 1 stream s1 -> device 0");
  assert_answer("SELECT devices, state FROM waits WHERE is_cause AND doing LIKE 'wait%'",
                "1,waits for stream s1 on device 0");
}

static void so_is_a_wait_for_the_end_of_a_graph(void **state) {
  assert_contains(exec_guest(1, "", "own-graph").out,
                  "wait cycle: device 0 stream s1 -> device 1 stream s1 -> device 0");
}

static void calls_that_are_left_at_the_exit_are_a_deadlock(void **state) {
  assert_contains(assert_outcome("leave", "deadlock"), "devices 1-3 never arrived for all_reduce");
}

static void a_thread_that_another_process_will_wake_is_only_late(void **state) {
  assert_lines(exec_guest(0, "--json", "posted"), "{'outcome': 'completed', 'findings': []}");
  assert_lines(exec_guest(0, "--json", "signalled"), "{'outcome': 'completed', 'findings': []}");
}

static void a_mismatch_names_the_odd_rank(void **state) {
  const char *report = assert_outcome("mismatch", "mismatch");
  assert_contains(report, "differ in count; the odd one out: device 1");
  assert_answer("SELECT count(*), count(DISTINCT message) FROM findings", "2,1");
}

static void a_mismatch_is_found_though_a_rank_is_absent(void **state) {
  assert_contains(assert_outcome("skip-and-mismatch", "mismatch"), "device 3: never arrived");
}

static void a_thread_that_sleeps_computes_or_waits_with_a_timeout_is_only_late(void **state) {
  assert_lines(exec_guest(0, "--json", "late"), "{'outcome': 'completed', 'findings': []}");
}

static void an_abort_after_the_work_is_no_hang(void **state) {
  assert_lines(exec_guest(0, "--json", "abort-when-done"),
               "{'outcome': 'completed', 'findings': []}");
}

static void polling_ends_at_the_timeout_with_a_diagnosis(void **state) {
  const reply printed = exec_guest(1, "--json --timeout 3s", "skip-and-poll");
  assert_lines(printed, "{'outcome': 'timeout', 'findings': [{'kind': 'deadlock'}]}");
  assert_contains(printed.out, "a thread polls with cudaStreamQuery");
}

static void polling_an_init_does_too(void **state) {
  const reply printed = exec_guest(1, "--json --timeout 2s", "poll-init");
  assert_lines(printed, "{'outcome': 'timeout', 'findings': [{'kind': 'deadlock'}]}");
  assert_contains(printed.out, "1 of 4 ranks called ncclCommInitRankConfig");
}

static void a_first_collective_blocks_its_thread(void **state) {
  assert_contains(assert_outcome("first-call", "deadlock"),
                  "a thread waits in ncclAllReduce on device 0");
  shell_expecting(0, "NCCL_RUNTIME_CONNECT=0 rehearse exec -o calls.yaml -- " GUEST " first-call");
  assert_contains(shell_expecting(0, "cat calls.yaml").out, "runtime_connect: false");
}

static void a_first_message_does_too(void **state) {
  assert_contains(assert_outcome("ungrouped-send", "deadlock"),
                  "a thread waits in ncclSend on device 0");
}

static void an_abort_waits_for_the_device_unless_a_group_ends_all_its_calls(void **state) {
  assert_contains(assert_outcome("abort-in-turn", "deadlock"),
                  "a thread waits in ncclCommAbort on device 0");
  exec_guest(0, "", "abort-in-a-group");
}

static void a_hang_in_a_graph_names_the_absent_rank(void **state) {
  assert_contains(assert_outcome("graph-skip", "deadlock"),
                  "device 3 never arrived for all_reduce");
}

static void a_destroy_waits_for_the_graphs_of_its_communicator(void **state) {
  assert_contains(exec_guest(1, "", "graph-kept").out, "ncclCommDestroy waits for the graphs");
  assert_answer("SELECT kind, culprits != '' FROM findings", "deadlock,1");
}

static void a_call_that_overtakes_another_threads_first_is_no_hang(void **state) {
  assert_lines(exec_guest(0, "--json", "overtake"), "{'outcome': 'completed', 'findings': []}");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(sends_that_wait_for_each_other_are_a_deadlock),
      shell_test(a_rank_that_skips_a_call_is_named_while_the_main_thread_joins),
      shell_test(a_main_thread_that_has_exited_cannot_help),
      shell_test(one_thread_cannot_init_ranks_in_turn),
      shell_test(a_split_needs_every_rank),
      shell_test(freeing_waits_for_the_device),
      shell_test(a_hang_that_no_scenario_can_express_is_still_found),
      shell_test(so_is_a_wait_for_the_end_of_a_graph),
      shell_test(calls_that_are_left_at_the_exit_are_a_deadlock),
      shell_test(a_thread_that_another_process_will_wake_is_only_late),
      shell_test(a_mismatch_names_the_odd_rank),
      shell_test(a_mismatch_is_found_though_a_rank_is_absent),
      shell_test(a_thread_that_sleeps_computes_or_waits_with_a_timeout_is_only_late),
      shell_test(an_abort_after_the_work_is_no_hang),
      shell_test(polling_ends_at_the_timeout_with_a_diagnosis),
      shell_test(polling_an_init_does_too),
      shell_test(a_first_collective_blocks_its_thread),
      shell_test(a_first_message_does_too),
      shell_test(an_abort_waits_for_the_device_unless_a_group_ends_all_its_calls),
      shell_test(a_hang_in_a_graph_names_the_absent_rank),
      shell_test(a_destroy_waits_for_the_graphs_of_its_communicator),
      shell_test(a_call_that_overtakes_another_threads_first_is_no_hang),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

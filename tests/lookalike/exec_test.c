// How `rehearse exec` runs, records and reports a program.
#include "lookalike/guest.h"
#include "support/database.h"

static void a_clean_run_is_recorded_as_the_lookalikes(void **state) {
  const reply printed = exec_guest(0, "--tag mine", "threads");
  assert_contains(printed.out, "OK on 4 GPUs\nPASS  lookalike_guest on lookalike: completed");
  assert_answer("SELECT backend, clock, outcome, tag FROM runs", "lookalike,host,completed,mine");
  assert_answer("SELECT count(*) FROM ops WHERE kind = 'all_reduce'", "4");
}

static void the_time_is_the_programs(void **state) {
  shell_expecting(3, "rehearse exec -- sleep 0.05");
  assert_answer("SELECT time_us >= 50000 FROM runs", "1");
}

static void a_program_that_cannot_start_leaves_the_old_scenario(void **state) {
  write_file("calls.yaml", "old");
  shell_expecting(2, "rehearse exec -o calls.yaml -- ./missing");
  assert_string_equal(shell_expecting(0, "cat calls.yaml").out, "old");
}

static void json_has_standard_output_to_itself(void **state) {
  const reply printed = shell_expecting(0, "rehearse exec --json -- " GUEST " threads");
  assert_lines(printed, "{'backend': 'lookalike', 'outcome': 'completed', 'passed': true}");
  assert_contains(printed.err, "OK on 8 GPUs");
}

static void every_call_is_written_to_a_scenario_that_runs(void **state) {
  exec_guest(0, "", "everything");
  assert_lines(shell_expecting(0, "rehearse run calls.yaml --json --db replay.db"),
               "{'outcome': 'completed'}");
  assert_answer("SELECT group_concat(kind, ' ') FROM (SELECT DISTINCT kind FROM ops WHERE clique "
                "IS NOT NULL AND kind != 'acquire' ORDER BY kind)",
                "all_gather all_to_all broadcast recv reduce reduce_scatter send");
}

static void assert_error(const char *behaviour, const char *part) {
  const reply printed = exec_guest(1, "--json", behaviour);
  assert_lines(printed, "{'outcome': 'error', 'passed': false, 'findings': []}");
  assert_contains(printed.out, part);
}

static void a_program_that_fails_or_crashes_is_an_error(void **state) {
  assert_error("fail", "the program exited with status 3");
  assert_error("crash", "the program died of signal 6");
}

static void a_buffer_that_is_too_small_is_an_error(void **state) {
  assert_error("overrun",
               "ncclAllReduce uses 20 bytes, which run past the end of an allocation of 16");
}

static void a_kernel_launch_ends_the_program(void **state) {
  const reply printed = exec_guest(1, "", "kernel");
  assert_contains(printed.out, "cudaLaunchKernel: the look-alike cannot run a CUDA kernel");
  assert_null(strstr(printed.out, "OK"));
  assert_contains(shell_expecting(70, GUEST " kernel").err, "cannot run a CUDA kernel");
}

static void a_wrapper_cannot_hide_a_refusal(void **state) {
  assert_contains(
      shell_expecting(1, "rehearse exec -- sh -c '" GUEST " kernel; " GUEST " threads'").out,
      "cannot run a CUDA kernel");
}

static void processes_may_follow_each_other_but_not_fork_once_cuda_is_initialized(void **state) {
  shell_expecting(0, "rehearse exec -- sh -c '" GUEST " everything && " GUEST " threads'");
  assert_error("fork", "a second process uses CUDA");
}

static const char *exec_before_a_clean_process(int status, const char *behaviour) {
  return shell_expecting(status, "rehearse exec -- sh -c '" GUEST " %s; " GUEST " threads'",
                         behaviour)
      .out;
}

static void a_later_process_cannot_hide_a_failure(void **state) {
  assert_contains(exec_before_a_clean_process(1, "fail"), "exited with status 3");
  assert_contains(exec_before_a_clean_process(1, "crash"), "with 1 NCCL call unfinished");
  assert_contains(exec_before_a_clean_process(1, "leave"), "never arrived for all_reduce");
  assert_contains(exec_before_a_clean_process(3, "vanish"), "it may have crashed");
}

static void a_process_that_skips_its_exit_handlers_is_judged_too(void **state) {
  exec_guest(0, "", "vanish");
  assert_error("vanish-midway", "ended with 1 NCCL call unfinished");
}

// `cat` ends only once no process holds the pipe.
static void a_timeout_leaves_no_process_behind(void **state) {
  const reply printed =
      shell("rehearse exec --timeout 10ms -- sh -c '(sleep 20; echo survived) & wait' | cat");
  assert_contains(printed.out, "the program did not end within 10");
  assert_null(strstr(printed.out, "survived"));
}

static void a_program_with_no_communicator_is_inconclusive(void **state) {
  assert_contains(shell_expecting(3, "rehearse exec -- true").out,
                  "inconclusive: calls: no CUDA or NCCL call was recorded");
  assert_contains(exec_guest(3, "", "cuda-only").out, "made no NCCL communicator");
  assert_answer("SELECT conclusion, count(*) FROM runs GROUP BY 1", "inconclusive,2");
  shell_expecting(1, "rehearse exec -- false");
  shell_expecting(0, "rehearse exec -- sh -c '" GUEST " threads && " GUEST " cuda-only'");
}

static void bad_usage_is_refused(void **state) {
  assert_contains(shell_expecting(2, "rehearse exec -- ./absent").err, "./absent: No such file");
  assert_contains(shell_expecting(2, "rehearse exec --devices 0 -- true").err, "--devices");
  assert_contains(shell_expecting(2, "rehearse exec --devices 1025 -- true").err, "limit of 1024");
  shell_expecting(2, "rehearse exec");
  assert_string_equal(shell_expecting(4, "rehearse exec -o absent/calls.yaml -- echo ran").out, "");
}

static void the_nccl_backend_runs_over_it_and_is_not_taken_for_a_gpu(void **state) {
  write_file("sum.yaml", "scenario: 1\ndevices: 4\n"
                         "buffers: {x: {type: i32, count: 2, init: device + 1}}\n"
                         "thunks: [all_reduce: {in: x, out: x}]\n"
                         "expect: {buffers: {x: 10}}\n");
  // Its workers record nothing, so `exec` itself sees no call.
  shell_expecting(3, "rehearse exec --devices 4 -- rehearse run sum.yaml sum.yaml --backend nccl");
  assert_answer("SELECT count(*) FROM runs WHERE passed", "2");
  assert_answer("SELECT DISTINCT backend, clock, outcome FROM runs", "lookalike,host,completed");
}

static void a_launch_of_a_graph_is_a_graph_in_the_scenario(void **state) {
  exec_guest(0, "", "graph");
  assert_string_equal(shell_expecting(0, "grep -c graph: calls.yaml").out, "1\n");
  shell_expecting(0, "rehearse run calls.yaml --backend mock,sim,lookalike");
}

static void what_nccl_leaves_undefined_is_an_error(void **state) {
  assert_error("in-place", "the buffers of ncclAlltoAll on device 0 overlap");
  assert_error("overlap", "the buffers of ncclGather on device 1 overlap");
  assert_error("exchange", "that ncclRecv writes in the same group");
  exec_guest(0, "--no-races", "in-place");
  exec_guest(0, "--no-races", "exchange");
  exec_guest(1, "--no-races", "pageable");
  assert_error("pageable", "a buffer that a GPU cannot reach");
  assert_error("callback", "a host function calls CUDA");
  assert_error("graph-freed", "an allocation of 16 bytes that was freed");
  assert_error("unpolled", "a stream of device 1 is used while a nonblocking NCCL call");
  assert_error("too-soon", "a nonblocking communicator is used before");
  assert_error("reuse", "an id has made a communicator already");
  exec_guest(0, "", "polled");
}

static void other_calls_are_exported_but_refused(void **state) {
  assert_error("device-api", "ncclDevCommCreate: the look-alike cannot");
  assert_error("array", "cudaMallocArray: the look-alike cannot");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_clean_run_is_recorded_as_the_lookalikes),
      shell_test(the_time_is_the_programs),
      shell_test(a_program_that_cannot_start_leaves_the_old_scenario),
      shell_test(json_has_standard_output_to_itself),
      shell_test(every_call_is_written_to_a_scenario_that_runs),
      shell_test(a_program_that_fails_or_crashes_is_an_error),
      shell_test(a_buffer_that_is_too_small_is_an_error),
      shell_test(a_kernel_launch_ends_the_program),
      shell_test(a_wrapper_cannot_hide_a_refusal),
      shell_test(processes_may_follow_each_other_but_not_fork_once_cuda_is_initialized),
      shell_test(a_later_process_cannot_hide_a_failure),
      shell_test(a_process_that_skips_its_exit_handlers_is_judged_too),
      shell_test(a_timeout_leaves_no_process_behind),
      shell_test(a_program_with_no_communicator_is_inconclusive),
      shell_test(bad_usage_is_refused),
      shell_test(the_nccl_backend_runs_over_it_and_is_not_taken_for_a_gpu),
      shell_test(a_launch_of_a_graph_is_a_graph_in_the_scenario),
      shell_test(what_nccl_leaves_undefined_is_an_error),
      shell_test(other_calls_are_exported_but_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Sweeps of nccl-tests that crashed, stopped or gave wrong values.
#include "support/database.h"
#include "support/json_match.h"

#define START(program)                                                                         \
  "# Collective test starting: " program "\n"                                                  \
  "# nThread 1 nGpus 1 minBytes 1024 maxBytes 4096 step: 2(factor) warmup iters: 5 iters: 7\n" \
  "#  Rank  0 Group  0 Pid 11 on 7a device  0 [0000:17:00] NVIDIA L4\n"                        \
  "#  Rank  1 Group  0 Pid 12 on 7b device  0 [0000:17:00] NVIDIA L4\n"                        \
  "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
#define FIRST_ROW " 1024 256 float sum -1 10.24 0.10 0.10 0 10.24 0.10 0.10 0\n"
#define BEGUN START("all_reduce_perf") FIRST_ROW
#define WHOLE                                                          \
  BEGUN " 2048 512 float sum -1 10.24 0.20 0.20 0 10.24 0.20 0.20 0\n" \
        " 4096 1024 float sum -1 10.24 0.40 0.40 0 10.24 0.40 0.40 0\n"
#define FOOTER "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 0.23\n"
#define NCCL_ERROR "7b: Test NCCL failure common.cu:401 'unhandled system error / '\n"
#define EXITS                                          \
  " .. 7a pid 11: Test failure common.cu:693\n"        \
  "srun: error: 7a: task 0: Exited with exit code 3\n" \
  "mpirun detected that one or more processes exited with non-zero status, thus causing\n"

#define FAILED_RUNS \
  "SELECT scenario, outcome, parameters ->> 'bytes', message FROM runs WHERE NOT passed"

static void each_kind_of_error_is_named_with_its_host(void **state) {
  static const char *const cases[][2] = {
      {NCCL_ERROR EXITS, "'host': '7b', 'outcome': 'error', 'line': 7"},
      {"7a: Test NCCL failure common.cu:401 'remote process exited or there was a network error'\n"
       "[1,1]<stdout>:7b: Test CUDA failure common.cu:9 'an illegal memory access'\n",
       "'host': '7b', 'line': 8"},
      {"1: 7b: Test timeout (30s) common.cu:523\n", "'host': '7b', 'outcome': 'timeout'"},
      {" .. 7b pid 12: Test failure common.cu:693\n", "'host': '7b'"},
      {"srun: error: 7a: task 0: Terminated\nsrun: error: 7b: tasks 1-2: Segmentation fault\n",
       "'host': '7b', 'error': 'srun: error: 7b: tasks 1-2: Segmentation fault'"},
      {"srun: error: Node failure on 7b\n", "'host': '7b'"},
      {"slurmstepd: error: *** STEP 5.0 ON 7a CANCELLED AT 2025-01-02T03:04:05 DUE TO TIME LIMIT "
       "***\n",
       "'host': '7a', 'outcome': 'timeout'"},
      {"Primary job  terminated normally, but 1 process returned\n"
       "mpirun noticed that process rank 1 with PID 0 on node 7b exited on signal 9 (Killed).\n",
       "'host': '7b'"},
      {"[7b:00012] *** Process received signal ***\n", "'host': '7b'"},
      {"=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n", "'host': null"},
      {"job.sh: line 3: 11 Bus error (core dumped) ./all_reduce_perf\n", "'host': null"},
      {" 2048 512 float sum -1" NCCL_ERROR, "'host': '7b'"},
      {" 2048 512 float sum -1 10.24 0.20 0.20 0" NCCL_ERROR, "'host': '7b'"},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    write_file("begun", BEGUN);
    write_file("error", cases[i][0]);
    const reply printed = shell_expecting(1, "cat begun error | rehearse import - --json");
    assert_lines(
        printed,
        rh_format("{'failed': 1, 'sweeps': [{'failure': {'bytes': 2048, %s}}]}", cases[i][1]).text);
    assert_string_equal(printed.err, "");
  }
}

static void what_is_no_failure_is_not_taken_for_one(void **state) {
  write_file("log", "srun: error: ioctl(TIOCGWINSZ): Inappropriate ioctl for device\n"
                    "Test timeout computed to be: 1500\n" WHOLE
                    "7a:11:11 [0] misc/x.cc:1 NCCL WARN Cuda failure 'not supported'\n" FOOTER);
  assert_lines(shell_expecting(0, "rehearse import log --json"),
               "{'failed': 0, 'sweeps': [{'passed': true, 'failure': null}]}");
}

static void a_crash_is_filed_as_the_row_that_never_came(void **state) {
  write_file("before", WHOLE FOOTER);
  write_file("after", BEGUN NCCL_ERROR EXITS);
  shell_expecting(0, "rehearse import before --tag before");
  assert_contains(shell_expecting(1, "rehearse import after --tag after").out,
                  "FAIL all_reduce_perf failed at 2 KiB on 7b: Test NCCL failure common.cu:401");
  assert_lines(shell_expecting(1, "rehearse import after --tag after --json"),
               "{'added': 0, 'present': 2}");
  assert_answer(FAILED_RUNS, "all_reduce_perf,error,2048,failed at 2 KiB on 7b: Test NCCL failure "
                             "common.cu:401 'unhandled system error / '");
  assert_answer("SELECT count(*) FROM runs WHERE tag = 'after' AND passed", "1");
  shell_expecting(1, "rehearse compare before after --fail-slower 5");
  assert_contains(shell_expecting(0, "rehearse show after").out, "unhandled system error");
}

static void a_sweep_with_no_rows_is_recorded_with_what_is_known(void **state) {
  write_file("two", START("alltoall_perf") NCCL_ERROR WHOLE FOOTER
             "+ mpirun ./gather_perf\nmpirun noticed that process rank 1 with PID 0 on node 7b\n");
  assert_lines(shell_expecting(1, "rehearse import two --json"),
               "{'rows': 3, 'added': 5, 'sweeps': [{'collective': 'alltoall', 'devices': 2,"
               " 'passed': false}, {'passed': true}, {'collective': 'gather', 'devices': null}]}");
  write_file("bare", NCCL_ERROR);
  assert_contains(shell_expecting(1, "rehearse import bare").out, "before its first row on 7b");
  assert_answer("SELECT scenario, parameters ->> 'bytes' FROM runs WHERE NOT passed ORDER BY 1",
                "alltoall_perf,\ngather_perf,\nnccl-tests,");
  shell_expecting(0, "rehearse runs && rehearse show nccl && rehearse report -o page.html");
  write_file("vague", FIRST_ROW NCCL_ERROR);
  assert_contains(shell_expecting(2, "rehearse import vague").err, "the sweep failed");
}

static void wrong_values_fail_their_rows(void **state) {
  write_file("good", WHOLE FOOTER);
  write_file("exits", EXITS);
  shell_expecting(0, "rehearse import good");
  assert_contains(shell_expecting(1, "sed '/2048 512/s/0$/1e+03/; s/0 OK/1 FAILED/' good | "
                                     "cat - exits | rehearse import -")
                      .out,
                  "FAIL wrong values in 1 of 3 rows, at 2 KiB\n  1 run added, 2 already there");
  assert_answer(FAILED_RUNS, "all_reduce_perf,completed,2048,");
  assert_contains(shell_expecting(1, "sed 's/0 OK/2 FAILED/' good | rehearse import - --tag x").out,
                  "no row says at which size");
  assert_answer("SELECT count(*), sum(passed) FROM runs WHERE tag = 'x'", "3,0");
  assert_contains(shell_expecting(1, "sed 's/0.23/& FAILED/' good | rehearse import -").out,
                  "below NCCL_TESTS_MIN_BW");
}

static void a_sweep_that_stops_with_no_error_is_inconclusive(void **state) {
  write_file("cut", BEGUN);
  const reply printed = shell_expecting(3, "rehearse import cut --json");
  assert_contains(printed.err, "stops before 2 KiB");
  assert_lines(printed, "{'added': 1, 'failed': 0, 'unfinished': 1}");
  write_file("hung", START("alltoall_perf") WHOLE FOOTER);
  assert_contains(shell_expecting(3, "rehearse import hung").err, "stops before its first row");
  write_file("pasted", WHOLE);
  shell_expecting(0, "rehearse import pasted");
  shell_expecting(0, "sed '4a# Reducing maxBytes to 2000 due to memory limitation' cut | "
                     "rehearse import -");
}

static void json_that_was_closed_early_has_failed(void **state) {
  write_file("a.json",
             "{\"args\": [\"all_reduce_perf\"], \"config\": {\"nthreads\": 1, \"ngpus\": 2,"
             " \"minimum_bytes\": 8, \"maximum_bytes\": 24, \"step_bytes\": 16, \"devices\":"
             " [{\"hostname\": \"a\"}]}, \"results\": [{\"size\": 8, \"count\": 2, \"type\":"
             " \"float\", \"out_of_place\": {\"time\": 7.5}, \"in_place\": {\"time\": 7.5}}]}\n");
  assert_lines(shell_expecting(1, "rehearse import a.json --json"),
               "{'added': 2, 'sweeps': [{'failure': {'bytes': 24}}]}");
  shell_expecting(0, "sed 's/}$/, \"out_of_bounds\": {\"count\": 0}}/' a.json | rehearse import -");
}

static void an_uneven_alltoall_keeps_its_name(void **state) {
  write_file("log", START("alltoallv_perf") " 1008 128 float none -1 10.08 0.10 0.05 0 10.08 0.10 "
                                            "0.05 N/A\n 4000 0 float none -1 10.00 0.40 0.20 0 "
                                            "10.00 0.40 0.20 N/A\n" FOOTER);
  assert_contains(shell_expecting(2, "rehearse import log --collective alltoall").err,
                  "it shows alltoallv");
  assert_lines(shell_expecting(0, "rehearse import log --json"),
               "{'rows': 2, 'sweeps': [{'collective': 'alltoallv', 'devices': 2}]}");
  shell_expecting(0,
                  "sed '1d; /4000/d; s/1008/1024/' log >alltoallv.log && rehearse import a*.log");
  assert_answer("SELECT scenario, count(*) FROM runs GROUP BY 1", "alltoallv_perf,3");
  assert_contains(shell_expecting(2, "rehearse calibrate log --machine h100 -o m.yaml").err,
                  "alltoallv are not fitted");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(each_kind_of_error_is_named_with_its_host),
      shell_test(what_is_no_failure_is_not_taken_for_one),
      shell_test(a_crash_is_filed_as_the_row_that_never_came),
      shell_test(a_sweep_with_no_rows_is_recorded_with_what_is_known),
      shell_test(wrong_values_fail_their_rows),
      shell_test(a_sweep_that_stops_with_no_error_is_inconclusive),
      shell_test(json_that_was_closed_early_has_failed),
      shell_test(an_uneven_alltoall_keeps_its_name),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

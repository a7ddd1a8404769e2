// `diagnose` of the ways in which jobs end, and of the errors that an end brings with it.
#include "support/json_match.h"

#define TRACEBACK(prefix, exception)                   \
  prefix "Traceback (most recent call last):\n" prefix \
         "  File \"a.py\", line 3, in f\n" prefix exception "\n"
#define RAISED(rank, exception) TRACEBACK("[rank" #rank "]: ", exception)
#define THEN(rank) "[rank" #rank "]: During handling of the above exception, another occurred:\n"
#define TIMEOUT(rank)                                                                         \
  "[Rank " #rank "] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=5, OpType=" \
  "ALLREDUCE, Timeout(ms)=9) ran for 9 milliseconds\n"
#define ENDED(rank, time, code)                                                             \
  "  time : 2026-07-04_" time "\n  host : n2\n  rank : " #rank " (local_rank: " #rank ")\n" \
  "  exitcode : " #code " (pid: 10" #rank ")\n"
#define LINK_ERROR "n1:7:8 [0] net_ib.cc:9 NCCL WARN NET/IB : Got completion from peer 192.0.2.7\n"
#define TIME_LIMIT \
  "slurmstepd: error: *** JOB 4 ON n1 CANCELLED AT 2026-07-04T10:00:00 DUE TO TIME LIMIT ***\n"

#define FAILED(culprits) 1, "{'verdict': 'failed', 'culprits': [" culprits "]}"
#define HANG(culprits) 1, "{'verdict': 'hang', 'culprits': [" culprits "]}"
#define UNSURE(suspects) 3, "{'verdict': 'inconclusive', 'culprits': [" suspects "]}"

static void assert_verdict(const char *text, int status, const char *pattern, const char *shown) {
  FILE *file = fopen("out", "w");
  fputs(text, file);
  fclose(file);
  assert_lines(shell_expecting(status, "rehearse diagnose out --json"), pattern);
  assert_contains(shell_expecting(status, "rehearse diagnose out").out, shown);
}

static void errors_after_a_stop_from_outside_blame_no_rank(void **state) {
  assert_verdict(TIME_LIMIT TIMEOUT(0) TIMEOUT(1) TIMEOUT(3), UNSURE("2"), "before any call");
  assert_verdict(TIMEOUT(0) TIMEOUT(1) TIMEOUT(3) TIME_LIMIT, HANG("2"), "rank 2");
  assert_verdict(RAISED(1, "SystemExit: 0"), UNSURE(""), "SystemExit");
  assert_verdict(TIME_LIMIT RAISED(1, "ValueError: closed") ENDED(2, "10:00:30", -9), UNSURE(""),
                 "stopped from outside");
  assert_verdict(RAISED(0, "KeyboardInterrupt")
                     RAISED(1, "RuntimeError: DataLoader worker (pid(s) 4) exited unexpectedly"),
                 UNSURE(""), "stopped from outside");
  assert_verdict(RAISED(1, "KeyError: 3") TIME_LIMIT, FAILED("1"), "KeyError");
  assert_verdict(LINK_ERROR TIME_LIMIT, FAILED(""), "check the link");
}

static void an_end_with_no_rank_is_a_failure(void **state) {
  assert_verdict("slurmstepd: error: Detected 1 oom_kill event in StepId=4.0.\n", FAILED(""),
                 "less memory");
  assert_verdict("srun: error: Node failure on n2\n", FAILED(""), "n2");
  assert_verdict("['python', 'a.py'] exits with return code = -9\n", FAILED(""), "dmesg");
  assert_verdict("Fatal Python error: Segmentation fault\n", FAILED(""), "core dump");
  assert_verdict("  what():  CUDA error: an illegal memory access\n", FAILED(""), "faulty kernel");
  assert_verdict("torch.OutOfMemoryError: CUDA out of memory.\n", FAILED(""), "less memory");
  assert_verdict("tasks are unhealthy (stopped sending heartbeats):\n/job:w/replica:0/task:3\n",
                 HANG(""), "task 3");
  assert_verdict("failed (exitcode: -9) local_rank: 2\n" ENDED(2, "10:00:00", -9), FAILED("2"),
                 "signal 9");
}

static void an_untagged_exception_counts_unless_the_job_outlived_it(void **state) {
  assert_verdict(TRACEBACK("", "KeyError: 3") "MPI_ABORT was invoked on rank 2\n", FAILED(""),
                 "Key");
  assert_verdict(TRACEBACK("", "KeyError: 3") "failed (exitcode: 255)\n", FAILED(""), "Key");
  assert_verdict("Traceback (most recent call last):\n  File \"util.py\", line 3, in "
                 "_run_finalizers\nOSError: busy\n",
                 UNSURE(""), "busy");
  assert_verdict(TRACEBACK("", "KeyError: 3") "['a.py'] exits with return code = 1\n", FAILED(""),
                 "KeyError");
  assert_verdict(TRACEBACK("", "KeyError: 3") "-----\nFor simplicity, JAX has removed its frames\n",
                 FAILED(""), "KeyError");
  assert_verdict(TRACEBACK("2026-07-04T09:31:00.1Z stderr F ", "KeyError: 3"), FAILED(""), "Key");
  assert_verdict(TRACEBACK("", "OSError: x") RAISED(2, "KeyError: 3") ENDED(2, "10:00:00", 1),
                 FAILED("2"), "KeyError");
  assert_verdict(TRACEBACK("", "OSError: x") TIMEOUT(0) TIMEOUT(1)
                     TIMEOUT(3) "srun: error: n1: task 0: Exited with exit code 1\n",
                 HANG("2"), "rank 2");
  assert_verdict(TRACEBACK("WARNING ", "OSError: x") "step 9\n", UNSURE(""), "caught");
}

static void a_chain_of_exceptions_is_one_error(void **state) {
  assert_verdict(RAISED(1, "subprocess.CalledProcessError: ninja") THEN(1)
                     RAISED(1, "RuntimeError: no extension"),
                 FAILED("1"), "no extension");
  assert_verdict(RAISED(1, "KeyError: 3") THEN(1) RAISED(1, "ValueError: x"), FAILED("1"),
                 "failed: ValueError");
  assert_verdict(RAISED(0, "RuntimeError: Connection reset by peer") THEN(0)
                     RAISED(0, "NameError: x") RAISED(1, "KeyError: 3"),
                 FAILED("1"), "KeyError");
  assert_verdict(RAISED(1, "ConnectionResetError: Connection reset by peer") THEN(1)
                     RAISED(1, "requests.exceptions.ConnectionError: Connection reset by peer"),
                 FAILED("1"), "requests");
}

static void what_follows_from_another_end_is_no_cause(void **state) {
  assert_verdict(TIMEOUT(0) TIMEOUT(1) TIMEOUT(3) "Detected 1 oom_kill event, says slurmstepd\n",
                 HANG("2"), "rank 2");
  assert_verdict(RAISED(0, "RuntimeError: Timed out waiting")
                     RAISED(2, "RuntimeError: Timed out waiting")
                         RAISED(3, "RuntimeError: Timed out waiting")
                             RAISED(1, "RuntimeError: Connection closed by peer"),
                 UNSURE("1"), "may only be waiting");
  assert_verdict(TRACEBACK("", "errors.ChildFailedError:") ENDED(2, "10:00:00", 1), UNSURE(""),
                 "rank 2: the process exited");
  assert_verdict("NVRM: Xid (PCI:0000:3b:00): 79\n", UNSURE(""), "Xid (PCI");
  assert_verdict(RAISED(0, "RuntimeError: Invalid access of peer GPU memory over nvlink")
                     RAISED(2, "RuntimeError: uncorrectable ECC error"),
                 FAILED("2"), "ECC");
  assert_verdict("[2026-07-04 10:00:00] " LINK_ERROR ENDED(3, "10:00:02", -11), FAILED("3"), "11");
  assert_verdict("[2026-07-04 09:50:00] " LINK_ERROR ENDED(3, "10:00:02", -11), FAILED(""), "link");
  assert_verdict("Unable to shutdown process 103 via 15\n" ENDED(3, "10:00:30", -9), UNSURE(""),
                 "is not here");
  assert_verdict("n1:7:8 [0] socket.cc:9 NCCL WARN connect returned No route to host, retrying\n",
                 UNSURE(""), "retrying");
}

static void an_earlier_attempt_decides_nothing(void **state) {
  assert_verdict(TIME_LIMIT RAISED(2, "KeyError: 3") ENDED(2, "12:00:00", 1), FAILED("2"), "Key");
  assert_verdict(RAISED(1, "KeyError: 3") "will restart worker group\nstep 9\n", UNSURE("1"),
                 "started again");
  assert_verdict(RAISED(1, "KeyError: 3") ENDED(1, "08:00:00", 1) RAISED(2, "ValueError: x")
                     ENDED(2, "10:00:00", 1),
                 FAILED("2"), "earlier attempt");
}

static void a_fragment_of_the_timeouts_proves_no_culprit(void **state) {
  assert_verdict(TIMEOUT(0) TIMEOUT(2), UNSURE("1"), "more may say nothing");
}

static void a_rendezvous_that_times_out_is_the_reason(void **state) {
  assert_verdict(TRACEBACK("", "torch.distributed.DistStoreError: Timed out after 901 seconds "
                               "waiting for clients. 1/2 clients joined."),
                 UNSURE(""), "the rendezvous timed out");
  assert_verdict(TRACEBACK("", "torch.distributed.elastic.rendezvous.api.RendezvousTimeoutError"),
                 UNSURE(""), "the rendezvous timed out");
  assert_contains(shell_expecting(3, "rehearse diagnose out").out, "Read 1 console log.\n");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(errors_after_a_stop_from_outside_blame_no_rank),
      shell_test(an_end_with_no_rank_is_a_failure),
      shell_test(an_untagged_exception_counts_unless_the_job_outlived_it),
      shell_test(a_chain_of_exceptions_is_one_error),
      shell_test(what_follows_from_another_end_is_no_cause),
      shell_test(an_earlier_attempt_decides_nothing),
      shell_test(a_fragment_of_the_timeouts_proves_no_culprit),
      shell_test(a_rendezvous_that_times_out_is_the_reason),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

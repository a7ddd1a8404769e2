// Runs that hang, crash or are interrupted.
#include <signal.h>

#include "real/descendants.h"
#include "real/on_backends.h"
#include "real/samples.h"
#include "support/database.h"
#include "support/json_match.h"

enum {
  LAST_DEVICE = 3
};

// Starts a run that completes and then one that hangs, and returns once that one is under way.
static pid_t start_hang(const char *backend) {
  write_file("sum.yaml", SUM);
  write_file("hang.yaml", SCENARIO_ON(4, "thunks: [send: {in: x, peer: rank ^ 1}]\n"));
  const pid_t supervisor = fork();
  if (supervisor == 0) {
    // As at a terminal, however the tests were started.
    signal(SIGINT, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (freopen("out.txt", "w", stdout))
      execl(BUILD_FOLDER "/rehearse", "rehearse", "run", "sum.yaml", "hang.yaml", "--backend",
            backend, "--timeout", "100", (char *)NULL);
    _exit(127);
  }
  assert_true(supervisor > 0);
  await(worker_of(LAST_DEVICE));
  return supervisor;
}

static int ending_of(pid_t child) {
  int ending = 0;
  await(waitpid(child, &ending, WNOHANG) == child);
  return ending;
}

static void send_send_is_a_timeout_that_agrees_with_the_mocks_deadlock(void **state) {
  const char *backend = backend_of(state);
  write_file("s.yaml", SEND_SEND);
  shell_expecting(0, "rehearse run s.yaml");
  assert_lines(shell_expecting(0, "rehearse run s.yaml --backend %s --timeout 0.5 --json", backend),
               "{'outcome': 'timeout', 'passed': true}");
  assert_true(no_process_is_left());
  assert_answer("SELECT outcome FROM runs WHERE backend = 'mock'", "deadlock");
  assert_lines(shell_expecting(0, "rehearse compare mock %s --json", backend),
               "{'agree': true, 'outcome_agrees': true}");
}

static void a_timeout_tells_how_far_each_device_got(void **state) {
  const reply printed = shell_expecting(
      0, "rehearse run \"$SOURCE/scenarios/hang.yaml\" --backend %s --timeout 3 --json",
      backend_of(state));
  const char *message = text_in(printed, 0, "message");
  assert_contains(message, "devices 0-2: last enqueued all_reduce on world (line 13, step = 3); "
                           "last finished compute (line 12, step = 3)\n");
  assert_contains(message, "device 3: last enqueued compute (line 12, step = 3); "
                           "last finished compute (line 12, step = 3); the program has ended");
}

static void a_timeout_leaves_out_no_device(void **state) {
  write_file("s.yaml",
             SCENARIO_ON(20, "programs:\n"
                             "  - {where: device < 18, thunks: [repeat: {times: device + 1, do: "
                             "[copy: {in: x, out: y}]}]}\n"
                             "  - {where: device == 18, thunks: [all_reduce: {in: x}]}\n"));
  const reply printed = shell_expecting(1, "rehearse run s.yaml --backend lookalike --timeout 2");
  for (int device = 0; device < 18; device++)
    assert_contains(printed.out,
                    rh_format("device %d, program 0: last enqueued copy", device).text);
  assert_contains(printed.out,
                  "device 18, program 1: last enqueued nothing; last finished nothing; "
                  "the host is acquiring its cliques");
  assert_contains(printed.out, "device 19: no program was seen to start");
}

static void a_crashed_worker_is_named(void **state) {
  const pid_t supervisor = start_hang("lookalike");
  const pid_t worker = worker_of(LAST_DEVICE);
  assert_true(worker > 0 && kill(worker, SIGKILL) == 0);
  assert_int_equal(ending_of(supervisor), W_EXITCODE(4, 0));
  assert_true(no_process_is_left());
  assert_contains(
      answer("SELECT message FROM runs WHERE outcome = 'error'"),
      rh_format("worker 3 (device 3) crashed: process %d died of signal 9", worker).text);
}

// The supervisor is held until mpirun has killed the other ranks too, as on a busy machine.
static void a_crashed_rank_is_told_from_those_that_mpirun_kills(void **state) {
  skip_without_mpi();
  const pid_t supervisor = start_hang("mpi");
  await(worker_of(0) && worker_of(1) && worker_of(2));
  const pid_t worker = worker_of(2);
  assert_int_equal(kill(supervisor, SIGSTOP), 0);
  assert_true(worker > 0 && kill(worker, SIGKILL) == 0);
  await(!worker_of(0) && !worker_of(1) && !worker_of(3));
  assert_int_equal(kill(supervisor, SIGCONT), 0);
  assert_int_equal(ending_of(supervisor), W_EXITCODE(4, 0));
  await(no_process_is_left());
  assert_contains(answer("SELECT message FROM runs WHERE outcome = 'error'"),
                  rh_format("worker 2 (device 2) crashed: process %d died", worker).text);
}

static void after_ctrl_c_the_workers_go_before_the_supervisor(void **state) {
  const pid_t supervisor = start_hang(backend_of(state));
  assert_int_equal(kill(supervisor, SIGINT), 0);
  assert_int_equal(ending_of(supervisor), W_EXITCODE(0, SIGINT));
  assert_true(no_process_is_left());
  assert_answer("SELECT scenario, outcome FROM runs", "sum,completed");
}

// A stopped worker stands for one that is stuck in a driver, and no longer reads its socket.
static void a_killed_supervisor_takes_even_a_stuck_worker_with_it(void **state) {
  const pid_t supervisor = start_hang(backend_of(state));
  const pid_t worker = worker_of(LAST_DEVICE);
  assert_true(worker > 0 && kill(worker, SIGSTOP) == 0);
  assert_int_equal(kill(supervisor, SIGKILL), 0);
  await(no_process_is_left());
  assert_answer("SELECT scenario, outcome FROM runs", "sum,completed");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      test_on_both(send_send_is_a_timeout_that_agrees_with_the_mocks_deadlock),
      test_on_both(a_timeout_tells_how_far_each_device_got),
      shell_test(a_timeout_leaves_out_no_device),
      shell_test(a_crashed_worker_is_named),
      shell_test(a_crashed_rank_is_told_from_those_that_mpirun_kills),
      test_on_both(after_ctrl_c_the_workers_go_before_the_supervisor),
      test_on_both(a_killed_supervisor_takes_even_a_stuck_worker_with_it),
  };
  adopt_orphans();
  return cmocka_run_group_tests(tests, NULL, NULL);
}

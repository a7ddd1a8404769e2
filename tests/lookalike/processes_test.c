// Programs that have a process for each GPU.
#include <signal.h>

#include "lookalike/guest.h"
#include "real/descendants.h"
#include "real/on_backends.h"
#include "support/database.h"

#define FORKED "$BUILD/tests/lookalike/lookalike_process_guest"
#define UNDER_MPI "env " MPIRUN "-n 4 $BUILD/tests/lookalike/lookalike_mpi_guest"
#define test_forked_and_under_mpi(test) test_on("fork", test), test_on("mpi", test)

static const char *program_of(void **state) {
  if (strcmp(*state, "mpi") != 0)
    return FORKED;
  if (access(BUILD_FOLDER "/tests/lookalike/lookalike_mpi_guest", F_OK) != 0)
    skip_because("this build has no Open MPI");
  return UNDER_MPI;
}

static reply exec_ranks(void **state, int status, const char *behaviour) {
  const reply printed = shell_expecting(status, "rehearse exec --json -o calls.yaml -- %s %s",
                                        program_of(state), behaviour);
  assert_true(no_process_is_left());
  return printed;
}

static void assert_only_rank_2_is_named(const char *message) {
  require(strstr(message, "process of device 2 (") || strstr(message, "process of rank 2 ("), "%s",
          message);
  const char *first = strstr(message, "(pid ");
  assert_null(strstr(first + 1, "(pid "));
}

static void ranks_get_real_values_and_a_scenario(void **state) {
  const reply printed = exec_ranks(state, 0, "");
  assert_contains(text_in(printed, 0, "scenario"), "_guest");
  assert_answer("SELECT count(DISTINCT device), count(*) FROM ops WHERE kind = 'all_reduce'",
                "4,8");
  shell_expecting(0, "rehearse run calls.yaml");
}

static void a_process_that_is_late_or_exits_before_its_peers_have_called_is_no_hang(void **state) {
  exec_ranks(state, 0, "late");
}

static void a_rank_that_skips_a_call_is_the_culprit_at_once(void **state) {
  assert_lines(exec_ranks(state, 1, "skip"), "{'outcome': 'deadlock'}");
  assert_answer("SELECT kind, culprits FROM findings", "deadlock,2");
}

static void a_mismatch_names_the_odd_rank(void **state) {
  assert_lines(exec_ranks(state, 1, "mismatch"), "{'outcome': 'mismatch'}");
  assert_answer("SELECT kind, culprits FROM findings", "mismatch,2");
}

static void a_race_is_found_in_its_process(void **state) {
  exec_ranks(state, 1, "race");
  assert_answer("SELECT DISTINCT kind, culprits FROM findings", "race,2");
}

static void a_rank_that_exits_early_is_the_culprit(void **state) {
  assert_only_rank_2_is_named(text_in(exec_ranks(state, 1, "leave"), 0, "message"));
  assert_answer("SELECT count(*) FROM findings WHERE culprits != '2'", "0");
}

static void a_rank_that_never_joins_is_the_culprit(void **state) {
  assert_contains(exec_ranks(state, 1, "never-join").out, "3 of 4 ranks called ncclCommInitRank");
  assert_answer("SELECT kind, culprits FROM findings", "deadlock,5");
}

static void a_process_that_fails_is_named_and_no_other(void **state) {
  const reply printed = exec_ranks(state, 1, "fail");
  assert_lines(printed, "{'outcome': 'error', 'findings': []}");
  assert_only_rank_2_is_named(text_in(printed, 0, "message"));
  assert_contains(printed.out, "exited with status 5");
}

static void a_process_that_is_killed_is_named_and_no_other(void **state) {
  assert_only_rank_2_is_named(text_in(exec_ranks(state, 1, "crash"), 0, "message"));
}

static void a_process_that_fails_before_any_call_is_named(void **state) {
  assert_only_rank_2_is_named(text_in(exec_ranks(state, 1, "fail-early"), 0, "message"));
}

static void each_process_has_its_own_visible_devices(void **state) {
  exec_ranks(state, 0, "visible");
  assert_answer("SELECT min(device), max(device) FROM ops", "4,7");
  shell_expecting(0, "CUDA_VISIBLE_DEVICES= rehearse exec -- " FORKED);
  assert_contains(shell_expecting(1, "rehearse exec -- env CUDA_VISIBLE_DEVICES=9,0 " GUEST).err,
                  "failed: cudaGetDeviceCount");
  assert_contains(
      shell_expecting(0, "rehearse exec -- env CUDA_VISIBLE_DEVICES=5,1,x,2 " GUEST " threads").out,
      "OK on 2 GPUs");
}

static void the_devices_are_enough_for_the_ranks_of_mpirun(void **state) {
  assert_lines(shell_expecting(
                   0, "rehearse exec --json -- env OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=12 "
                      "CUDA_VISIBLE_DEVICES=10,11 " GUEST " threads"),
               "{'devices': 12}");
}

static void two_processes_of_a_communicator_cannot_share_a_gpu(void **state) {
  assert_contains(exec_ranks(state, 1, "same-gpu").out, "are on the same GPU");
}

static void a_bad_handle_or_address_is_an_error_and_no_crash(void **state) {
  assert_contains(exec_ranks(state, 1, "bad-handle").out, "a stream that its process never made");
  assert_contains(exec_ranks(state, 1, "bad-address").out, "not in the program's memory");
}

static void forked_ranks_share_a_server_outside_exec(void **state) {
  assert_string_equal(shell_expecting(0, FORKED).out, "0 failed\n");
  await(no_process_is_left());
}

static void nothing_outlives_an_exec_that_is_interrupted_or_killed(void **state) {
  static const char *const signals[] = {"TERM", "KILL"};
  for (size_t i = 0; i < RH_LENGTH(signals); i++) {
    shell("rm -f staying; rehearse exec -- sh -c 'sleep 100 & %s stay; true' >/dev/null 2>&1 &"
          " until [ -e staying ]; do sleep 0.02; done; kill -%s $!; wait",
          program_of(state), signals[i]);
    await(no_process_is_left());
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      test_forked_and_under_mpi(ranks_get_real_values_and_a_scenario),
      test_forked_and_under_mpi(
          a_process_that_is_late_or_exits_before_its_peers_have_called_is_no_hang),
      test_forked_and_under_mpi(a_rank_that_skips_a_call_is_the_culprit_at_once),
      test_on("fork", a_mismatch_names_the_odd_rank),
      test_on("fork", a_race_is_found_in_its_process),
      test_forked_and_under_mpi(a_rank_that_exits_early_is_the_culprit),
      test_on("fork", a_rank_that_never_joins_is_the_culprit),
      test_forked_and_under_mpi(a_process_that_fails_is_named_and_no_other),
      test_forked_and_under_mpi(a_process_that_is_killed_is_named_and_no_other),
      test_on("mpi", a_process_that_fails_before_any_call_is_named),
      test_on("fork", each_process_has_its_own_visible_devices),
      shell_test(the_devices_are_enough_for_the_ranks_of_mpirun),
      test_on("fork", two_processes_of_a_communicator_cannot_share_a_gpu),
      test_on("fork", a_bad_handle_or_address_is_an_error_and_no_crash),
      shell_test(forked_ranks_share_a_server_outside_exec),
      test_forked_and_under_mpi(nothing_outlives_an_exec_that_is_interrupted_or_killed),
  };
  adopt_orphans();
  return cmocka_run_group_tests(tests, NULL, NULL);
}

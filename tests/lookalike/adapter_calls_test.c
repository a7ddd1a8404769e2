// The calls that the look-alike has for an adapter.
#include "support/database.h"
#include "support/json_match.h"

static reply exec_ranks(int status, const char *behaviour) {
  return shell_expecting(
      status, "rehearse exec --json -- $BUILD/tests/lookalike/lookalike_rank_guest %s", behaviour);
}

static void the_devices_are_the_ranks(void **state) {
  assert_lines(exec_ranks(0, ""), "{'devices': 2}");
  assert_answer("SELECT DISTINCT clique FROM ops WHERE kind = 'all_reduce'", "dp");
}

static void findings_have_the_sources(void **state) {
  const reply printed = exec_ranks(1, "skip");
  assert_lines(printed, "{'findings': [{'kind': 'deadlock', 'source': 'train.py:7'}]}");
  assert_contains(printed.out, "device 1 never arrived for all_reduce on dp (train.py:7)");
  assert_contains(exec_ranks(1, "mismatch").out, "train.py:9");
}

static void a_barrier_names_the_rank_that_never_came(void **state) {
  assert_lines(exec_ranks(1, "skip-barrier"),
               "{'findings': [{'kind': 'deadlock', 'source': 'train.py:5'}]}");
  assert_answer("SELECT culprits FROM findings", "1");
}

static void a_wait_for_a_value_is_no_hang(void **state) {
  exec_ranks(0, "run-ahead");
}

static void a_ranks_report_decides_the_verdict(void **state) {
  assert_lines(exec_ranks(1, "race"), "{'findings': [{'kind': 'race', 'source': 'train.py:5'}]}");
  assert_lines(exec_ranks(1, "error"), "{'outcome': 'error', 'findings': [{'kind': 'device_lost', "
                                       "'culprits': [1], 'source': 'train.py:5'}], "
                                       "'message': 'device 1, at train.py:5: its own words'}");
  assert_contains(exec_ranks(3, "refusal").out, "device 1, at train.py:5: its own words");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(the_devices_are_the_ranks),
      shell_test(findings_have_the_sources),
      shell_test(a_barrier_names_the_rank_that_never_came),
      shell_test(a_wait_for_a_value_is_no_hang),
      shell_test(a_ranks_report_decides_the_verdict),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

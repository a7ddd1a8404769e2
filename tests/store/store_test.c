// The database as a file: its form, and what a run leaves in it.
#include "support/inspection.h"
#include "support/json_match.h"

static void write_step(void) {
  write_file("step.yaml", "scenario: 1\n"
                          "params: {gpus: 4, turns: 2}\n"
                          "devices: gpus\n"
                          "buffers: {x: {count: 4, init: device + i}}\n"
                          "thunks:\n"
                          "  - repeat:\n"
                          "      times: turns\n"
                          "      do:\n"
                          "        - all_reduce: {in: x, op: max}\n");
}

static void the_schema_is_strict_versioned_and_linked(void **state) {
  write_step();
  shell_expecting(0, "rehearse run step.yaml");
  assert_answer("SELECT printf('%x', application_id), user_version"
                " FROM pragma_application_id, pragma_user_version",
                "52485253,15");
  assert_answer("SELECT min(strict) FROM pragma_table_list"
                " WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
                "1");
  assert_string_equal(answer("PRAGMA foreign_key_check"), "");
  alter(DATABASE, "PRAGMA foreign_keys = ON; DELETE FROM runs");
  assert_answer("SELECT count(*) FROM (SELECT run_id FROM ops UNION SELECT run_id FROM thunks"
                " UNION SELECT run_id FROM buffers UNION SELECT run_id FROM expectations)",
                "0");
}

static void a_run_leaves_its_text_ops_and_buffers(void **state) {
  write_step();
  shell_expecting(0, "rehearse run step.yaml --tag \"x'); DROP TABLE ops; --\"");
  assert_answer("SELECT tag FROM runs", "\"x'); DROP TABLE ops; --\"");
  assert_contains(answer("SELECT text FROM scenarios"), shell("cat step.yaml").out);
  assert_answer("SELECT iteration, line, clique, ranks, bytes, stream FROM ops WHERE device = 3"
                " AND enqueued_us <= started_us AND started_us <= arrived_us"
                " AND arrived_us <= finished_us ORDER BY sequence",
                "0,9,world,4,16,main\n1,9,world,4,16,main");
  assert_answer("SELECT count(*), min, max, sum FROM buffers GROUP BY digest", "4,3,6,18");
}

static void a_run_is_recorded_whole_or_not_at_all(void **state) {
  write_step();
  shell_expecting(0, "rehearse run step.yaml");
  alter(DATABASE, "CREATE TRIGGER fault BEFORE INSERT ON expectations"
                  " BEGIN SELECT raise(FAIL, 'the last write fails'); END");
  assert_contains(shell_expecting(4, "TMPDIR=. rehearse run step.yaml").err,
                  "the last write fails");
  assert_answer("SELECT count(*), (SELECT count(*) FROM ops) FROM runs", "1,8");
}

static void the_same_seed_gives_the_same_rows(void **state) {
  write_step();
  shell_expecting(0, "for tag in a b; do rehearse run step.yaml --set gpus=16 --seed 5 --tag $tag"
                     " --backend mock,sim || exit; done");
  // Each row comes twice, but for the times of the host's clock.
  assert_answer("SELECT DISTINCT count(*) FROM ops JOIN runs ON id = run_id"
                " GROUP BY backend, sequence, device, thunk, iteration, iif(clock = 'host', 0,"
                " json_array(time_us, enqueued_us, started_us, arrived_us, finished_us))",
                "2");
  assert_answer("SELECT DISTINCT count(*) FROM buffers GROUP BY name, device, digest", "2");
}

static void the_ops_of_a_large_run_are_a_sample(void **state) {
  static const char run[] = "rehearse run step.yaml --backend sim --set gpus=100 --set turns=1001";
  write_step();
  assert_contains(shell_expecting(0, "%s", run).out, "--record all keeps every row");
  shell_expecting(0, "%s --record all", run);
  assert_answer("SELECT op_count, (SELECT sum(calls) FROM thunks WHERE run_id = id), count(*),"
                " count(DISTINCT device), ops_sample FROM runs JOIN ops ON run_id = id"
                " GROUP BY id ORDER BY recorded_at",
                "100100,100100,668,2,one in 3 of the ops of one device of each class\n"
                "100100,100100,100100,100,");
}

static void a_sample_keeps_what_a_culprit_had_not_finished(void **state) {
  write_file("s.yaml", "scenario: 1\ndevices: 100\nbuffers: {x: {count: 2}}\n"
                       "cliques: {pair: '[50,2]<=[100]'}\n"
                       "thunks:\n"
                       "  - repeat: {times: 1001, do: [compute: {time: 1us}]}\n"
                       "  - all_reduce: {in: x, clique: pair, when: device != 5}\n"
                       "  - all_reduce: {in: x}\n");
  assert_contains(shell_expecting(1, "rehearse run s.yaml --backend sim").out,
                  "one device in 243, and those that culprits had not finished");
  assert_answer("SELECT device, line, finished_us FROM ops WHERE device > 0", "5,8,");
  // As if it had been killed in the transfer.
  alter(DATABASE, "UPDATE ops SET arrived_us = started_us WHERE device = 5");
  assert_answer("SELECT count(*) FROM stragglers WHERE device = 5", "0");
}

// Its 78 ops fill two batches of rows and leave some over.
static void each_op_keeps_its_own_iteration_and_thunk(void **state) {
  write_file("loops.yaml", "scenario: 1\n"
                           "devices: 3\n"
                           "thunks:\n"
                           "  - repeat: {times: 1, do: [compute: {time: 1us, name: a}]}\n"
                           "  - repeat:\n"
                           "      times: 2\n"
                           "      do: [repeat: {times: 12, do: [compute: {time: 1us, name: b}]}]\n"
                           "  - compute: {time: 1us, name: c}\n");
  shell_expecting(0, "rehearse run loops.yaml --backend sim");
  assert_answer("SELECT name, count(*), count(DISTINCT device || ' ' || iteration), min(iteration),"
                " max(iteration) FROM ops GROUP BY name",
                "a,3,3,0,0\nb,72,72,\"0,0\",\"1,9\"\nc,3,0,,");
}

// The last run of this dump is a deadlock. The first two are tagged `old`, on mock and on sim.
static void a_first_release_database_is_read_whole_and_left_as_it_is(void **state) {
  restore_release(1, "old.db");
  shell_expecting(0, "cp old.db before.db && chmod a-w old.db");
  assert_lines(shell_expecting(0, "rehearse runs --db old.db --json"),
               "{'backend': 'mock'}, {'backend': 'sim', 'compute_us': null}, {'scenario': 'hang'}");
  assert_lines(shell_expecting(0, "rehearse show old --db old.db --json"),
               "{'buffers': [{'on_first_device': '3, 3, 3, 3'}]},"
               " {'thunks': [{'name': 'total', 'calls': 2}], 'critical_path': []}");
  assert_contains(shell_expecting(0, "rehearse show --db old.db").out, "hang.yaml:5: deadlock: ");
  assert_lines(shell_expecting(0, "rehearse compare old old --db old.db --json"),
               "{'values_agree': true}, {'agree': true}");
  assert_lines(shell_expecting(0, "rehearse query --db old.db --json"
                                  " 'SELECT count(*) AS count FROM critical_thunks'"),
               "{'count': 0}");
  assert_lines(shell_expecting(0, "rehearse merge old.db --json"), "{'added': 3}");
  assert_answer("SELECT count(*), (SELECT count(*) FROM findings) FROM ops", "6,1");
  shell_expecting(0, "cmp old.db before.db");
}

static void a_first_release_database_takes_new_runs(void **state) {
  shell_expecting(0, "mkdir results");
  restore_release(1, DATABASE);
  write_step();
  shell_expecting(0, "rehearse run step.yaml --backend sim");
  assert_answer("SELECT count(*), (SELECT count(*) FROM ops) FROM runs", "4,14");
  assert_string_equal(answer("PRAGMA foreign_key_check"), "");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(the_schema_is_strict_versioned_and_linked),
      shell_test(a_run_leaves_its_text_ops_and_buffers),
      shell_test(a_run_is_recorded_whole_or_not_at_all),
      shell_test(the_same_seed_gives_the_same_rows),
      shell_test(the_ops_of_a_large_run_are_a_sample),
      shell_test(a_sample_keeps_what_a_culprit_had_not_finished),
      shell_test(each_op_keeps_its_own_iteration_and_thunk),
      shell_test(a_first_release_database_is_read_whole_and_left_as_it_is),
      shell_test(a_first_release_database_takes_new_runs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

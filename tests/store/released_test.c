// What releases wrote and read, which every later one must open. No file of these ever changes.
#include "support/inspection.h"
#include "support/json_match.h"

static void copy_released_files(void) {
  shell_expecting(0, "cp \"$SOURCE\"/tests/store/released/* . && mkdir results");
  restore_release(3, DATABASE);
}

// answers.jsonl is what the release printed for these commands.
static void a_version_3_database_gives_the_answers_that_it_gave(void **state) {
  copy_released_files();
  shell_expecting(0, "cp " DATABASE " before.db");
  const reply now = shell_expecting(
      0, "for words in 'show wrong' 'show locks' 'show imported' 'show bench' 'compare large wrong'"
         " 'compare mock sim' 'compare imported bench --allow-unpaired'; do rehearse $words "
         "--json; done");
  const json_t *lines = json_lines(now);
  const json_t *then = json_lines(shell_expecting(0, "cat answers.jsonl"));
  assert_int_equal(json_array_size(lines), 8);
  for (size_t i = 0; i < json_array_size(then); i++)
    require(json_matches(json_array_get(lines, i), json_array_get(then, i)),
            "line %zu differs from that of answers.jsonl:\n%s", i + 1, now.out);
  shell_expecting(0, "cmp " DATABASE " before.db");
}

static void no_row_is_lost_in_a_migration_or_a_merge(void **state) {
  static const int versions[] = {1, 3, 5};
  for (size_t i = 0; i < RH_LENGTH(versions); i++) {
    restore_release(versions[i], "old.db");
    shell_expecting(0, "cp old.db migrated.db && rehearse merge old.db --db migrated.db"
                       " && rehearse merge old.db --db merged.db");
    const long rows = assert_keeps("old.db", "old.db");
    assert_int_equal(assert_keeps("migrated.db", "old.db"), rows);
    assert_int_equal(assert_keeps("merged.db", "old.db"), rows);
    shell_expecting(0, "rm *.db");
  }
}

static void a_migration_finds_the_buffers_and_lines_in_the_words_of_old_runs(void **state) {
  copy_released_files();
  alter(DATABASE, "UPDATE findings SET message = 'line 7 and line 12.5, line 7, no line at all'");
  shell_expecting(0, "rehearse run large.yaml");
  assert_answer("SELECT DISTINCT line FROM involved_lines ORDER BY line", "7\n12");
  assert_answer("SELECT DISTINCT buffer FROM expectations WHERE subject = 'buffer result[:20]'",
                "result");
  assert_answer("SELECT count(buffer) FROM expectations WHERE subject = 'outcome'", "0");
}

// The old runs against the new ones of the same scenario and backend.
#define PAIRS                                                                              \
  " FROM runs AS old JOIN runs AS new USING (scenario_hash, parameters, backend, outcome)" \
  " WHERE old.tag != 'new' AND new.tag = 'new'"

static void released_scenarios_machines_and_schedules_run_as_they_did(void **state) {
  copy_released_files();
  // Its kill and its freeze never strike, and nothing else is left open.
  shell_expecting(3, "rehearse run every-key.yaml --backend mock,sim --tag new >report");
  assert_string_equal(shell("grep '^  inconclusive:' report | cut -d' ' -f4,5 | sort -u").out,
                      "fault freeze\nfault kill\n");
  shell_expecting(0, "rehearse run large.yaml --tag new");
  shell_expecting(1, "rehearse run locks.yaml --schedule locks.schedule --tag new");
  assert_answer("SELECT count(*), sum(old.op_count = new.op_count)" PAIRS, "4,4");
  assert_answer("SELECT DISTINCT count(*) FROM buffers JOIN runs ON id = run_id"
                " WHERE scenario = 'every key' GROUP BY backend, name, device, digest",
                "2");
  // The sample of a large buffer is made as it was.
  shell_expecting(0, "rehearse run large.yaml --db fresh.db");
  alter("fresh.db", "PRAGMA foreign_keys = ON; DELETE FROM runs; DELETE FROM scenarios");
  assert_keeps(DATABASE, "fresh.db");
  // The tag's other runs have no partner.
  assert_lines(shell_expecting(3, "rehearse compare large new --json"),
               "{'values': 'bit for bit', 'conclusion': 'passed'}");
  assert_answer("SELECT count(*) FROM (SELECT fullkey, atom FROM runs, json_tree(machine)"
                " WHERE tag = 'key' EXCEPT SELECT fullkey, atom FROM runs, json_tree(machine)"
                " WHERE tag = 'new')",
                "0");
  // A better model may move a time a little.
  assert_answer("SELECT abs(new.time_us / old.time_us - 1) < 0.05" PAIRS " AND backend = 'sim'",
                "1");
  assert_lines(shell_expecting(0, "rehearse import all_reduce.txt --json"),
               "{'added': 0, 'present': 2}");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_version_3_database_gives_the_answers_that_it_gave),
      shell_test(a_migration_finds_the_buffers_and_lines_in_the_words_of_old_runs),
      shell_test(no_row_is_lost_in_a_migration_or_a_merge),
      shell_test(released_scenarios_machines_and_schedules_run_as_they_did),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

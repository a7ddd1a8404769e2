#include "samples.h"

// Every row of every table, in an order that does not depend on how the rows arrived.
static const char *dump(const char *path) {
  return shell_expecting(0,
                         "for table in $(rehearse query --db %s --csv"
                         " \"SELECT name FROM sqlite_schema WHERE type = 'table'\" | tail -n +2);"
                         " do rehearse query --db %s --json \"SELECT * FROM $table\" | sort; done",
                         path, path)
      .out;
}

static void a_run_arrives_with_all_its_rows(void **state) {
  write_sum();
  write_hang();
  shell_expecting(1, "rehearse run sum.yaml hang.yaml --backend mock,sim --db a.db");
  assert_string_equal(shell_expecting(0, "rehearse merge a.db").out,
                      "a.db: 4 runs added, 0 already there\n");
  const char *merged = dump(DATABASE);
  assert_contains(merged, "\"culprits\": \"1\"");
  assert_string_equal(merged, dump("a.db"));
}

static void each_run_arrives_once(void **state) {
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --db a.db && cp a.db b.db && cp a.db before.db"
                     " && rehearse run sum.yaml --db b.db");
  assert_lines(shell_expecting(0, "rehearse merge a.db b.db a.db " DATABASE " --json"),
               "{'source': 'a.db', 'added': 1, 'present': 0}, {'added': 1, 'present': 1},"
               " {'added': 0, 'present': 1}, {'added': 0, 'present': 2}");
  assert_answer("SELECT count(*) FROM ops", "4");
  shell_expecting(0, "cmp a.db before.db");
}

static void a_bad_file_adds_nothing_and_stops_no_other(void **state) {
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml --db a.db && rehearse run sum.yaml --db damaged.db");
  alter("damaged.db", "DROP TABLE expectations");
  assert_lines(shell_expecting(2, "rehearse merge damaged.db absent.db a.db --json"),
               "{'source': 'a.db', 'added': 1}");
  assert_answer("SELECT count(*) FROM runs", "1");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_run_arrives_with_all_its_rows),
      shell_test(each_run_arrives_once),
      shell_test(a_bad_file_adds_nothing_and_stops_no_other),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

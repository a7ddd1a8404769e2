#include "samples.h"

static void rows_come_as_a_table_json_or_csv(void **state) {
  write_file("q.sql", "SELECT 'é' AS a, 9007199254740993 AS n, 0.5 AS a, NULL AS z, x'0aff' AS b");
  assert_string_equal(shell_expecting(0, "rehearse query \"$(cat q.sql)\"").out,
                      "a                 n    a  z  b\n"
                      "é  9007199254740993  0.5     0aff\n");
  assert_string_equal(shell_expecting(0, "rehearse query \"$(cat q.sql)\" --csv").out,
                      "a,n,a,z,b\né,9007199254740993,0.5,,0aff\n");
  assert_lines(shell_expecting(0, "rehearse query \"$(cat q.sql)\" --json"),
               "{'a': 'é', 'n': 9007199254740993, 'a:3': 0.5, 'z': null, 'b': '0aff'}");
}

static void csv_keeps_text_as_text(void **state) {
  assert_answer("SELECT 'a,b', 'say \"hi\"', 'x' || char(10) || 'y'",
                "\"a,b\",\"say \"\"hi\"\"\",\"x\ny\"");
  assert_answer("SELECT '=1+1', '@x', '-x', -1", "\"'=1+1\",\"'@x\",\"'-x\",-1");
  assert_answer("SELECT '+1', ' =A1', char(9) || 'x', char(13) || 'x', '-1+1', '-inf'",
                "\"'+1\",\"' =A1\",\"'\tx\",\"'\rx\",\"'-1+1\",\"'-inf\"");
  assert_answer("SELECT -0.5, -1e-20, printf('%.2f', -3)", "-0.5,-1e-20,-3.00");
  assert_contains(shell_expecting(0, "rehearse query --csv 'SELECT 1 AS \"=A1\"'").out, "\"'=A1\"");
}

static void sql_may_start_with_a_comment(void **state) {
  assert_answer("-- where a = b\nSELECT 1; -- done", "1");
  assert_answer("--brief\nSELECT 2", "2");
  assert_contains(shell_expecting(0, "rehearse query '--db=a b.db' 'SELECT 1'").err, "a b.db");
}

static void nothing_can_be_written(void **state) {
  static const char *const statements[] = {
      "DELETE FROM runs",
      "WITH t AS (SELECT 1) UPDATE runs SET tag = 'x'",
      "DROP VIEW stragglers",
      "CREATE TEMP TABLE t (a)",
      "VACUUM",
      "VACUUM INTO 'results/copy.db'",
      "ATTACH 'results/other.db' AS other",
      "PRAGMA user_version = 9",
      "PRAGMA journal_mode = WAL",
      "PRAGMA query_only = OFF",
      "BEGIN EXCLUSIVE",
      "ANALYZE",
  };
  write_sum();
  shell_expecting(0, "rehearse run sum.yaml && cp " DATABASE " before.db");
  for (size_t i = 0; i < RH_LENGTH(statements); i++)
    assert_contains(shell_expecting(2, "rehearse query \"%s\"", statements[i]).err, "read-only");
  assert_contains(shell_expecting(2, "rehearse query 'SELECT 1; DELETE FROM runs'").err,
                  "exactly one");
  assert_string_equal(shell_expecting(0, "cmp before.db " DATABASE " && ls results").out,
                      "rehearse.db\n");
}

static void wrong_sql_is_bad_input(void **state) {
  static const char *const rows[][2] = {
      {"SELECT * FROM run", "no such table: run; 'PRAGMA table_list'"},
      {"SELEC 1", "syntax error"},
      {"SELECT 1 LIMIT 'a'", "datatype mismatch"},
      {"SELECT zeroblob(2e9)", "too big"},
      {"-- SELECT 1", "exactly one SQL statement, and was given none"},
  };
  for (size_t i = 0; i < RH_LENGTH(rows); i++)
    assert_contains(shell_expecting(2, "rehearse query \"%s\"", rows[i][0]).err, rows[i][1]);
  assert_contains(answer("PRAGMA table_list"), "bus_bandwidth,view");
  assert_contains(answer("PRAGMA table_info(runs)"), "outcome,TEXT");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(rows_come_as_a_table_json_or_csv), shell_test(csv_keeps_text_as_text),
      shell_test(sql_may_start_with_a_comment),     shell_test(nothing_can_be_written),
      shell_test(wrong_sql_is_bad_input),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

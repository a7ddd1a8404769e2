// Looks into a database file with SQLite alone.
#ifndef TESTS_SUPPORT_INSPECTION_H
#define TESTS_SUPPORT_INSPECTION_H

#include "base/text.h"
#include "support/database.h"

// Makes a database from tests/store/version-N.sql.
static inline void restore_release(int version, const char *path) {
  alter(path, shell_expecting(0, "cat \"$SOURCE\"/tests/store/version-%d.sql", version).out);
}

static inline int add_up(void *sum, int count, char **values, char **names) {
  *(long *)sum += strtol(values[0], NULL, 10);
  return 0;
}

// `maker` selects queries that each select a number. Gives the sum of those.
static inline long sum_of_queries(sqlite3 *db, const char *maker) {
  char **queries;
  int count;
  long sum = 0;
  require(sqlite3_get_table(db, maker, &queries, &count, NULL, NULL) == SQLITE_OK, "%s",
          sqlite3_errmsg(db));
  for (int i = 1; i <= count; i++)
    require(sqlite3_exec(db, queries[i], add_up, &sum, NULL) == SQLITE_OK, "%s: %s", queries[i],
            sqlite3_errmsg(db));
  sqlite3_free_table(queries);
  return sum;
}

// Without involved_lines and tags, which a migration fills from the other tables.
static inline long count_all_rows(sqlite3 *db) {
  return sum_of_queries(db, "SELECT 'SELECT count(*) FROM main.' || name FROM sqlite_schema WHERE "
                            "type = 'table' AND name NOT IN ('involved_lines', 'tags')");
}

// The database is sound, and has every row of `earlier` as it is there. Gives the number of rows
// in its tables.
static inline long assert_keeps(const char *path, const char *earlier) {
  sqlite3 *db;
  long faults = 0;
  assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
  const rh_short_string checks =
      rh_format("SELECT integrity_check != 'ok' FROM pragma_integrity_check;"
                " SELECT 1 FROM pragma_foreign_key_check; ATTACH '%s' AS earlier",
                earlier);
  require(sqlite3_exec(db, checks.text, add_up, &faults, NULL) == SQLITE_OK && !faults,
          "%s is not sound: %s", path, sqlite3_errmsg(db));
  const long lost = sum_of_queries(
      db, "SELECT printf('SELECT count(*) FROM (SELECT * FROM earlier.%s EXCEPT SELECT %s FROM"
          " main.%s)', t.name, group_concat(c.name), t.name) FROM earlier.sqlite_schema AS t,"
          " pragma_table_info(t.name, 'earlier') AS c WHERE t.type = 'table' GROUP BY t.name");
  require(!lost, "%s lacks %ld rows of %s", path, lost, earlier);
  const long rows = count_all_rows(db);
  sqlite3_close(db);
  return rows;
}

#endif

// Asks questions of the results database, through the program.
#ifndef TESTS_SUPPORT_DATABASE_H
#define TESTS_SUPPORT_DATABASE_H

#include <sqlite3.h>

#include "support/shell.h"

// The rows that a query gives on the default database, as lines of CSV with no heading.
static inline const char *answer(const char *sql) {
  write_file("question.sql", sql);
  const char *heading_end =
      strchr(shell_expecting(0, "rehearse query --csv \"$(cat question.sql)\"").out, '\n');
  require(heading_end, "no heading came for: %s", sql);
  return heading_end + 1;
}

#define assert_answer(sql, rows) assert_string_equal(answer(sql), rows "\n")

// Changes or makes a database as another program would.
static inline void alter(const char *path, const char *sql) {
  sqlite3 *db;
  assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
  require(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
  sqlite3_close(db);
}

#define DATABASE "results/rehearse.db"

#endif

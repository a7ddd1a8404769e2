#include "store/query.h"

#include "base/arena.h"

// A read-only connection is not enough: it still writes files through ATTACH and VACUUM INTO.
static int authorize(void *state, int action, const char *first, const char *second,
                     const char *database, const char *view) {
  static const char *const descriptions[] = {
      "table_info",       "table_xinfo",       "table_list",      "index_list", "index_info",
      "foreign_key_list", "foreign_key_check", "integrity_check", "quick_check"};
  static const char *const settings[] = {"user_version", "application_id"};
  (void)database;
  (void)view;
  bool is_allowed = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
                    action == SQLITE_RECURSIVE;
  // The first use of json_each or the like declares its table, which writes nothing.
  is_allowed |= action == SQLITE_UPDATE && sqlite3_stricmp(first, "sqlite_master") == 0;
  for (size_t i = 0; action == SQLITE_PRAGMA && i < RH_LENGTH(descriptions); i++)
    is_allowed |= sqlite3_stricmp(first, descriptions[i]) == 0;
  for (size_t i = 0; action == SQLITE_PRAGMA && !second && i < RH_LENGTH(settings); i++)
    is_allowed |= sqlite3_stricmp(first, settings[i]) == 0;
  *(bool *)state |= !is_allowed;
  return is_allowed ? SQLITE_OK : SQLITE_DENY;
}

static rh_status refuse(const rh_store *store, bool writes) {
  if (writes)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "query is read-only, and this statement could write; use SELECT");
  const int code = sqlite3_errcode(store->db);
  if (code == SQLITE_ERROR || code == SQLITE_MISMATCH || code == SQLITE_TOOBIG)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "SQL: %s; 'PRAGMA table_list' lists the tables and views, and 'PRAGMA "
                   "table_info(runs)' the columns of one",
                   sqlite3_errmsg(store->db));
  return rh_store_check(store, code);
}

static rh_status visit_row(sqlite3_stmt *handle, json_t *columns, rh_row_visitor *visit,
                           void *state) {
  json_t *row = json_array();
  rh_status status = RH_OK;
  for (int c = 0; !rh_failed(status) && c < sqlite3_column_count(handle); c++)
    status = rh_json_append(row, rh_column_json(handle, c));
  if (!rh_failed(status))
    status = visit(state, columns, row);
  json_decref(row);
  return status;
}

static rh_status visit_rows(const rh_store *store, sqlite3_stmt *handle, json_t *columns,
                            rh_row_visitor *visit, void *state) {
  for (int c = 0; c < sqlite3_column_count(handle); c++)
    RH_TRY(rh_json_append(columns, rh_column_name_json(handle, c)));
  RH_TRY(visit(state, columns, NULL));
  int code;
  while ((code = sqlite3_step(handle)) == SQLITE_ROW)
    RH_TRY(visit_row(handle, columns, visit, state));
  return code == SQLITE_DONE ? RH_OK : refuse(store, code == SQLITE_AUTH);
}

rh_status rh_store_query(const rh_store *store, const char *sql, rh_row_visitor *visit,
                         void *state) {
  sqlite3_stmt *handle = NULL;
  sqlite3_stmt *second = NULL;
  json_t *columns = json_array();
  bool was_denied = false;
  rh_status status;
  sqlite3_set_authorizer(store->db, authorize, &was_denied);
  if (sqlite3_prepare_v2(store->db, sql, -1, &handle, &sql) != SQLITE_OK ||
      !sqlite3_stmt_readonly(handle))
    status = refuse(store, was_denied || handle);
  else if (!handle || sqlite3_prepare_v2(store->db, sql, -1, &second, NULL) != SQLITE_OK || second)
    status = sqlite3_errcode(store->db) == SQLITE_NOMEM
                 ? RH_OUT_OF_MEMORY
                 : RH_FAIL(RH_INVALID_ARGUMENT,
                           "query takes exactly one SQL statement, and was given %s",
                           handle ? "more" : "none");
  else
    status = visit_rows(store, handle, columns, visit, state);
  json_decref(columns);
  sqlite3_finalize(second);
  sqlite3_finalize(handle);
  sqlite3_set_authorizer(store->db, NULL, NULL);
  return status;
}

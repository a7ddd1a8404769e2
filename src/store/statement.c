#include "store/statement.h"

#include <math.h>

#include "base/arena.h"

enum {
  MOST_KEPT_STATEMENTS = 64
};

rh_status rh_with_statement(const rh_store *store, const char *sql,
                            rh_status (*use)(rh_statement *statement, void *state), void *state) {
  rh_statement statement = {.store = store};
  RH_TRY(rh_store_check(store, sqlite3_prepare_v2(store->db, sql, -1, &statement.handle, NULL)));
  const rh_status status = use(&statement, state);
  sqlite3_finalize(statement.handle);
  return status;
}

static void note(rh_statement *statement, int code) {
  if (statement->code == SQLITE_OK)
    statement->code = code;
}

void rh_bind_text(rh_statement *statement, const char *text) {
  note(statement,
       sqlite3_bind_text(statement->handle, ++statement->bound, text, -1, SQLITE_TRANSIENT));
}

void rh_bind_static_text(rh_statement *statement, const char *text) {
  note(statement,
       sqlite3_bind_text(statement->handle, ++statement->bound, text, -1, SQLITE_STATIC));
}

void rh_bind_blob(rh_statement *statement, const void *bytes, size_t size) {
  note(statement,
       sqlite3_bind_blob64(statement->handle, ++statement->bound, bytes, size, SQLITE_TRANSIENT));
}

void rh_bind_integer(rh_statement *statement, int64_t value) {
  note(statement, sqlite3_bind_int64(statement->handle, ++statement->bound, value));
}

void rh_bind_real(rh_statement *statement, double value) {
  note(statement, sqlite3_bind_double(statement->handle, ++statement->bound, value));
}

void rh_bind_positive(rh_statement *statement, int64_t value) {
  if (value)
    rh_bind_integer(statement, value);
  else
    rh_bind_text(statement, NULL);
}

rh_status rh_statement_step(rh_statement *statement, bool *has_row) {
  const int code = statement->code == SQLITE_OK ? sqlite3_step(statement->handle) : statement->code;
  *has_row = code == SQLITE_ROW;
  const rh_status status = rh_store_check(statement->store, code);
  if (!*has_row) {
    sqlite3_reset(statement->handle);
    statement->bound = 0;
  }
  return status;
}

rh_status rh_statement_run(rh_statement *statement) {
  bool has_row;
  return rh_statement_step(statement, &has_row);
}

static json_t *hex_of(const unsigned char *bytes, int size) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (int i = 0; i < size; i++)
    sqlite3_str_appendf(text, "%02x", bytes[i]);
  char *digits = sqlite3_str_finish(text);
  json_t *json = json_string(size ? digits : "");
  sqlite3_free(digits);
  return json;
}

json_t *rh_column_name_json(sqlite3_stmt *handle, int column) {
  const char *name = sqlite3_column_name(handle, column);
  json_t *text = json_string(name);
  return text || !name ? text : hex_of((const unsigned char *)name, (int)strlen(name));
}

json_t *rh_column_json(sqlite3_stmt *handle, int column) {
  const int type = sqlite3_column_type(handle, column);
  if (type == SQLITE_NULL)
    return json_null();
  if (type == SQLITE_INTEGER)
    return json_integer(sqlite3_column_int64(handle, column));
  if (type == SQLITE_FLOAT && isfinite(sqlite3_column_double(handle, column)))
    return json_real(sqlite3_column_double(handle, column));
  const unsigned char *bytes = type == SQLITE_BLOB ? sqlite3_column_blob(handle, column)
                                                   : sqlite3_column_text(handle, column);
  const int size = sqlite3_column_bytes(handle, column);
  // An empty blob has no address.
  if (!bytes)
    return sqlite3_errcode(sqlite3_db_handle(handle)) == SQLITE_NOMEM ? NULL : json_string("");
  json_t *text = type == SQLITE_BLOB ? NULL : json_stringn((const char *)bytes, (size_t)size);
  return text ? text : hex_of(bytes, size);
}

typedef struct selection {
  const char *const *parameters;
  int parameter_count;
  json_t *rows;
} selection;

static rh_status collect_rows(rh_statement *statement, void *state) {
  const selection *s = state;
  for (int i = 0; i < sqlite3_bind_parameter_count(statement->handle) && i < s->parameter_count;
       i++)
    rh_bind_text(statement, s->parameters[i]);
  for (;;) {
    bool has_row;
    RH_TRY(rh_statement_step(statement, &has_row));
    if (!has_row)
      return RH_OK;
    json_t *row = json_object();
    RH_TRY(rh_json_append(s->rows, row));
    for (int c = 0; c < sqlite3_column_count(statement->handle); c++)
      RH_TRY(rh_json_set(row, sqlite3_column_name(statement->handle, c),
                         rh_column_json(statement->handle, c)));
  }
}

// Preparing a statement costs more than reading a run's rows with it, so those of rh_select_with
// stay with the connection until it is closed.
static rh_status select_rows(const rh_store *store, const char *sql, selection *s) {
  rh_statement statement = {.store = store};
  size_t others = 0;
  while ((statement.handle = sqlite3_next_stmt(store->db, statement.handle)) &&
         (strcmp(sqlite3_sql(statement.handle), sql) != 0 || sqlite3_stmt_busy(statement.handle)))
    others++;
  if (!statement.handle && others >= MOST_KEPT_STATEMENTS)
    return rh_with_statement(store, sql, collect_rows, s);
  if (!statement.handle)
    RH_TRY(rh_store_check(store, sqlite3_prepare_v2(store->db, sql, -1, &statement.handle, NULL)));
  const rh_status status = collect_rows(&statement, s);
  sqlite3_reset(statement.handle);
  return status;
}

rh_status rh_select_with(const rh_store *store, const char *sql, const char *const *parameters,
                         int parameter_count, json_t **rows) {
  selection s = {parameters, parameter_count, json_array()};
  const rh_status status = s.rows ? select_rows(store, sql, &s) : RH_OUT_OF_MEMORY;
  *rows = rh_failed(status) ? NULL : s.rows;
  if (rh_failed(status))
    json_decref(s.rows);
  return status;
}

rh_status rh_select(const rh_store *store, const char *sql, const char *first, const char *second,
                    json_t **rows) {
  return rh_select_with(store, sql, (const char *[]){first, second}, 2, rows);
}

rh_status rh_count_rows(const rh_store *store, const char *sql, const char *first,
                        const char *second, size_t *count) {
  json_t *rows;
  RH_TRY(rh_select(store, sql, first, second, &rows));
  *count += json_array_size(rows);
  json_decref(rows);
  return RH_OK;
}

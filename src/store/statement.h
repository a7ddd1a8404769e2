// Prepared statements. Values are always bound, so that users' text stays text.
#ifndef RH_STORE_STATEMENT_H
#define RH_STORE_STATEMENT_H

#include "store/json.h"
#include "store/store.h"

typedef struct rh_statement {
  const rh_store *store;
  sqlite3_stmt *handle;
  int bound; // how many parameters have been bound
  int code;  // the first error in binding them
} rh_statement;

// Prepares `sql`, hands it to `use`, and finalizes it.
rh_status rh_with_statement(const rh_store *store, const char *sql,
                            rh_status (*use)(rh_statement *statement, void *state), void *state);

// Each binds the next parameter. A NULL text or blob, or a NaN, is SQL's NULL. Texts and blobs are
// copied.
void rh_bind_text(rh_statement *statement, const char *text);
void rh_bind_blob(rh_statement *statement, const void *bytes, size_t size);
void rh_bind_integer(rh_statement *statement, int64_t value);
void rh_bind_real(rh_statement *statement, double value);

// Makes no copy, so the text has to last until the statement has run.
void rh_bind_static_text(rh_statement *statement, const char *text);

// Binds 0 as NULL.
void rh_bind_positive(rh_statement *statement, int64_t value);

// Steps to the next row. After the last, the statement can be bound and run again.
rh_status rh_statement_step(rh_statement *statement, bool *has_row);

// Runs a statement that yields no rows.
rh_status rh_statement_run(rh_statement *statement);

// Reads a column of the current row. Blobs, and texts that are not UTF-8, come in hex. NULL if
// memory ran out.
json_t *rh_column_json(sqlite3_stmt *handle, int column);
json_t *rh_column_name_json(sqlite3_stmt *handle, int column);

// Gives all the rows, as an array of objects that the caller releases. The SQL may use ?1 and ?2.
rh_status rh_select(const rh_store *store, const char *sql, const char *first, const char *second,
                    json_t **rows);

// The same with more parameters.
rh_status rh_select_with(const rh_store *store, const char *sql, const char *const *parameters,
                         int parameter_count, json_t **rows);

// Adds the number of those rows to `*count`.
rh_status rh_count_rows(const rh_store *store, const char *sql, const char *first,
                        const char *second, size_t *count);

#endif

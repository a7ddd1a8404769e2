// Runs a user's own SQL, without letting it write.
#ifndef RH_STORE_QUERY_H
#define RH_STORE_QUERY_H

#include "store/statement.h"

// Gets the columns' names with no row, and then with each row. Both are arrays.
typedef rh_status rh_row_visitor(void *state, json_t *columns, json_t *row);

// Runs one statement, which may only read.
rh_status rh_store_query(const rh_store *store, const char *sql, rh_row_visitor *visit,
                         void *state);

#endif

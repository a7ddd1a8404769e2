// Inserts the many rows that one run has in a table.
#ifndef RH_STORE_BULK_INSERT_H
#define RH_STORE_BULK_INSERT_H

#include "base/arena.h"
#include "rehearse/operation.h"
#include "store/statement.h"

typedef struct rh_rows {
  const char *table;
  int columns; // after `run_id`, which comes first
  size_t count;
  // Binds those columns. It is called once for each row, in order.
  rh_status (*bind)(rh_statement *statement, void *state, size_t row);
} rh_rows;

// Call it in a transaction, and roll that back if it fails: the rows before the failure stay.
rh_status rh_insert_rows(const rh_store *store, const char *run_id, const rh_rows *tables,
                         size_t table_count, void *state);

// Binds the time in microseconds, and RH_NEVER as NULL.
void rh_bind_time(rh_statement *statement, rh_nanoseconds time);

// Neighbouring rows are mostly of one iteration, so its text is made once. Start with `{arena}`.
typedef struct rh_iteration_memo {
  rh_arena *arena;
  rh_site site;
  const char *text;
} rh_iteration_memo;

// Binds the iteration numbers of the site's loops, or NULL outside loops.
rh_status rh_bind_iteration(rh_statement *statement, rh_iteration_memo *memo, rh_site site);

#endif

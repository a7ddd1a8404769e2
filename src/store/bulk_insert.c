#include "store/bulk_insert.h"

#include <math.h>
#include <string.h>

#include "runtime/job/site.h"
#include "runtime/job/thunk.h"

// Starting a statement costs SQLite as much as storing a row. Larger batches gain no more.
enum {
  BATCH = 32
};

typedef struct insertion {
  const char *run_id;
  const rh_rows *rows;
  void *state;
  size_t next;
  size_t batch;
} insertion;

static rh_status run_batches(rh_statement *statement, void *state) {
  insertion *in = state;
  while (in->rows->count - in->next >= in->batch) {
    rh_bind_static_text(statement, in->run_id);
    for (size_t i = 0; i < in->batch; i++)
      RH_TRY(in->rows->bind(statement, in->state, in->next++));
    RH_TRY(rh_statement_run(statement));
  }
  return RH_OK;
}

// OR FAIL spares SQLite the journal with which it would undo half a statement.
static rh_status insert_in_batches(const rh_store *store, insertion *in, size_t batch) {
  if (in->rows->count - in->next < batch)
    return RH_OK;
  in->batch = batch;
  sqlite3_str *text = sqlite3_str_new(store->db);
  sqlite3_str_appendf(text, "INSERT OR FAIL INTO %s VALUES", in->rows->table);
  for (size_t row = 0; row < batch; row++) {
    sqlite3_str_appendall(text, row ? ", (?1" : " (?1");
    for (int column = 0; column < in->rows->columns; column++)
      sqlite3_str_appendall(text, ", ?");
    sqlite3_str_appendall(text, ")");
  }
  char *sql = sqlite3_str_finish(text);
  const rh_status status = sql ? rh_with_statement(store, sql, run_batches, in) : RH_OUT_OF_MEMORY;
  sqlite3_free(sql);
  return status;
}

rh_status rh_insert_rows(const rh_store *store, const char *run_id, const rh_rows *tables,
                         size_t table_count, void *state) {
  for (size_t i = 0; i < table_count; i++) {
    insertion in = {run_id, &tables[i], state};
    RH_TRY(insert_in_batches(store, &in, BATCH));
    RH_TRY(insert_in_batches(store, &in, 1));
  }
  return RH_OK;
}

void rh_bind_time(rh_statement *statement, rh_nanoseconds time) {
  rh_bind_real(statement, time == RH_NEVER ? NAN : (double)time / 1000);
}

rh_status rh_bind_iteration(rh_statement *statement, rh_iteration_memo *memo, rh_site site) {
  const rh_loop *loop = site.thunk->parent_block ? site.thunk->parent_block->loop : NULL;
  if (loop && !(memo->text && memo->site.thunk->parent_block->loop == loop &&
                memcmp(memo->site.iterations, site.iterations, sizeof site.iterations) == 0)) {
    RH_TRY(rh_arena_copy_string(memo->arena, rh_site_iterations(site).text, &memo->text));
    memo->site = site;
  }
  rh_bind_static_text(statement, loop ? memo->text : NULL);
  return RH_OK;
}

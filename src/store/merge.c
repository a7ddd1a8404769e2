#include "store/merge.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "store/edit_runs.h"
#include "store/record_lists.h"
#include "store/statement.h"

// Each table comes after those that it refers to.
static const struct table {
  const char *name;
  const char *rows_of_run;
  const char *on_conflict;
  bool is_for_known_runs; // too, since their rows in it may have been added later
} tables[] = {
    {"scenarios", "hash = (SELECT scenario_hash FROM runs WHERE id = ?1)",
     " ON CONFLICT DO NOTHING"},
    {"contents", "digest IN (SELECT digest FROM buffers WHERE run_id = ?1)",
     RH_KEEP_FULLER_CONTENTS},
    {"runs", "id = ?1", ""},
    {"tags", "run_id = ?1", " ON CONFLICT DO NOTHING", .is_for_known_runs = true},
    {"timelines", "run_id = ?1", ""},
    {"thunks", "run_id = ?1", ""},
    {"ops", "run_id = ?1", ""},
    {"buffers", "run_id = ?1", ""},
    {"findings", "run_id = ?1", ""},
    {"waits", "run_id = ?1", ""},
    {"involved_lines", "run_id = ?1", ""},
    {"expectations", "run_id = ?1", ""},
    {"measurements", "run_id = ?1", ""},
    {"layouts", "run_id = ?1", ""},
    {"searches", "run_id = ?1", ""},
    {"time_splits", "run_id = ?1", ""},
    {"device_splits", "run_id = ?1", ""},
    {"critical_path", "run_id = ?1", ""},
    {"links", "run_id = ?1", ""},
    {"algorithms", "run_id = ?1", ""},
    {"notes", "run_id = ?1", ""},
    {"steps", "run_id = ?1", ""},
    {"transfers", "run_id = ?1", ""},
    {"arrivals", "run_id = ?1", ""},
};

typedef struct copy {
  const rh_store *store;
  const struct table *table;
  json_t **runs;
  size_t run_count;
  rh_statement *from;
} copy;

// Binds the text of a run's `versions` at this index, with only the tuning settings.
static rh_status bind_versions(rh_statement *statement, int index, sqlite3_value *versions) {
  const char *text = (const char *)sqlite3_value_text(versions);
  RH_TRY(rh_allocated(text));
  json_t *parsed = strstr(text, "\"settings\"") ? json_loads(text, 0, NULL) : NULL;
  if (!parsed)
    return rh_store_check(statement->store, sqlite3_bind_value(statement->handle, index, versions));
  rh_keep_tuning_settings(parsed);
  char *kept = json_dumps(parsed, JSON_SORT_KEYS);
  json_decref(parsed);
  RH_TRY(rh_allocated(kept));
  return rh_store_check(statement->store,
                        sqlite3_bind_text(statement->handle, index, kept, -1, free));
}

static rh_status copy_column(const copy *c, rh_statement *to, int column) {
  sqlite3_value *value = sqlite3_column_value(c->from->handle, column);
  const char *name = sqlite3_column_name(c->from->handle, column);
  RH_TRY(rh_allocated(name));
  return strcmp(name, "versions") == 0
             ? bind_versions(to, column + 1, value)
             : rh_store_check(to->store, sqlite3_bind_value(to->handle, column + 1, value));
}

static rh_status insert_rows_of_run(const copy *c, rh_statement *to, const char *id) {
  rh_bind_static_text(c->from, id);
  for (;;) {
    bool has_row;
    RH_TRY(rh_statement_step(c->from, &has_row));
    if (!has_row)
      return RH_OK;
    for (int i = 0; i < sqlite3_column_count(c->from->handle); i++)
      RH_TRY(copy_column(c, to, i));
    RH_TRY(rh_statement_run(to));
  }
}

static rh_status insert_rows(rh_statement *to, void *state) {
  const copy *c = state;
  for (size_t i = 0; i < c->run_count; i++) {
    const json_t *run = c->runs[i];
    if (c->table->is_for_known_runs || !json_object_get(run, "is_known"))
      RH_TRY(insert_rows_of_run(c, to, rh_row_text(run, "id")));
  }
  return RH_OK;
}

static rh_status copy_rows(rh_statement *from, void *state) {
  copy *c = state;
  c->from = from;
  rh_short_string places = {"?"};
  for (int i = 1; i < sqlite3_column_count(from->handle); i++)
    places = rh_format("%s, ?", places.text);
  char *sql = sqlite3_mprintf("INSERT INTO %s VALUES (%s)%s", c->table->name, places.text,
                              c->table->on_conflict);
  const rh_status status =
      sql ? rh_with_statement(c->store, sql, insert_rows, c) : RH_OUT_OF_MEMORY;
  sqlite3_free(sql);
  return status;
}

static rh_status mark_known(rh_statement *statement, void *runs) {
  for (size_t i = 0; i < json_array_size(runs); i++) {
    bool is_known;
    rh_bind_static_text(statement, rh_row_text(json_array_get(runs, i), "id"));
    RH_TRY(rh_statement_step(statement, &is_known));
    if (!is_known)
      continue;
    RH_TRY(rh_statement_run(statement));
    RH_TRY(rh_json_set(json_array_get(runs, i), "is_known", json_true()));
  }
  return RH_OK;
}

static int compare_ids(const void *a, const void *b) {
  return strcmp(rh_row_text(*(json_t *const *)a, "id"), rh_row_text(*(json_t *const *)b, "id"));
}

// `runs` itself keeps the order of recording. The other tables are sorted by run, and copying them
// in that order touches each page once.
static rh_status copy_tables(const rh_store *store, const rh_store *source, const json_t *runs) {
  const size_t count = json_array_size(runs);
  json_t **in_order = calloc(2 * count + 1, sizeof(json_t *));
  RH_TRY(rh_allocated(in_order));
  json_t **by_id = in_order + count;
  for (size_t i = 0; i < count; i++)
    in_order[i] = by_id[i] = json_array_get(runs, i);
  qsort(by_id, count, sizeof(json_t *), compare_ids);
  rh_status status = RH_OK;
  for (const struct table *t = tables; !rh_failed(status) && t < tables + RH_LENGTH(tables); t++)
    status = rh_with_statement(
        source, rh_format("SELECT * FROM %s WHERE %s", t->name, t->rows_of_run).text, copy_rows,
        &(copy){store, t, strcmp(t->name, "runs") == 0 ? in_order : by_id, count});
  free(in_order);
  return status;
}

static rh_status merge_runs(const rh_store *store, const rh_store *source, rh_merge_count *count) {
  json_t *runs;
  RH_TRY(rh_store_execute(store, RH_LARGER_CACHE));
  RH_TRY(rh_store_execute(source, RH_LARGER_CACHE));
  RH_TRY(rh_select(source, "SELECT id FROM runs ORDER BY recorded_at, rowid", NULL, NULL, &runs));
  rh_status status = rh_with_statement(store, "SELECT 1 FROM runs WHERE id = ?", mark_known, runs);
  for (size_t i = 0; i < json_array_size(runs); i++)
    ++*(json_object_get(json_array_get(runs, i), "is_known") ? &count->present : &count->added);
  if (!rh_failed(status) && store != source)
    status = copy_tables(store, source, runs);
  json_decref(runs);
  return status;
}

// Orders two databases for locking. Returns 0 if they are one file.
static int order_of(const rh_store *store, const rh_store *source) {
  struct stat a;
  struct stat b;
  if (stat(store->path, &a) != 0 || stat(source->path, &b) != 0)
    return 1;
  // Hosts that share a disk agree on a file's inode, but not on its device.
  return a.st_ino != b.st_ino ? RH_ORDER(a.st_ino, b.st_ino) : RH_ORDER(a.st_dev, b.st_dev);
}

// Both locks are taken first, and in one order, so that two merges in opposite directions do not
// each hold the file that the other waits for.
static rh_status lock_both(const rh_store *store, const rh_store *source, int order) {
  RH_TRY(order < 0 ? rh_store_begin_exclusive(store) : rh_store_begin_reading(source));
  return order < 0 ? rh_store_begin_reading(source) : rh_store_begin_exclusive(store);
}

rh_status rh_store_merge(const rh_store *store, const rh_store *source, rh_merge_count *count) {
  const int order = order_of(store, source);
  *count = (rh_merge_count){0};
  if (order == 0)
    return merge_runs(store, store, count);
  rh_status status = lock_both(store, source, order);
  if (!rh_failed(status))
    status = merge_runs(store, source, count);
  return rh_store_end(store, rh_store_end(source, status));
}

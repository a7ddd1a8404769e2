#include "store/edit_runs.h"

static rh_status set_tag(const rh_store *store, const char *id, const char *tag, bool removes) {
  return rh_count_rows(store,
                       removes ? "DELETE FROM tags WHERE run_id = ?1 AND tag = ?2"
                               : "INSERT INTO tags VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                       id, tag, &(size_t){0});
}

rh_status rh_run_add_tags(const rh_store *store, const char *id, const char *tag) {
  for (size_t i = 0; i < store->labels.tag_count; i++)
    RH_TRY(set_tag(store, id, store->labels.tags[i], false));
  return tag ? set_tag(store, id, tag, false) : RH_OK;
}

static rh_status tag_runs(const rh_store *store, const rh_tag_request *request, const json_t *runs,
                          size_t *count) {
  for (size_t r = 0; r < json_array_size(runs); r++, ++*count) {
    const json_t *run = json_array_get(runs, r);
    for (size_t i = 0; i < request->tag_count; i++)
      RH_TRY(set_tag(store, rh_row_text(run, "run"), request->tags[i], request->removes));
    RH_TRY(tag_runs(store, request, json_object_get(run, "other_repeats"), count));
  }
  return RH_OK;
}

rh_status rh_store_tag(const rh_store *store, const rh_tag_request *request, size_t *count) {
  json_t *runs = NULL;
  bool is_id;
  *count = 0;
  RH_TRY(rh_store_begin(store));
  rh_status status = rh_runs_select(store, request->selector, &runs, &is_id);
  if (!rh_failed(status) && !is_id)
    status = rh_runs_add_repeats(store, request->selector, runs);
  if (!rh_failed(status))
    status = tag_runs(store, request, runs, count);
  json_decref(runs);
  return rh_store_end(store, status);
}

static rh_status delete_runs(rh_statement *statement, void *runs) {
  for (size_t i = 0; i < json_array_size(runs); i++) {
    rh_bind_static_text(statement, rh_row_text(json_array_get(runs, i), "run"));
    RH_TRY(rh_statement_run(statement));
  }
  return RH_OK;
}

rh_status rh_store_prune(const rh_store *store, const rh_run_filter *filter, bool deletes,
                         json_t **runs) {
  rh_run_filter own = *filter;
  own.skips_warnings = true;
  *runs = NULL;
  if (!deletes)
    return rh_runs_list(store, &own, runs);
  RH_TRY(rh_store_execute(store, RH_LARGER_CACHE));
  RH_TRY(rh_store_begin(store));
  rh_status status = rh_runs_list(store, &own, runs);
  if (!rh_failed(status))
    status = rh_with_statement(store, "DELETE FROM runs WHERE id = ?", delete_runs, *runs);
  return rh_store_end(store, status);
}

rh_status rh_store_compact(const rh_store *store) {
  return rh_store_execute(store, "VACUUM");
}

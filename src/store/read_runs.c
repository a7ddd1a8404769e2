#include "store/read_runs.h"

#include <string.h>

#include "base/device_ranges.h"
#include "base/tuning_settings.h"
#include "store/extrapolation.h"
#include "store/measurement.h"
#include "store/profile.h"

#define TAGS "(SELECT json_group_array(tag) FROM tags WHERE run_id = runs.id) AS tags"
#define RUN_COLUMNS                                                                       \
  "id AS run, runs.*, compute_us, communication_us, waiting_us, devices_sample, classes," \
  " memory_bytes, " TAGS
#define FROM_RUNS " FROM runs LEFT JOIN time_splits ON run_id = id"
#define SELECT_RUNS "SELECT " RUN_COLUMNS FROM_RUNS
#define HAS_TAG "id IN (SELECT run_id FROM tags WHERE tag = ?1)"
#define OLDEST_FIRST " ORDER BY recorded_at, runs.rowid"
#define LATEST_OF_EACH                                                                         \
  "SELECT first_value(id) OVER (PARTITION BY identity ORDER BY recorded_at DESC, serial DESC)" \
  " FROM identified_runs"

rh_status rh_runs_select(const rh_store *store, const char *selector, json_t **runs, bool *is_id) {
  static const struct {
    const char *sql;
    bool is_id;
  } selections[] = {
      {SELECT_RUNS " WHERE id = coalesce(lower(?1),"
                   " (SELECT id FROM runs ORDER BY recorded_at DESC, rowid DESC LIMIT 1))",
       true},
      {SELECT_RUNS " WHERE id IN (" LATEST_OF_EACH " WHERE " HAS_TAG ")" OLDEST_FIRST, false},
      {SELECT_RUNS " WHERE id IN (" LATEST_OF_EACH
                   " WHERE backend = ?1 COLLATE NOCASE)" OLDEST_FIRST,
       false},
      {SELECT_RUNS " WHERE length(?1) >= 4 AND substr(id, 1, length(?1)) = lower(?1)", true},
  };
  for (size_t i = 0; i < RH_LENGTH(selections); i++) {
    RH_TRY(rh_select(store, selections[i].sql, selector, NULL, runs));
    const size_t count = json_array_size(*runs);
    if (is_id)
      *is_id = selections[i].is_id;
    if (count == 1 || (count > 1 && !selections[i].is_id))
      return RH_OK;
    json_decref(*runs);
    *runs = NULL;
    if (count > 1)
      return RH_FAIL(RH_NOT_FOUND, "the ids of %zu runs start with '%s'; give more of the id",
                     count, selector);
  }
  if (!selector)
    return RH_FAIL(RH_NOT_FOUND, "%s has no runs; record one with 'rehearse run'", store->path);
  return RH_FAIL(RH_NOT_FOUND,
                 "no run in %s has the id, tag or backend '%s'; 'rehearse runs' lists them",
                 store->path, selector);
}

// `rows` have their run's id as `head`.
static rh_status hand_out_repeats(json_t *by_id, const json_t *rows) {
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    json_t *head = json_object_get(by_id, rh_row_text(row, "head"));
    if (head && !json_object_get(head, "other_repeats"))
      RH_TRY(rh_json_set(head, "other_repeats", json_array()));
    if (head)
      RH_TRY(rh_json_append(json_object_get(head, "other_repeats"), json_incref(row)));
  }
  return RH_OK;
}

rh_status rh_runs_add_repeats(const rh_store *store, const char *selector, json_t *runs) {
  json_t *by_id = json_object(), *rows = NULL;
  rh_status status = RH_OK;
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(runs); i++)
    status = rh_json_set(by_id, rh_row_text(json_array_get(runs, i), "run"),
                         json_incref(json_array_get(runs, i)));
  if (!rh_failed(status))
    status = rh_select(
        store,
        "WITH named AS (SELECT id, first_value(id) OVER latest AS head FROM identified_runs"
        " WHERE iif(EXISTS (SELECT 1 FROM tags WHERE tag = ?1), " HAS_TAG
        ", backend = ?1 COLLATE NOCASE)"
        " WINDOW latest AS (PARTITION BY identity ORDER BY recorded_at DESC, serial DESC))"
        " SELECT head, " RUN_COLUMNS
        " FROM named CROSS JOIN runs USING (id) LEFT JOIN time_splits ON run_id = id"
        " WHERE id <> head AND batch = (SELECT batch FROM runs WHERE id = head)" OLDEST_FIRST,
        selector, NULL, &rows);
  if (!rh_failed(status))
    status = hand_out_repeats(by_id, rows);
  json_decref(rows);
  json_decref(by_id);
  return status;
}

static rh_status add_search(const rh_store *store, json_t *run) {
  json_t *rows;
  RH_TRY(rh_select(store, "SELECT verdict, schedules, caveat FROM searches WHERE run_id = ?1",
                   rh_row_text(run, "run"), NULL, &rows));
  const bool failed = json_array_size(rows) && json_object_update(run, json_array_get(rows, 0));
  json_decref(rows);
  return failed ? RH_OUT_OF_MEMORY : RH_OK;
}

void rh_keep_tuning_settings(json_t *versions) {
  json_t *settings = json_object_get(versions, "settings");
  for (void *at = json_object_iter(settings), *next; at; at = next) {
    const char *name = json_object_iter_key(at);
    const char *value = json_string_value(json_object_iter_value(at));
    next = json_object_iter_next(settings, at);
    if (!value || !rh_is_tuning_setting(name, value))
      json_object_del(settings, name);
  }
}

// Gives the columns that SQLite has no type for their JSON form.
static rh_status refine_columns(json_t *run) {
  static const char *const objects[] = {"parameters",         "machine", "versions",
                                        "hardware",           "options", "set_parameters",
                                        "derived_parameters", "tags"};
  for (size_t i = 0; i < RH_LENGTH(objects); i++) {
    const char *text = rh_row_text(run, objects[i]);
    json_t *parsed = text ? json_loads(text, 0, NULL) : NULL;
    if (parsed)
      RH_TRY(rh_json_set(run, objects[i], parsed));
  }
  // A tag that is not UTF-8 spoils the list.
  if (!json_is_array(json_object_get(run, "tags")))
    RH_TRY(rh_json_set(run, "tags", json_pack("[s*]", rh_row_text(run, "tag"))));
  const json_t *dirty = json_object_get(run, "git_dirty");
  RH_TRY(rh_json_set(run, "commit", json_incref(json_object_get(run, "git_commit"))));
  RH_TRY(rh_json_set(run, "dirty",
                     json_is_null(dirty) ? json_null() : json_boolean(json_integer_value(dirty))));
  json_object_del(run, "git_commit");
  json_object_del(run, "git_dirty");
  return rh_json_set(run, "passed", json_boolean(rh_row_integer(run, "passed")));
}

static rh_status refine_run(const rh_store *store, json_t *run) {
  if (rh_row_is(run, "backend", RH_SEARCH_BACKEND))
    RH_TRY(add_search(store, run));
  RH_TRY(refine_columns(run));
  rh_keep_tuning_settings(json_object_get(run, "versions"));
  return rh_json_set(run, "beyond_measured_scale",
                     json_boolean(rh_is_beyond_measured_scale(json_object_get(run, "machine"),
                                                              rh_row_integer(run, "devices"))));
}

rh_status rh_read_date(const rh_store *store, const char *text, rh_short_string *date) {
  json_t *rows;
  // SQLite alone would take a bare number for a Julian day, and February 30 for a day in March.
  RH_TRY(rh_select(store,
                   "SELECT CASE WHEN ?1 GLOB '[0-9]*d' AND ltrim(?1, '0123456789') = 'd'"
                   " THEN strftime(?2, 'now', '-' || rtrim(?1, 'd') || ' days')"
                   " WHEN date(substr(?1, 1, 10), '+0 days') = substr(?1, 1, 10)"
                   " THEN strftime(?2, ?1) END AS date",
                   text, "%Y-%m-%dT%H:%M:%fZ", &rows));
  const char *read = rh_row_text(json_array_get(rows, 0), "date");
  *date = rh_format("%s", read ? read : "");
  json_decref(rows);
  return *date->text ? RH_OK
                     : RH_FAIL(RH_INVALID_ARGUMENT, "give a date such as 2026-03-31 or "
                                                    "2026-03-31T14:00, or an age such as 30d");
}

#define LATEST_FIRST " ORDER BY recorded_at DESC, serial DESC"

rh_status rh_runs_list(const rh_store *store, const rh_run_filter *filter, json_t **runs) {
  const rh_short_string spared = rh_format("%lld", (long long)filter->spared);
  const rh_short_string last = rh_format("%lld", filter->last ? (long long)filter->last : -1);
  const char *const parameters[] = {filter->tag,
                                    filter->scenario,
                                    filter->backend,
                                    filter->only_unpassed ? "" : NULL,
                                    filter->skips_warnings ? "" : NULL,
                                    spared.text,
                                    filter->since,
                                    filter->before,
                                    last.text};
  RH_TRY(rh_select_with(
      store,
      "WITH met AS (SELECT rowid AS serial, recorded_at FROM runs WHERE (?1 IS NULL OR " HAS_TAG ")"
      " AND (?2 IS NULL OR ?2 IN (scenario, path, scenario_file))"
      " AND (?3 IS NULL OR backend = ?3 COLLATE NOCASE) AND (?4 IS NULL OR NOT passed)"
      " AND (?5 IS NULL OR id NOT IN (SELECT value FROM searches, "
      "json_each(warnings)))" LATEST_FIRST " LIMIT -1 OFFSET ?6),"
      " dated AS (SELECT serial FROM met WHERE (?7 IS NULL OR recorded_at >= ?7)"
      " AND (?8 IS NULL OR recorded_at < ?8)" LATEST_FIRST " LIMIT ?9)"
      " SELECT id AS run, recorded_at, tag, " TAGS ", git_commit, git_dirty, batch, scenario, path,"
      " parameters, set_parameters, derived_parameters, backend, seed, options,"
      " coalesce(json_extract(machine, '$.name'), json_extract(hardware, '$.gpu')) AS ran_on,"
      " outcome, verdict, passed, conclusion, clock, time_us,"
      " (SELECT identity FROM identified_runs WHERE serial = runs.rowid) AS identity"
      " FROM runs LEFT JOIN searches ON run_id = id WHERE runs.rowid IN dated" OLDEST_FIRST,
      parameters, RH_LENGTH(parameters), runs));
  for (size_t i = 0; i < json_array_size(*runs); i++)
    RH_TRY(refine_columns(json_array_get(*runs, i)));
  return RH_OK;
}

static rh_status select_run(const rh_store *store, const char *id, json_t **run) {
  json_t *rows;
  RH_TRY(rh_runs_select(store, id, &rows, NULL));
  *run = json_incref(json_array_get(rows, 0));
  json_decref(rows);
  return RH_OK;
}

rh_status rh_run_read(const rh_store *store, const char *id, json_t **run) {
  RH_TRY(select_run(store, id, run));
  return refine_run(store, *run);
}

static rh_status expand_ranges(rh_arena *scratch, json_t *finding, const char *column) {
  rh_device_set devices = {0};
  RH_TRY(rh_device_ranges_parse(scratch, rh_row_text(finding, column), &devices));
  json_t *ids = json_array();
  RH_TRY(rh_json_set(finding, column, ids));
  for (size_t i = 0; i < devices.count; i++)
    RH_TRY(rh_json_append(ids, json_integer(devices.items[i].value)));
  return RH_OK;
}

static rh_status add_rows(const rh_store *store, json_t *run, const char *key, const char *sql) {
  json_t *rows;
  RH_TRY(rh_select(store, sql, rh_row_text(run, "run"), NULL, &rows));
  return rh_json_set(run, key, rows);
}

static rh_status add_verdicts(const rh_store *store, rh_arena *scratch, json_t *run) {
  RH_TRY(refine_run(store, run));
  RH_TRY(rh_measurement_attach(store, run));
  RH_TRY(add_rows(store, run, "expectations",
                  "SELECT subject, verdict, detail, buffer FROM expectations WHERE run_id = ?1"
                  " ORDER BY sequence"));
  RH_TRY(add_rows(
      store, run, "findings",
      "SELECT kind, devices, culprits, line, source, message FROM findings WHERE run_id = ?1 "
      "ORDER BY sequence"));
  const json_t *findings = json_object_get(run, "findings");
  for (size_t i = 0; i < json_array_size(findings); i++) {
    RH_TRY(expand_ranges(scratch, json_array_get(findings, i), "devices"));
    RH_TRY(expand_ranges(scratch, json_array_get(findings, i), "culprits"));
  }
  return RH_OK;
}

static rh_status complete(const rh_store *store, json_t *run) {
  rh_arena scratch = {0};
  const rh_status status = add_verdicts(store, &scratch, run);
  rh_arena_free(&scratch);
  return status;
}

// A parsed machine is larger than all the rest of a run, so neighbours with the same one share it.
static rh_status describe_sharing(const rh_store *store, const json_t *runs, json_t *memo) {
  for (size_t i = 0; i < json_array_size(runs); i++) {
    json_t *run = json_array_get(runs, i), *text = json_object_get(run, "machine");
    if (json_equal(text, json_object_get(memo, "text")))
      RH_TRY(rh_json_set(run, "machine", json_incref(json_object_get(memo, "parsed"))));
    else
      RH_TRY(rh_json_set(memo, "text", json_incref(text)));
    RH_TRY(complete(store, run));
    RH_TRY(rh_json_set(memo, "parsed", json_incref(json_object_get(run, "machine"))));
    RH_TRY(describe_sharing(store, json_object_get(run, "other_repeats"), memo));
  }
  return RH_OK;
}

rh_status rh_runs_describe(const rh_store *store, const json_t *runs) {
  json_t *memo = json_object();
  const rh_status status = memo ? describe_sharing(store, runs, memo) : RH_OUT_OF_MEMORY;
  json_decref(memo);
  return status;
}

rh_status rh_run_describe(const rh_store *store, const char *id, json_t **run) {
  RH_TRY(select_run(store, id, run));
  return complete(store, *run);
}

#define EXTREME(part, order, name)                                                \
  " (SELECT " part "_us AS " name "_us, device AS " name "_on FROM device_splits" \
  " WHERE run_id = ?1 ORDER BY 1 " order ", 2 LIMIT 1)"
#define PART(part)                                                                      \
  "SELECT '" part "' AS part, " part "_us AS mean_us,"                                  \
  " 100 * " part "_us / (compute_us + communication_us + waiting_us) AS share_percent," \
  " least_us, least_on, most_us, most_on FROM time_splits," EXTREME(                    \
      part, "ASC", "least") "," EXTREME(part, "DESC", "most") " WHERE run_id = ?1"

static rh_status add_breakdown(const rh_store *store, json_t *run) {
  RH_TRY(
      add_rows(store, run, "split",
               PART("compute") " UNION ALL " PART("communication") " UNION ALL " PART("waiting")));
  RH_TRY(add_rows(store, run, "critical_thunks",
                  "SELECT line, kind, name, clique, activity, calls, time_us, share_percent"
                  " FROM critical_thunks WHERE run_id = ?1 ORDER BY time_us DESC, thunk"));
  RH_TRY(add_rows(store, run, "links",
                  "SELECT link, bytes, utilisation_percent, shared_us FROM links"
                  " WHERE run_id = ?1 ORDER BY sequence"));
  return add_rows(store, run, "algorithms",
                  "SELECT line, kind, name, clique, algorithm, protocol, transfers"
                  " FROM algorithms JOIN thunks USING (run_id, thunk) WHERE run_id = ?1"
                  " ORDER BY thunk, transfers DESC");
}

static rh_status add_warnings(const rh_store *store, json_t *run) {
  RH_TRY(add_rows(store, run, "warnings",
                  SELECT_RUNS " WHERE id IN (SELECT value FROM searches, json_each(warnings)"
                              " WHERE searches.run_id = ?1)" OLDEST_FIRST));
  return rh_runs_describe(store, json_object_get(run, "warnings"));
}

rh_status rh_run_add_detail(const rh_store *store, json_t *run) {
  if (rh_row_text(run, "verdict"))
    RH_TRY(add_warnings(store, run));
  if (rh_is_profiled(run))
    RH_TRY(rh_profile_attach(store, run));
  RH_TRY(add_breakdown(store, run));
  RH_TRY(add_rows(store, run, "thunks",
                  "SELECT line, source, program, kind, name, clique, calls, mean_bytes, mean_us, "
                  "waiting_us, min_us, max_us, algorithm FROM thunks LEFT JOIN"
                  " (SELECT thunk, group_concat(algorithm || coalesce('/' || protocol, ''), ', ')"
                  " AS algorithm FROM (SELECT * FROM algorithms WHERE run_id = ?1"
                  " ORDER BY thunk, transfers DESC) GROUP BY thunk) USING (thunk)"
                  " WHERE run_id = ?1 AND calls > 0 ORDER BY thunk"));
  return add_rows(store, run, "buffers",
                  "SELECT name, type, max(count) AS count, count(DISTINCT digest) AS variants, "
                  "min(min) AS min, max(max) AS max,"
                  " (SELECT preview FROM buffers AS first WHERE (run_id, name) = (?1, "
                  "buffers.name) ORDER BY device LIMIT 1) AS on_first_device"
                  " FROM buffers WHERE run_id = ?1 GROUP BY name");
}

rh_status rh_run_add_long_lists(const rh_store *store, json_t *run) {
  RH_TRY(add_rows(store, run, "device_splits",
                  "SELECT device, compute_us, communication_us, waiting_us, memory_bytes"
                  " FROM device_splits WHERE run_id = ?1 ORDER BY device"));
  return add_rows(store, run, "critical_path",
                  "SELECT line, kind, name, clique, iteration, device, activity, step.calls,"
                  " started_us, time_us FROM critical_path AS step JOIN thunks"
                  " USING (run_id, thunk) WHERE run_id = ?1 ORDER BY sequence");
}

static rh_verdict verdict_named(const char *name) {
  for (rh_verdict verdict = RH_PASSED; name && verdict < RH_UNDECIDED; verdict++)
    if (strcmp(name, rh_verdict_name(verdict)) == 0)
      return verdict;
  return RH_UNDECIDED;
}

rh_verdict rh_conclusion_of(const json_t *subject) {
  return verdict_named(rh_row_text(subject, "conclusion"));
}

rh_verdict rh_verdict_of_row(const json_t *check) {
  return verdict_named(rh_row_text(check, "verdict"));
}

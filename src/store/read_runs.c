#include "store/read_runs.h"

#include <string.h>

#include "base/device_ranges.h"
#include "base/tuning_settings.h"
#include "store/extrapolation.h"
#include "store/measurement.h"
#include "store/profile.h"

#define SELECT_RUNS                                                                              \
  "SELECT id AS run, runs.*, compute_us, communication_us, waiting_us, devices_sample, classes," \
  " memory_bytes FROM runs LEFT JOIN time_splits ON run_id = id"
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
      {SELECT_RUNS " WHERE id IN (" LATEST_OF_EACH " WHERE tag = ?1)" OLDEST_FIRST, false},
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

// Gives the columns that SQLite has no type for their JSON form, and a run of `check` its verdict.
static rh_status refine_run(const rh_store *store, json_t *run) {
  static const char *const objects[] = {"parameters",        "machine", "versions",
                                        "hardware",          "options", "set_parameters",
                                        "derived_parameters"};
  if (rh_row_is(run, "backend", RH_SEARCH_BACKEND))
    RH_TRY(add_search(store, run));
  for (size_t i = 0; i < RH_LENGTH(objects); i++) {
    json_t *parsed = json_loads(rh_row_text(run, objects[i]), 0, NULL);
    if (parsed)
      RH_TRY(rh_json_set(run, objects[i], parsed));
  }
  rh_keep_tuning_settings(json_object_get(run, "versions"));
  RH_TRY(rh_json_set(run, "beyond_measured_scale",
                     json_boolean(rh_is_beyond_measured_scale(json_object_get(run, "machine"),
                                                              rh_row_integer(run, "devices")))));
  return rh_json_set(run, "passed", json_boolean(rh_row_integer(run, "passed")));
}

rh_status rh_runs_list(const rh_store *store, int64_t most, json_t **runs) {
  RH_TRY(rh_select(store,
                   SELECT_RUNS " WHERE id IN (SELECT id FROM runs ORDER BY recorded_at DESC, rowid "
                               "DESC LIMIT ?1)" OLDEST_FIRST,
                   rh_format("%lld", (long long)most).text, NULL, runs));
  for (size_t i = 0; i < json_array_size(*runs); i++)
    RH_TRY(refine_run(store, json_array_get(*runs, i)));
  return RH_OK;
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

rh_status rh_runs_describe(const rh_store *store, const json_t *runs) {
  for (size_t i = 0; i < json_array_size(runs); i++)
    RH_TRY(complete(store, json_array_get(runs, i)));
  return RH_OK;
}

rh_status rh_run_describe(const rh_store *store, const char *id, json_t **run) {
  json_t *rows;
  RH_TRY(rh_runs_select(store, id, &rows, NULL));
  *run = json_incref(json_array_get(rows, 0));
  json_decref(rows);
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

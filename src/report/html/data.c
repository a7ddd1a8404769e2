#include "report/html/data.h"

#include <stdlib.h>

#include "rehearse/outcome.h"
#include "rehearse/types.h"
#include "report/html/comparisons.h"
#include "report/html/histories.h"
#include "report/html/json.h"
#include "report/html/run_detail.h"
#include "report/timeline.h"
#include "store/read_runs.h"

// These sizes are in bytes. With the scripts and styles, a page stays under 5 MB.
enum {
  DATA_ROOM = 4600000,
  RUNS_ROOM = 1300000,
  CURVES_ROOM = 800000,
  DIFFERENCES_ROOM = 200000,
  HISTORIES_ROOM = 700000,
  MOST_DETAILS = 60,
};

// In the page's queries ?1 is an array of the chosen runs' rowids, by which SQLite reads them in
// the order of the file. A benchmark's row is listed only if it went wrong.
#define WITH_EVERY_RUN                                                  \
  "WITH every AS NOT MATERIALIZED (SELECT *, runs.rowid AS serial,"     \
  " runs.rowid IN (SELECT value FROM json_each(?1)) AS is_chosen,"      \
  " conclusion = 'failed' AND verdict IS NOT 'warning' AS has_failed,"  \
  " busbw IS NOT NULL AND outcome = 'completed' AS is_point,"           \
  " busbw IS NULL OR outcome <> 'completed' OR NOT passed AS is_listed" \
  " FROM runs LEFT JOIN measurements ON measurements.run_id = id"       \
  " LEFT JOIN searches ON searches.run_id = id)"

// A check brings its warnings.
#define SELECT_SERIALS(named)                                                     \
  "WITH named (serial) AS (" named ") SELECT json_group_array(serial) AS serials" \
  " FROM (SELECT serial FROM named UNION SELECT warning.rowid FROM searches"      \
  " CROSS JOIN runs ON runs.id = run_id CROSS JOIN json_each(warnings)"           \
  " CROSS JOIN runs AS warning ON warning.id = value WHERE +runs.rowid IN named)"

static const char select_named[] =
    SELECT_SERIALS("SELECT rowid FROM runs WHERE id IN (SELECT value FROM json_each(?1))");

static const char select_latest[] =
    SELECT_SERIALS("SELECT first_value(serial) OVER (PARTITION BY identity, tag"
                   " ORDER BY recorded_at DESC, serial DESC) FROM identified_runs");

// What matters most comes first, since the end is what a full page loses.
#define MOST_URGENT_FIRST                                    \
  " ORDER BY NOT has_failed, passed, outcome = 'completed'," \
  " id NOT IN (SELECT run_id FROM findings), recorded_at DESC, serial DESC"

static const char select_runs[] = WITH_EVERY_RUN
    " SELECT id AS run, recorded_at, scenario, parameters, backend, machine, devices, outcome,"
    " (SELECT group_concat(tag, ', ') FROM tags WHERE run_id = id) AS tag,"
    " passed, conclusion, verdict, schedules, clock, time_us, time_low_us, time_high_us,"
    " compute_us, communication_us, waiting_us, derived_parameters,"
    " json_remove(options, '$.timeout', '$.max_steps', '$.max_memory', '$.budget') AS options,"
    " CAST(seed AS TEXT) AS seed, coalesce(scenario_file, path) AS scenario_file,"
    " tokens_per_second, mfu, peak_bytes, gpu_bytes,"
    " EXISTS (SELECT * FROM ops WHERE run_id = id)"
    " OR EXISTS (SELECT * FROM timelines WHERE run_id = id) AS has_ops,"
    " (SELECT count(*) FROM findings WHERE run_id = id) AS finding_count,"
    " (SELECT group_concat(DISTINCT kind) FROM findings WHERE run_id = id) AS finding_kinds"
    " FROM every LEFT JOIN layouts ON layouts.run_id = id"
    " LEFT JOIN time_splits ON time_splits.run_id = id WHERE serial IN (SELECT serial FROM every"
    " WHERE is_chosen AND is_listed" MOST_URGENT_FIRST " LIMIT 2000)" MOST_URGENT_FIRST;

// Each imported file has curves of its own, unless it has one size. A curve keeps up to 256 sizes.
static const char select_curves[] = WITH_EVERY_RUN
    ", point AS (SELECT *, json_array(scenario, json_remove(parameters, '$.bytes'), backend, clock,"
    " tag, json_extract(machine, '$.name'), json_extract(hardware, '$.gpu')) AS series"
    " FROM every WHERE is_chosen AND is_point),"
    " filed AS (SELECT *, iif(count(*) OVER (PARTITION BY series, path) > 1, path, NULL) AS file"
    " FROM point),"
    " placed AS (SELECT *, row_number() OVER (curve ORDER BY bytes) - 1 AS place,"
    " count(*) OVER curve AS size_count FROM filed WINDOW curve AS (PARTITION BY series, file))"
    " SELECT scenario, json_remove(subject, '$.bytes') AS subject_parameters,"
    " json_remove(parameters, '$.bytes') AS parameters, backend, clock, tag, machine,"
    " json_extract(hardware, '$.gpu') AS gpu, file, devices, size_count, json_group_array("
    "json_array(bytes, busbw, time_us, algorithm || coalesce('/' || protocol, ''))) AS points"
    " FROM placed WHERE place % ((size_count + 255) / 256) = 0"
    " GROUP BY series, file ORDER BY max(recorded_at) DESC";

static const char select_counts[] = WITH_EVERY_RUN
    " SELECT total(NOT is_chosen) AS others, total(NOT is_chosen AND has_failed) AS others_failed,"
    " total(is_chosen AND is_listed) AS listed, total(is_chosen AND is_point) AS points,"
    " total(is_chosen AND has_failed) AS failed, total(is_chosen) AS chosen,"
    " total(is_chosen AND conclusion = 'inconclusive' AND verdict IS NOT 'warning') AS "
    "inconclusive,"
    " total(is_chosen AND verdict = 'warning') AS warnings FROM every";

// Appends the id of each row, and releases the rows.
static rh_status add_ids(json_t *rows, json_t *ids) {
  rh_status status = RH_OK;
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(rows); i++)
    status = rh_json_append(ids, json_incref(json_object_get(json_array_get(rows, i), "run")));
  json_decref(rows);
  return status;
}

static rh_status choose_named(const rh_store *store, const char *const *selectors, size_t count,
                              json_t *ids, json_t **chosen) {
  for (size_t i = 0; i < count; i++) {
    json_t *rows;
    RH_TRY(rh_runs_select(store, selectors[i], &rows, NULL));
    RH_TRY(add_ids(rows, ids));
  }
  char *text = json_dumps(ids, JSON_COMPACT);
  RH_TRY(rh_allocated(text));
  const rh_status status = rh_select(store, select_named, text, NULL, chosen);
  free(text);
  return status;
}

// Gives one row, with `serials`.
static rh_status choose(const rh_store *store, const char *const *selectors, size_t count,
                        json_t **chosen) {
  if (count) {
    json_t *ids = json_array();
    const rh_status status = choose_named(store, selectors, count, ids, chosen);
    json_decref(ids);
    return status;
  }
  // This fails with the usual message if the database has no runs.
  json_t *rows;
  RH_TRY(rh_runs_select(store, NULL, &rows, NULL));
  json_decref(rows);
  return rh_select(store, select_latest, NULL, NULL, chosen);
}

// Counts the run at `first`, and the later ones that have ops.
static size_t count_timelines(const json_t *runs, size_t first, size_t end) {
  size_t count = 1;
  for (size_t i = first + 1; i < end; i++)
    count += rh_row_integer(json_array_get(runs, i), "has_ops") != 0;
  return count;
}

static rh_status add_details(const rh_store *store, size_t room, json_t *data) {
  const json_t *runs = json_object_get(data, "runs");
  const size_t count = RH_MIN_OF(json_array_size(runs), MOST_DETAILS);
  json_t *details = json_object();
  RH_TRY(rh_json_set(data, "details", details));
  for (size_t i = 0; i < count; i++) {
    const char *id = rh_row_text(json_array_get(runs, i), "run");
    json_t *detail = json_object();
    RH_TRY(rh_json_set(details, id, detail));
    RH_TRY(rh_page_fill_detail(store, id, room / count_timelines(runs, i, count), detail));
    const size_t size = rh_page_size(detail) + strlen(id) + strlen("\"\":,");
    if (size > room)
      json_object_del(details, id);
    else
      room -= size;
  }
  return RH_OK;
}

static size_t count_of(const json_t *data, const char *key) {
  return (size_t)rh_row_number(json_array_get(json_object_get(data, "counts"), 0), key);
}

static rh_status add_omission(json_t *data, size_t count, const char *noun, const char *rest) {
  return count ? rh_json_append(json_object_get(data, "left_out"),
                                json_sprintf("%zu %s%s %s", count, noun, rh_plural(count), rest))
               : RH_OK;
}

static rh_status add_omissions(json_t *data, bool is_latest) {
  const size_t listed = json_array_size(json_object_get(data, "runs"));
  const json_t *curves = json_object_get(data, "curves");
  size_t points = 0;
  for (size_t i = 0; i < json_array_size(curves); i++)
    points += json_array_size(json_object_get(json_array_get(curves, i), "points"));
  const size_t failed = count_of(data, "others_failed");
  RH_TRY(rh_json_set(data, "left_out", json_array()));
  RH_TRY(add_omission(
      data, count_of(data, "others"), is_latest ? "earlier run" : "other run",
      rh_format(
          "%s%s",
          is_latest
              ? "with the scenario, parameters, backend, machine, options and tag of a later one"
              : "in the database",
          failed ? rh_format(", of which %zu failed", failed).text : "")
          .text));
  RH_TRY(add_omission(data, count_of(data, "listed") - listed, "run",
                      "that the table has no room for; failures and later runs came first"));
  RH_TRY(add_omission(data, (size_t)rh_row_integer(data, "uncompared"), "comparison",
                      "of runs that may differ between backends; name fewer runs"));
  RH_TRY(add_omission(data, (size_t)rh_row_integer(data, "histories_left_out"), "curve",
                      "of history; those that changed last came first"));
  RH_TRY(add_omission(data, count_of(data, "points") - points, "benchmark row",
                      "that the charts have no room for"));
  return add_omission(data, listed - json_object_size(json_object_get(data, "details")), "timeline",
                      "and the details beside it, for want of room; name a run to get its own");
}

static rh_status add_clocks(json_t *data) {
  json_t *clocks = json_object();
  RH_TRY(rh_json_set(data, "clocks", clocks));
  for (int clock = RH_CLOCK_HOST; clock <= RH_CLOCK_SHARED_GPU; clock++) {
    const char *name = rh_clock_name((rh_clock)clock);
    RH_TRY(rh_json_set(clocks, name, json_string(rh_clock_meaning(name))));
  }
  return RH_OK;
}

static rh_status fill(const rh_store *store, const char *serials, bool is_latest, json_t *data) {
  RH_TRY(rh_json_set(data, "version", json_string(RH_VERSION)));
  RH_TRY(add_clocks(data));
  RH_TRY(rh_page_select(store, select_counts, serials, data, "counts"));
  RH_TRY(rh_page_select(store, select_runs, serials, data, "runs"));
  RH_TRY(rh_page_add_differences(store, serials, data));
  RH_TRY(rh_page_add_predictions(store, serials, data));
  RH_TRY(rh_page_select(store, select_curves, serials, data, "curves"));
  const size_t used = rh_page_size(json_object_get(data, "predictions")) +
                      rh_page_trim(json_object_get(data, "runs"), RUNS_ROOM) +
                      rh_page_trim(json_object_get(data, "differences"), DIFFERENCES_ROOM) +
                      rh_page_trim(json_object_get(data, "curves"), CURVES_ROOM);
  RH_TRY(rh_page_add_histories(store, HISTORIES_ROOM, data));
  RH_TRY(add_details(store, DATA_ROOM - used - rh_page_size(json_object_get(data, "histories")),
                     data));
  return add_omissions(data, is_latest);
}

rh_status rh_page_fill(const rh_store *store, const char *const *selectors, size_t selector_count,
                       json_t *data) {
  json_t *chosen;
  RH_TRY(choose(store, selectors, selector_count, &chosen));
  const rh_status status =
      fill(store, rh_row_text(json_array_get(chosen, 0), "serials"), selector_count == 0, data);
  json_decref(chosen);
  return status;
}

#include "report/html/comparisons.h"

#include "compare/compare.h"
#include "compare/transfers.h"
#include "report/html/json.h"
#include "store/profile.h"
#include "store/read_runs.h"

enum {
  TRANSFERS_ROOM = 24 << 10
};

// Each run meets only the latest of each other backend, which keeps the pairs few: if two runs
// differ, so does such a pair. A run of `check` follows another schedule, and so may differ,
// as may runs under different assumptions.
// Only pairs that are not alike bit for bit are worth reading. A window brings each run its few
// partners, since SQLite may answer a join of such lists by scanning one for each row of the other.
static const char select_pairs[] =
    "WITH named AS (SELECT id, scenario, backend, outcome, recorded_at, rowid AS serial,"
    " json_array(scenario_hash, parameters, json_extract(options, '$.assume'),"
    " json_extract(options, '$.schedule')) AS job FROM runs"
    " WHERE rowid IN (SELECT value FROM json_each(?1)) AND backend NOT IN ('check', 'diagnose')"
    " AND scenario_hash IS NOT NULL AND id NOT IN (SELECT run_id FROM measurements)),"
    " chosen AS (SELECT *, row_number() OVER"
    " (PARTITION BY job, backend ORDER BY recorded_at DESC, serial DESC) = 1 AS is_latest"
    " FROM named),"
    " met AS (SELECT *, json_group_array(serial) FILTER (WHERE is_latest) OVER (PARTITION BY job)"
    " AS partners FROM chosen)"
    " SELECT a.id AS a, b.id AS b, substr(a.scenario, 1, 200) AS scenario,"
    " count(*) OVER () AS total FROM met AS a CROSS JOIN json_each(partners)"
    " CROSS JOIN runs AS b ON b.rowid = value WHERE a.backend <> b.backend"
    " AND (NOT is_latest OR (a.recorded_at, serial) < (b.recorded_at, b.rowid))"
    " AND (a.outcome <> b.outcome OR EXISTS (SELECT * FROM buffers AS x JOIN buffers AS y"
    " USING (name, device) WHERE x.run_id = a.id AND y.run_id = b.id AND x.digest <> y.digest))"
    " ORDER BY a.outcome = b.outcome, b.recorded_at DESC, b.rowid DESC, a.recorded_at DESC,"
    " serial DESC LIMIT 100";

static json_t *side_of(const json_t *run) {
  return json_pack("{s:O, s:O}", "run", json_object_get(run, "run"), "backend",
                   json_object_get(run, "backend"));
}

static rh_status add_difference(const json_t *pair, const json_t *comparison, json_t *differences) {
  const json_t *a = json_object_get(comparison, "a");
  const json_t *b = json_object_get(comparison, "b");
  const json_t *cause = rh_comparison_cause(comparison);
  json_t *what = json_sprintf(
      "%s%s", cause == rh_comparison_check(comparison, "outcomes") ? "the outcome is " : "",
      rh_row_text(cause, "detail"));
  return rh_json_append(differences, json_pack("{s:O, s:o, s:o, s:o, s:O}", "scenario",
                                               json_object_get(pair, "scenario"), "a", side_of(a),
                                               "b", side_of(b), "what", what, "conclusion",
                                               json_object_get(comparison, "conclusion")));
}

static rh_status compare(const rh_store *store, const json_t *pair, json_t *differences) {
  json_t *a = NULL;
  json_t *b = NULL;
  json_t *comparison = NULL;
  rh_status status = rh_run_describe(store, rh_row_text(pair, "a"), &a);
  if (!rh_failed(status))
    status = rh_run_describe(store, rh_row_text(pair, "b"), &b);
  if (!rh_failed(status))
    status = rh_compare_runs(store, &(rh_pair_request){{a}, {b}}, &comparison);
  // The page gives each run's own verdict already.
  const json_t *cause = rh_failed(status) ? NULL : rh_comparison_cause(comparison);
  if (cause && cause != rh_comparison_check(comparison, "verdicts"))
    status = add_difference(pair, comparison, differences);
  json_decref(a);
  json_decref(b);
  json_decref(comparison);
  return status;
}

rh_status rh_page_add_differences(const rh_store *store, const char *serials, json_t *data) {
  json_t *differences = json_array();
  json_t *pairs;
  RH_TRY(rh_json_set(data, "differences", differences));
  RH_TRY(rh_select(store, select_pairs, serials, NULL, &pairs));
  const size_t count = json_array_size(pairs);
  const json_int_t total = rh_row_integer(json_array_get(pairs, 0), "total");
  rh_status status = rh_json_set(data, "uncompared", json_integer(total - (json_int_t)count));
  for (size_t i = 0; !rh_failed(status) && i < count; i++)
    status = compare(store, json_array_get(pairs, i), differences);
  json_decref(pairs);
  return status;
}

#define REAL_FIRST " ORDER BY backend <> '" RH_PROFILER_BACKEND "', recorded_at DESC"

// Jobs in folders of one name share it, so a simulated run takes the real one whose scenario it
// has word for word, if there is one. Those with the real run's own parameters come first.
static const char select_predictions[] =
    "WITH chosen AS MATERIALIZED (SELECT id, scenario, scenario_hash, backend, clock, recorded_at"
    " FROM runs WHERE outcome = 'completed' AND rowid IN (SELECT value FROM json_each(?1))"
    " AND +scenario IN (SELECT scenario FROM runs WHERE backend = '" RH_PROFILER_BACKEND "')),"
    " met AS (SELECT *, first_value(iif(backend = '" RH_PROFILER_BACKEND "', id, NULL))"
    " OVER (PARTITION BY scenario, scenario_hash" REAL_FIRST ") AS unedited,"
    " first_value(iif(backend = '" RH_PROFILER_BACKEND "', id, NULL))"
    " OVER (PARTITION BY scenario" REAL_FIRST ") AS latest FROM chosen)"
    " SELECT real.id AS measured, sim.id AS predicted, substr(sim.scenario, 1, 200) AS scenario,"
    " sim.parameters, sim.machine, real.time_us AS measured_us, sim.time_us AS predicted_us,"
    " sim.time_low_us, sim.time_high_us, unedited IS NULL AS is_edited FROM met"
    " CROSS JOIN runs AS sim USING (id) CROSS JOIN runs AS real"
    " ON real.id = coalesce(unedited, latest) WHERE met.clock = 'simulated'"
    " ORDER BY real.parameters = sim.parameters DESC, sim.rowid DESC LIMIT 6";

rh_status rh_page_add_predictions(const rh_store *store, const char *serials, json_t *data) {
  RH_TRY(rh_page_select(store, select_predictions, serials, data, "predictions"));
  const json_t *pairs = json_object_get(data, "predictions");
  for (size_t i = 0; i < json_array_size(pairs); i++) {
    json_t *pair = json_array_get(pairs, i);
    RH_TRY(rh_compare_transfers(store, rh_row_text(pair, "measured"),
                                rh_row_text(pair, "predicted"), pair));
    json_t *transfers = json_object_get(pair, "transfers");
    RH_TRY(
        rh_json_set(pair, "transfer_count", json_integer((json_int_t)json_array_size(transfers))));
    rh_page_trim(transfers, TRANSFERS_ROOM);
  }
  return RH_OK;
}

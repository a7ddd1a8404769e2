#include "results/compare.h"

#include <string.h>

#include "base/arena.h"
#include "results/compare_values.h"

static bool same(const json_t *a, const json_t *b, const char *column) {
  return json_equal(json_object_get(a, column), json_object_get(b, column));
}

static bool is(const json_t *run, const char *column, const char *text) {
  return strcmp(rh_row_text(run, column), text) == 0;
}

const json_t *rh_find_partner(const json_t *run, const json_t *candidates) {
  const json_t *partner = NULL;
  for (size_t i = 0; i < json_array_size(candidates); i++) {
    const json_t *candidate = json_array_get(candidates, i);
    if (same(run, candidate, "scenario") && same(run, candidate, "parameters") &&
        !(partner && same(run, partner, "backend")))
      partner = candidate;
  }
  return partner;
}

// A real backend cannot prove a deadlock; it can only run out of time.
static bool hung(const json_t *run) {
  return is(run, "outcome", "deadlock") || is(run, "outcome", "timeout");
}

static json_t *ratio_of(const json_t *a, const json_t *b, bool is_comparable) {
  return is_comparable && json_number_value(a) > 0 && json_is_number(b)
             ? json_real(json_number_value(b) / json_number_value(a))
             : json_null();
}

static rh_status compare_times(const rh_store *store, const json_t *a, const json_t *b,
                               json_t *comparison) {
  const bool is_comparable = is(a, "clock", "host") == is(b, "clock", "host") &&
                             is(a, "outcome", "completed") && is(b, "outcome", "completed");
  json_t *thunks;
  RH_TRY(rh_json_set(
      comparison, "time_ratio",
      ratio_of(json_object_get(a, "time_us"), json_object_get(b, "time_us"), is_comparable)));
  // Thunks pair up by what they are, so that one added to a scenario does not shift the rest.
  RH_TRY(rh_select(
      store,
      "WITH numbered AS (SELECT *, row_number() OVER"
      " (PARTITION BY run_id, program, kind, name, clique ORDER BY thunk) AS nth"
      " FROM thunks WHERE run_id IN (?1, ?2)),"
      " a AS (SELECT * FROM numbered WHERE run_id = ?1),"
      " b AS (SELECT * FROM numbered WHERE run_id = ?2)"
      " SELECT line, kind, name, clique, max(a_us) AS a_us, max(b_us) AS b_us FROM"
      " (SELECT *, mean_us AS a_us, NULL AS b_us FROM a UNION ALL SELECT *, NULL, mean_us FROM b)"
      " GROUP BY program, kind, name, clique, nth HAVING max(calls) > 0 ORDER BY min(thunk)",
      rh_row_text(a, "run"), rh_row_text(b, "run"), &thunks));
  RH_TRY(rh_json_set(comparison, "thunks", thunks));
  for (size_t i = 0; i < json_array_size(thunks); i++) {
    json_t *thunk = json_array_get(thunks, i);
    RH_TRY(rh_json_set(
        thunk, "ratio",
        ratio_of(json_object_get(thunk, "a_us"), json_object_get(thunk, "b_us"), is_comparable)));
  }
  return RH_OK;
}

static json_t *side_of(const json_t *run) {
  static const char *const columns[] = {"run",     "scenario", "parameters", "backend",
                                        "outcome", "clock",    "time_us"};
  json_t *side = json_object();
  for (size_t i = 0; side && i < RH_LENGTH(columns); i++) {
    if (json_object_set(side, columns[i], json_object_get(run, columns[i])) != 0) {
      json_decref(side);
      side = NULL;
    }
  }
  return side;
}

rh_status rh_compare_runs(const rh_store *store, const json_t *a, const json_t *b,
                          json_t **comparison) {
  const bool outcome_agrees = same(a, b, "outcome") || (hung(a) && hung(b));
  *comparison = json_pack("{s:O, s:o, s:o, s:b}", "scenario", json_object_get(a, "scenario"), "a",
                          side_of(a), "b", side_of(b), "outcome_agrees", outcome_agrees);
  RH_TRY(rh_allocated(*comparison));
  RH_TRY(rh_compare_values(store, rh_row_text(a, "run"), rh_row_text(b, "run"), *comparison));
  RH_TRY(rh_json_set(*comparison, "agree",
                     json_boolean(outcome_agrees &&
                                  !json_is_false(json_object_get(*comparison, "values_agree")))));
  return compare_times(store, a, b, *comparison);
}

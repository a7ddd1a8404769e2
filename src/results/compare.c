#include "results/compare.h"

#include <string.h>

#include "base/arena.h"
#include "rehearse/outcome.h"
#include "results/compare_transfers.h"
#include "results/compare_values.h"
#include "results/profile.h"

static bool same(const json_t *a, const json_t *b, const char *column) {
  return json_equal(json_object_get(a, column), json_object_get(b, column));
}

static bool is(const json_t *run, const char *column, const char *text) {
  return strcmp(rh_row_text(run, column), text) == 0;
}

static size_t count_differences(json_t *a, const json_t *b) {
  size_t count = json_object_size(b);
  for (void *at = json_object_iter(a); at; at = json_object_iter_next(a, at)) {
    const json_t *other = json_object_get(b, json_object_iter_key(at));
    count += !other;
    count -= (size_t)json_equal(json_object_iter_value(at), other);
  }
  return count;
}

// In how many parameters two runs differ. SIZE_MAX if they are not to be compared.
static size_t distance_between(const json_t *a, const json_t *b) {
  json_t *first = json_object_get(a, "parameters");
  const json_t *second = json_object_get(b, "parameters");
  if (!same(a, b, "scenario"))
    return SIZE_MAX;
  if (!same(json_object_get(a, "measurement"), json_object_get(b, "measurement"), "subject"))
    return json_equal(first, second) ? 0 : SIZE_MAX;
  if (json_object_get(first, "gpus_per_node") && json_object_get(second, "gpus_per_node") &&
      !same(first, second, "gpus_per_node"))
    return SIZE_MAX;
  return count_differences(first, second);
}

static const json_t *find_nearest(const json_t *run, const json_t *candidates, size_t *distance) {
  const json_t *nearest = NULL;
  *distance = SIZE_MAX;
  for (size_t i = 0; i < json_array_size(candidates); i++) {
    const json_t *candidate = json_array_get(candidates, i);
    const size_t own = distance_between(run, candidate);
    if (own < *distance || (nearest && own == *distance && !same(run, nearest, "backend"))) {
      nearest = candidate;
      *distance = own;
    }
  }
  return nearest;
}

const json_t *rh_find_partner(const json_t *run, const json_t *own_side, const json_t *candidates) {
  size_t distance;
  size_t rival = 0;
  const json_t *nearest = find_nearest(run, candidates, &distance);
  if (nearest && distance > 0)
    find_nearest(nearest, own_side, &rival);
  return rival < distance ? NULL : nearest;
}

// 0 for an outcome that this release does not know.
static unsigned outcomes_like(const json_t *run) {
  for (rh_outcome outcome = 0; outcome < RH_OUTCOME_COUNT; outcome++)
    if (is(run, "outcome", rh_outcome_name(outcome)))
      return rh_outcomes_like(outcome);
  return 0;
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
  json_t *machine = json_object_get(json_object_get(run, "machine"), "name");
  json_t *side =
      json_pack("{s:O?, s:O?}", "ran_on",
                machine ? machine : json_object_get(json_object_get(run, "hardware"), "gpu"),
                "nccl", json_object_get(json_object_get(run, "versions"), "nccl"));
  for (size_t i = 0; side && i < RH_LENGTH(columns); i++) {
    if (json_object_set(side, columns[i], json_object_get(run, columns[i])) != 0) {
      json_decref(side);
      side = NULL;
    }
  }
  return side;
}

// A measurement keeps no values, only how many were wrong.
static rh_status compare_wrong_counts(const json_t *a, const json_t *b, json_t *comparison) {
  const json_t *first = json_object_get(json_object_get(a, "measurement"), "wrong");
  const json_t *second = json_object_get(json_object_get(b, "measurement"), "wrong");
  const json_int_t wrong = json_integer_value(first) + json_integer_value(second);
  if (!wrong && !(json_is_integer(first) && json_is_integer(second)))
    return RH_OK;
  RH_TRY(rh_json_set(comparison, "values_agree", json_boolean(!wrong)));
  return rh_json_set(comparison, "values",
                     json_sprintf("their own checks found %lld wrong", wrong));
}

rh_status rh_compare_runs(const rh_store *store, const json_t *a, const json_t *b,
                          json_t **comparison) {
  const bool outcome_agrees = same(a, b, "outcome") || outcomes_like(a) & outcomes_like(b);
  *comparison = json_pack("{s:O, s:o, s:o, s:b}", "scenario", json_object_get(a, "scenario"), "a",
                          side_of(a), "b", side_of(b), "outcome_agrees", outcome_agrees);
  RH_TRY(rh_allocated(*comparison));
  RH_TRY(rh_compare_values(store, rh_row_text(a, "run"), rh_row_text(b, "run"), *comparison));
  RH_TRY(compare_wrong_counts(a, b, *comparison));
  RH_TRY(rh_json_set(*comparison, "agree",
                     json_boolean(outcome_agrees &&
                                  !json_is_false(json_object_get(*comparison, "values_agree")))));
  if (rh_is_profiled(a) || rh_is_profiled(b))
    RH_TRY(rh_compare_transfers(store, rh_row_text(a, "run"), rh_row_text(b, "run"), *comparison));
  return compare_times(store, a, b, *comparison);
}

#include "compare/compare.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "compare/changes.h"
#include "compare/transfers.h"
#include "compare/values.h"
#include "rehearse/outcome.h"
#include "store/profile.h"

typedef struct comparer {
  const rh_store *store;
  const json_t *a;
  const json_t *b;
  json_t *comparison;
  rh_arena arena;
  RH_VECTOR(rh_check) checks;
} comparer;

static bool same(const json_t *a, const json_t *b, const char *column) {
  return json_equal(json_object_get(a, column), json_object_get(b, column));
}

static rh_status add_check(comparer *c, const char *subject, rh_verdict verdict,
                           rh_short_string detail) {
  const char *kept;
  RH_TRY(rh_arena_copy_string(&c->arena, detail.text, &kept));
  return RH_PUSH(&c->arena, c->checks, (rh_check){subject, verdict, kept});
}

// Gives null for what was not established.
static json_t *truth_of(rh_verdict verdict) {
  return verdict >= RH_NOT_CHECKED ? json_null() : json_boolean(verdict == RH_PASSED);
}

// Returns 0 for an outcome that this release does not know.
static unsigned outcomes_like(const json_t *run) {
  for (rh_outcome outcome = 0; outcome < RH_OUTCOME_COUNT; outcome++)
    if (rh_row_is(run, "outcome", rh_outcome_name(outcome)))
      return rh_outcomes_like(outcome);
  return 0;
}

static bool has_finding(const json_t *run, rh_finding_kind kind) {
  const json_t *findings = json_object_get(run, "findings");
  for (size_t i = 0; i < json_array_size(findings); i++)
    if (rh_row_is(json_array_get(findings, i), "kind", rh_finding_kind_name(kind)))
      return true;
  return false;
}

// A timeout that was not shown to be a deadlock might have ended in any way, as a limit might.
static bool may_only_be_slow(const json_t *run) {
  return rh_row_is(run, "outcome", "timeout") && !has_finding(run, RH_FINDING_DEADLOCK);
}

static rh_status judge_outcomes(comparer *c) {
  const json_t *a = c->a, *b = c->b;
  const bool are_alike = same(a, b, "outcome") || outcomes_like(a) & outcomes_like(b);
  const bool is_cut_short = rh_row_is(a, "outcome", "limit") || rh_row_is(b, "outcome", "limit") ||
                            (are_alike && (may_only_be_slow(a) || may_only_be_slow(b)));
  // Two runs that broke down unexpectedly have shown nothing, and least of all the same thing.
  const bool have_broken =
      are_alike && rh_row_is(a, "outcome", "error") &&
      !(rh_row_is(a, "conclusion", "passed") && rh_row_is(b, "conclusion", "passed"));
  const rh_verdict verdict = is_cut_short || have_broken ? RH_UNDECIDED
                             : are_alike                 ? RH_PASSED
                                                         : RH_FAILED;
  RH_TRY(rh_json_set(c->comparison, "outcome_agrees", truth_of(verdict)));
  return add_check(
      c, "outcomes", verdict,
      rh_format("%s against %s", rh_row_text(a, "outcome"), rh_row_text(b, "outcome")));
}

// For example "failed with race".
static rh_short_string format_verdict(const json_t *run) {
  rh_short_string text = rh_format("%s", rh_row_text(run, "conclusion"));
  const char *joint = " with ";
  for (rh_finding_kind kind = 0; kind < RH_FINDING_KIND_COUNT; kind++) {
    if (has_finding(run, kind)) {
      text = rh_format("%s%s%s", text.text, joint, rh_finding_kind_name(kind));
      joint = " and ";
    }
  }
  return text;
}

// A race or a missed expectation changes neither the outcome nor, always, the values. Only runs
// that passed can agree, so that a gate never takes a broken baseline as proof.
static rh_status judge_verdicts(comparer *c) {
  const json_t *a = c->a, *b = c->b;
  const rh_short_string one = format_verdict(a), other = format_verdict(b);
  const rh_short_string both = rh_format("%s against %s", one.text, other.text);
  const bool are_rows = json_object_get(a, "measurement") && json_object_get(b, "measurement");
  if (are_rows && (rh_row_is(a, "conclusion", "failed") || rh_row_is(b, "conclusion", "failed")))
    return add_check(c, "verdicts", RH_FAILED, both);
  if (rh_row_is(a, "conclusion", "inconclusive") || rh_row_is(b, "conclusion", "inconclusive"))
    return add_check(c, "verdicts", RH_UNDECIDED, both);
  if (same(a, b, "backend") && strcmp(one.text, other.text) != 0)
    return add_check(c, "verdicts", RH_FAILED, both);
  if (!same(a, b, "conclusion"))
    return add_check(c, "verdicts", RH_UNDECIDED,
                     rh_format("%s, on backends that judge different things", both.text));
  return rh_row_is(a, "conclusion", "passed")
             ? RH_OK
             : add_check(c, "verdicts", RH_UNDECIDED,
                         rh_format("%s; if that is meant, say so under 'expect'", both.text));
}

static json_t *ratio_of(const json_t *a, const json_t *b, bool is_comparable) {
  return is_comparable && json_number_value(a) > 0 && json_is_number(b)
             ? json_real(json_number_value(b) / json_number_value(a))
             : json_null();
}

// A time that was replayed from a schedule includes the waits that forced its order.
static bool is_replayed(const json_t *run) {
  return json_object_get(json_object_get(run, "options"), "schedule") != NULL;
}

// Gives null unless one run is a prediction with a range, and the other had a GPU for each rank.
static json_t *truth_of_range(const json_t *a, const json_t *b, bool is_comparable) {
  const json_t *real = rh_row_is(a, "clock", "gpu") ? a : b;
  const json_t *predicted = real == a ? b : a;
  const double time = rh_row_number(real, "time_us");
  if (!is_comparable || !rh_row_is(real, "clock", "gpu") ||
      !json_is_number(json_object_get(predicted, "time_high_us")))
    return json_null();
  return json_boolean(time >= rh_row_number(predicted, "time_low_us") &&
                      time <= rh_row_number(predicted, "time_high_us"));
}

static rh_status compare_times(const rh_store *store, const json_t *a, const json_t *b,
                               json_t *comparison) {
  const bool is_comparable = rh_row_is(a, "clock", "host") == rh_row_is(b, "clock", "host") &&
                             rh_row_is(a, "outcome", "completed") &&
                             rh_row_is(b, "outcome", "completed") && !is_replayed(a) &&
                             !is_replayed(b);
  json_t *thunks;
  RH_TRY(rh_json_set(comparison, "within_range", truth_of_range(a, b, is_comparable)));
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
  static const char *const columns[] = {
      "run",         "scenario",    "path",    "parameters", "set_parameters", "derived_parameters",
      "options",     "seed",        "backend", "outcome",    "clock",          "time_us",
      "time_low_us", "time_high_us"};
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
static rh_status judge_wrong_counts(comparer *c, rh_check *check) {
  const json_t *first = json_object_get(json_object_get(c->a, "measurement"), "wrong");
  const json_t *second = json_object_get(json_object_get(c->b, "measurement"), "wrong");
  const json_int_t wrong = json_integer_value(first) + json_integer_value(second);
  if (!wrong && !(json_is_integer(first) && json_is_integer(second)))
    return RH_OK;
  check->verdict = wrong ? RH_FAILED : RH_PASSED;
  return rh_arena_copy_string(&c->arena, rh_format("their own checks found %lld wrong", wrong).text,
                              &check->detail);
}

static rh_status judge_values(comparer *c, const rh_pair_request *request) {
  const json_t *stand_in = request->values_of_a.run;
  rh_check check;
  RH_TRY(rh_compare_values(c->store, &c->arena, stand_in ? request->values_of_a : request->a,
                           request->b, &check, c->comparison));
  RH_TRY(judge_wrong_counts(c, &check));
  if (stand_in && check.verdict != RH_NOT_CHECKED) {
    rh_string_builder text = {.arena = &c->arena};
    rh_append(&text, "%s, with the run on %s as A", check.detail, rh_row_text(stand_in, "backend"));
    RH_TRY(rh_string_finish(&text, &check.detail));
  }
  RH_TRY(rh_json_set(c->comparison, "values_agree", truth_of(check.verdict)));
  RH_TRY(rh_json_set(c->comparison, "values", json_string(check.detail)));
  return RH_PUSH(&c->arena, c->checks, check);
}

// Returns NULL if the times tell whether B is slower on GPUs.
static const char *reason_to_doubt_times(const json_t *a, const json_t *b) {
  if (!rh_row_is(a, "outcome", "completed") || !rh_row_is(b, "outcome", "completed"))
    return "a run that did not complete has no time";
  if (is_replayed(a) || is_replayed(b))
    return "a run that follows a schedule has no meaningful time";
  if (rh_row_is(a, "clock", "host") || rh_row_is(b, "clock", "host"))
    return "the host's clock says nothing about GPUs; use --backend sim or nccl";
  if (rh_row_is(a, "clock", "shared_gpu") != rh_row_is(b, "clock", "shared_gpu"))
    return "only one of the runs shared a GPU among its ranks";
  return rh_row_number(a, "time_us") > 0 && rh_row_number(b, "time_us") > 0
             ? NULL
             : "one of the runs took no time";
}

// Returns 0 unless both runs have the column.
static double ratio_in(const json_t *a, const json_t *b, const char *column) {
  const double first = rh_row_number(a, column);
  return first > 0 ? rh_row_number(b, column) / first : 0;
}

static rh_status judge_speed(comparer *c, double most_slower) {
  const char *doubt = reason_to_doubt_times(c->a, c->b);
  if (doubt) {
    RH_TRY(rh_json_set(c->comparison, "too_slow", json_null()));
    return add_check(c, "speed", RH_UNDECIDED, rh_format("%s", doubt));
  }
  const double usual = 100 * (ratio_in(c->a, c->b, "time_us") - 1);
  const double in_place = 100 * (ratio_in(json_object_get(c->a, "measurement"),
                                          json_object_get(c->b, "measurement"), "in_place_us") -
                                 1);
  // A ratio of 1.05 is slightly over 5% in binary.
  const double limit = most_slower + 1e-9;
  const bool is_only_in_place = usual <= limit && in_place > limit;
  const double percent = is_only_in_place ? in_place : usual;
  RH_TRY(rh_json_set(c->comparison, "too_slow", json_boolean(percent > limit)));
  RH_TRY(rh_json_set(c->comparison, "too_slow_only_in_place", json_boolean(is_only_in_place)));
  return add_check(c, "speed", percent > limit ? RH_FAILED : RH_PASSED,
                   rh_format("by %.*g%%%s, where %g%% is allowed", percent < 999 ? 3 : 9,
                             percent < 999 ? percent : round(percent),
                             is_only_in_place ? " in place" : "", most_slower));
}

static rh_status conclude(const rh_check *checks, size_t count, json_t *comparison) {
  json_t *rows = json_array();
  RH_TRY(rh_json_set(comparison, "checks", rows));
  for (const rh_check *check = checks; check < checks + count; check++)
    RH_TRY(
        rh_json_append(rows, json_pack("{s:s, s:s, s:s}", "subject", check->subject, "verdict",
                                       rh_verdict_name(check->verdict), "detail", check->detail)));
  return rh_json_set(comparison, "conclusion",
                     json_string(rh_verdict_name(rh_verdict_of(checks, count))));
}

static rh_status judge(comparer *c, const rh_pair_request *request) {
  RH_TRY(rh_compare_changes(c->store, &c->arena, c->a, c->b, c->comparison));
  RH_TRY(judge_outcomes(c));
  RH_TRY(judge_values(c, request));
  if (rh_verdict_of(c->checks.items, c->checks.count) == RH_PASSED)
    RH_TRY(judge_verdicts(c));
  if (request->needs_two_runs && same(c->a, c->b, "run"))
    RH_TRY(add_check(c, "partner", RH_UNDECIDED, rh_format("both sides select the same run")));
  RH_TRY(rh_json_set(c->comparison, "agree",
                     truth_of(rh_verdict_of(c->checks.items, c->checks.count))));
  if (rh_is_profiled(c->a) || rh_is_profiled(c->b))
    RH_TRY(rh_compare_transfers(c->store, rh_row_text(c->a, "run"), rh_row_text(c->b, "run"),
                                c->comparison));
  RH_TRY(compare_times(c->store, c->a, c->b, c->comparison));
  if (request->limits_time)
    RH_TRY(judge_speed(c, request->most_slower));
  return conclude(c->checks.items, c->checks.count, c->comparison);
}

rh_status rh_compare_runs(const rh_store *store, const rh_pair_request *request,
                          json_t **comparison) {
  const json_t *a = request->a.run, *b = request->b.run;
  *comparison = json_pack("{s:O, s:o, s:o}", "scenario", json_object_get(a, "scenario"), "a",
                          side_of(a), "b", side_of(b));
  RH_TRY(rh_allocated(*comparison));
  comparer c = {store, a, b, *comparison};
  const rh_status status = judge(&c, request);
  rh_arena_free(&c.arena);
  return status;
}

rh_status rh_compare_with_nothing(const json_t *run, rh_check why, json_t **comparison) {
  *comparison = json_pack("{s:o}", "run", side_of(run));
  RH_TRY(rh_allocated(*comparison));
  return conclude(&why, 1, *comparison);
}

static const json_t *find_check(const json_t *comparison, const char *key, const char *text) {
  const json_t *checks = json_object_get(comparison, "checks");
  for (size_t i = 0; i < json_array_size(checks); i++)
    if (rh_row_is(json_array_get(checks, i), key, text))
      return json_array_get(checks, i);
  return NULL;
}

const json_t *rh_comparison_check(const json_t *comparison, const char *subject) {
  return find_check(comparison, "subject", subject);
}

const json_t *rh_comparison_cause(const json_t *comparison) {
  return rh_row_is(comparison, "conclusion", "passed")
             ? NULL
             : find_check(comparison, "verdict", rh_row_text(comparison, "conclusion"));
}

#include "compare/compare.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "compare/changes.h"
#include "compare/noise.h"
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
  rh_times times[2]; // of each side's repeats
  rh_times in_place[2];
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

// The run itself is its repeat 0. Returns NULL after the last.
static const json_t *repeat_of(const json_t *run, size_t index) {
  return index ? json_array_get(json_object_get(run, "other_repeats"), index - 1) : run;
}

static rh_status read_times(rh_arena *arena, const json_t *run, bool is_in_place,
                            rh_times *summary) {
  RH_VECTOR(double) times = {0};
  const json_t *repeat;
  for (size_t i = 0; (repeat = repeat_of(run, i)); i++)
    if (!i || (rh_row_is(run, "outcome", "completed") && same(run, repeat, "outcome")))
      RH_TRY(RH_PUSH(arena, times,
                     is_in_place
                         ? rh_row_number(json_object_get(repeat, "measurement"), "in_place_us")
                         : rh_row_number(repeat, "time_us")));
  *summary = rh_times_of(times.items, times.count, rh_row_is(run, "clock", "simulated"));
  return RH_OK;
}

static rh_status sum_up_repeats(comparer *c) {
  for (size_t i = 0; i < 2; i++) {
    json_t *side = json_object_get(c->comparison, i ? "b" : "a");
    RH_TRY(read_times(&c->arena, i ? c->b : c->a, false, &c->times[i]));
    RH_TRY(read_times(&c->arena, i ? c->b : c->a, true, &c->in_place[i]));
    RH_TRY(rh_json_set(side, "repeats", json_integer((json_int_t)c->times[i].count)));
    if (c->times[i].count > 1)
      RH_TRY(rh_json_set(side, "time_us", json_real(c->times[i].median)));
  }
  return RH_OK;
}

// Gives null unless one run is a prediction with a range, and the other had a GPU for each rank.
static json_t *truth_of_range(const comparer *c, bool is_comparable) {
  const bool is_b_real = !rh_row_is(c->a, "clock", "gpu");
  const json_t *real = is_b_real ? c->b : c->a, *predicted = is_b_real ? c->a : c->b;
  const double time = c->times[is_b_real].median;
  if (!is_comparable || !rh_row_is(real, "clock", "gpu") ||
      !json_is_number(json_object_get(predicted, "time_high_us")))
    return json_null();
  return json_boolean(time >= rh_row_number(predicted, "time_low_us") &&
                      time <= rh_row_number(predicted, "time_high_us"));
}

// Gives a JSON array of the ids of the run's repeats that ended as it did.
static rh_status list_repeats(rh_arena *arena, const json_t *run, const char **ids) {
  json_t *list = json_array();
  const json_t *repeat;
  int failed = 0;
  for (size_t i = 0; (repeat = repeat_of(run, i)); i++)
    if (same(run, repeat, "outcome"))
      failed |= json_array_append(list, json_object_get(repeat, "run"));
  char *text = failed ? NULL : json_dumps(list, 0);
  const rh_status status = text ? rh_arena_copy_string(arena, text, ids) : RH_OUT_OF_MEMORY;
  free(text);
  json_decref(list);
  return status;
}

#define THUNKS_OF(runs, times)                                                          \
  "SELECT thunk, program, line, kind, name, clique, max(calls) AS calls, " times ","    \
  " row_number() OVER (PARTITION BY program, kind, name, clique ORDER BY thunk) AS nth" \
  " FROM thunks WHERE run_id IN (SELECT value FROM json_each(" runs ")) GROUP BY thunk"

// Thunks pair up by what they are, so that one added to a scenario does not shift the rest.
static rh_status compare_thunks(comparer *c, bool is_comparable) {
  const char *ids[2];
  json_t *thunks;
  RH_TRY(list_repeats(&c->arena, c->a, &ids[0]));
  RH_TRY(list_repeats(&c->arena, c->b, &ids[1]));
  RH_TRY(
      rh_select(c->store,
                "SELECT line, kind, name, clique, max(a_us) AS a_us, max(b_us) AS b_us FROM "
                "(" THUNKS_OF("?1", "avg(mean_us) AS a_us, NULL AS b_us") " UNION ALL " THUNKS_OF(
                    "?2", "NULL, avg(mean_us)") ") GROUP BY program, kind, name, clique, nth "
                                                "HAVING max(calls) > 0 ORDER BY min(thunk)",
                ids[0], ids[1], &thunks));
  RH_TRY(rh_json_set(c->comparison, "thunks", thunks));
  for (size_t i = 0; i < json_array_size(thunks); i++) {
    json_t *thunk = json_array_get(thunks, i);
    RH_TRY(rh_json_set(
        thunk, "ratio",
        ratio_of(json_object_get(thunk, "a_us"), json_object_get(thunk, "b_us"), is_comparable)));
  }
  return RH_OK;
}

static rh_status compare_times(comparer *c) {
  const json_t *a = c->a, *b = c->b;
  const bool is_comparable = rh_row_is(a, "clock", "host") == rh_row_is(b, "clock", "host") &&
                             rh_row_is(a, "outcome", "completed") &&
                             rh_row_is(b, "outcome", "completed") && !is_replayed(a) &&
                             !is_replayed(b);
  const bool has_ratio = is_comparable && c->times[0].median > 0;
  const bool has_repeats = has_ratio && c->times[0].count + c->times[1].count > 2;
  const rh_ratio ratio = has_ratio ? rh_ratio_of(c->times[0], c->times[1]) : (rh_ratio){0};
  RH_TRY(rh_json_set(c->comparison, "within_range", truth_of_range(c, is_comparable)));
  RH_TRY(
      rh_json_set(c->comparison, "time_ratio", has_ratio ? json_real(ratio.value) : json_null()));
  RH_TRY(rh_json_set(c->comparison, "time_ratio_low",
                     has_repeats ? json_real(ratio.low) : json_null()));
  RH_TRY(rh_json_set(c->comparison, "time_ratio_high",
                     has_repeats ? json_real(ratio.high) : json_null()));
  return compare_thunks(c, is_comparable);
}

static json_t *side_of(const json_t *run) {
  static const char *const columns[] = {"run",         "scenario",       "path",
                                        "parameters",  "set_parameters", "derived_parameters",
                                        "options",     "seed",           "backend",
                                        "outcome",     "clock",          "time_us",
                                        "time_low_us", "time_high_us",   "commit",
                                        "dirty"};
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

// A limit that lies within the noise is neither met nor missed.
static rh_verdict verdict_on(rh_ratio ratio, double most_slower) {
  // A ratio of 1.05 is slightly over 5% in binary.
  const double limit = 1 + (most_slower + 1e-9) / 100;
  return ratio.high <= limit ? RH_PASSED : ratio.low > limit ? RH_FAILED : RH_UNDECIDED;
}

static bool is_worse(rh_verdict verdict, rh_verdict than) {
  return verdict != than && than != RH_FAILED && (verdict == RH_FAILED || verdict == RH_UNDECIDED);
}

static rh_short_string format_percent(double ratio) {
  const double percent = 100 * (ratio - 1);
  return rh_format("%.*g%%", percent < 999 ? 3 : 9, percent < 999 ? percent : round(percent));
}

static rh_status judge_speed(comparer *c, double most_slower) {
  const char *doubt = reason_to_doubt_times(c->a, c->b);
  if (doubt) {
    RH_TRY(rh_json_set(c->comparison, "too_slow", json_null()));
    return add_check(c, "speed", RH_UNDECIDED, rh_format("%s", doubt));
  }
  const rh_ratio usual = rh_ratio_of(c->times[0], c->times[1]);
  const rh_ratio in_place =
      c->in_place[0].median > 0 ? rh_ratio_of(c->in_place[0], c->in_place[1]) : (rh_ratio){0};
  const bool is_only_in_place =
      is_worse(verdict_on(in_place, most_slower), verdict_on(usual, most_slower));
  const rh_ratio ratio = is_only_in_place ? in_place : usual;
  const rh_verdict verdict = verdict_on(ratio, most_slower);
  const rh_short_string noise =
      rh_format(" (%s to %s, given the noise)", format_percent(ratio.low).text,
                format_percent(ratio.high).text);
  RH_TRY(rh_json_set(c->comparison, "too_slow",
                     verdict == RH_UNDECIDED ? json_null() : json_boolean(verdict == RH_FAILED)));
  RH_TRY(rh_json_set(c->comparison, "too_slow_only_in_place",
                     json_boolean(is_only_in_place && verdict == RH_FAILED)));
  return add_check(c, "speed", verdict,
                   rh_format("by %s%s%s, where %g%% is allowed%s", format_percent(ratio.value).text,
                             is_only_in_place ? " in place" : "",
                             ratio.low < ratio.high ? noise.text : "", most_slower,
                             verdict == RH_UNDECIDED ? "; more repeats would tell" : ""));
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

static rh_status judge_agreement(comparer *c, const rh_pair_request *request) {
  RH_TRY(judge_outcomes(c));
  RH_TRY(judge_values(c, request));
  return rh_verdict_of(c->checks.items, c->checks.count) == RH_PASSED ? judge_verdicts(c) : RH_OK;
}

// Lowers `verdict` to that of these two runs, one of which is `repeat`.
static rh_status judge_repeat(const rh_store *store, const rh_pair_request *pair,
                              const json_t *repeat, rh_verdict *verdict, rh_short_string *detail) {
  comparer c = {store, pair->a.run, pair->b.run, json_object()};
  const rh_status status = c.comparison ? judge_agreement(&c, pair) : RH_OUT_OF_MEMORY;
  for (size_t i = 0; !rh_failed(status) && i < c.checks.count; i++) {
    const rh_check *check = &c.checks.items[i];
    if (!is_worse(check->verdict, *verdict))
      continue;
    *verdict = check->verdict;
    *detail = rh_format("%s, with run %.8s as %s: %s", check->subject, rh_row_text(repeat, "run"),
                        repeat == c.a ? "A" : "B", check->detail);
  }
  json_decref(c.comparison);
  rh_arena_free(&c.arena);
  return status;
}

// Each repeat is held to the other side's latest run, so that one bad repeat is not outvoted.
static rh_status judge_repeats(comparer *c) {
  rh_verdict verdict = RH_PASSED;
  rh_short_string detail = rh_format("%zu against %zu", c->times[0].count, c->times[1].count);
  const json_t *repeat;
  if (!repeat_of(c->a, 1) && !repeat_of(c->b, 1))
    return RH_OK;
  for (size_t side = 0; side < 2; side++)
    for (size_t i = 1; verdict != RH_FAILED && (repeat = repeat_of(side ? c->b : c->a, i)); i++)
      RH_TRY(judge_repeat(c->store,
                          &(rh_pair_request){{side ? c->a : repeat}, {side ? repeat : c->b}},
                          repeat, &verdict, &detail));
  return add_check(c, "repeats", verdict, detail);
}

static rh_status judge(comparer *c, const rh_pair_request *request) {
  RH_TRY(rh_compare_changes(c->store, &c->arena, c->a, c->b, c->comparison));
  RH_TRY(sum_up_repeats(c));
  RH_TRY(judge_agreement(c, request));
  if (rh_verdict_of(c->checks.items, c->checks.count) != RH_FAILED)
    RH_TRY(judge_repeats(c));
  if (request->needs_two_runs && same(c->a, c->b, "run"))
    RH_TRY(add_check(c, "partner", RH_UNDECIDED, rh_format("both sides select the same run")));
  RH_TRY(rh_json_set(c->comparison, "agree",
                     truth_of(rh_verdict_of(c->checks.items, c->checks.count))));
  if (rh_is_profiled(c->a) || rh_is_profiled(c->b))
    RH_TRY(rh_compare_transfers(c->store, rh_row_text(c->a, "run"), rh_row_text(c->b, "run"),
                                c->comparison));
  RH_TRY(compare_times(c));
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

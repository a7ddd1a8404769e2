// Compares two selections of recorded runs, pair by pair.
#include "compare/selections.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/reporter.h"
#include "compare/compare.h"
#include "compare/pairing.h"
#include "store/read_runs.h"

typedef struct comparer {
  rh_comparison comparison; // first, so that the caller's pointer is this struct's
  rh_arena arena;
  const rh_store *store;
  const rh_compare_options *options;
  rh_reporter reporter;
  json_t *sides[2];
  bool is_id[2];
  rh_map crashes; // by side and scenario: a measurement that did not complete
  RH_VECTOR(const rh_compared_pair *) pairs;
  RH_VECTOR(rh_check) causes; // one for each of those
  bool has_compared;
} comparer;

const rh_pair_detail *rh_pair_detail_of(const rh_compared_pair *pair) {
  return (const rh_pair_detail *)pair;
}

static bool is_measurement(const json_t *run) {
  return json_object_get(run, "measurement");
}

static bool has_crashed(const json_t *run) {
  return is_measurement(run) && !rh_row_is(run, "outcome", "completed") &&
         rh_conclusion_of(run) == RH_FAILED;
}

static rh_key sweep_key(size_t side, const json_t *run) {
  const char *scenario = rh_row_text(run, "scenario");
  return rh_key_of_bytes(scenario, strlen(scenario), side);
}

static rh_check check_of_row(const json_t *row) {
  return (rh_check){rh_row_text(row, "subject"), rh_verdict_of_row(row),
                    rh_row_text(row, "detail")};
}

static rh_status compare_pair(comparer *c, const json_t *const runs[2], rh_pair_detail *detail) {
  const char *const *selectors = c->options->selectors;
  const rh_pair_request request = {{runs[0]},
                                   {runs[1]},
                                   .limits_time = c->options->limits_time,
                                   .most_slower = c->options->most_slower,
                                   .needs_two_runs = !c->is_id[0] && !c->is_id[1] &&
                                                     strcmp(selectors[0], selectors[1]) != 0};
  RH_TRY(rh_compare_runs(c->store, &request, &detail->comparison));
  const json_t *cause = rh_comparison_cause(detail->comparison);
  detail->cause =
      cause ? check_of_row(cause) : (rh_check){"pair", rh_conclusion_of(detail->comparison), ""};
  c->has_compared = true;
  return RH_OK;
}

static rh_status judge_unpaired(comparer *c, size_t side, rh_pair_detail *detail) {
  const json_t *run = detail->run;
  const json_t *crash = has_crashed(run) ? run : rh_map_get(&c->crashes, sweep_key(!side, run));
  const char *message = rh_row_text(crash, "message");
  json_t *selector = rh_json_string(c->options->selectors[!side]);
  rh_string_builder text = {.arena = &c->arena, .failed = !selector};
  const json_t *repeats = json_object_get(run, "other_repeats");
  bool has_passed = rh_conclusion_of(run) == RH_PASSED;
  for (size_t i = 0; i < json_array_size(repeats); i++)
    has_passed &= rh_conclusion_of(json_array_get(repeats, i)) == RH_PASSED;
  const bool is_allowed = has_passed && c->options->allows_unpaired;
  detail->cause = (rh_check){"partner", crash        ? RH_FAILED
                                        : is_allowed ? RH_NOT_CHECKED
                                                     : RH_UNDECIDED};
  rh_append(&text, "has no partner in '%s'", selector ? json_string_value(selector) : "");
  json_decref(selector);
  if (crash)
    rh_append(&text, ", and %s sweep crashed: %s", crash == run ? "its own" : "that",
              message ? message : rh_row_text(crash, "outcome"));
  else if (!has_passed)
    rh_append(&text, ", and did not pass");
  RH_TRY(rh_string_finish(&text, &detail->cause.detail));
  return rh_compare_with_nothing(run, detail->cause, &detail->comparison);
}

static rh_status keep_pair(comparer *c, const json_t *const runs[2], rh_pair_detail *detail) {
  const json_t *rows = json_object_get(detail->comparison, "checks");
  rh_check *checks;
  RH_TRY(RH_NEW(&c->arena, checks, json_array_size(rows)));
  for (size_t i = 0; i < json_array_size(rows); i++)
    checks[i] = check_of_row(json_array_get(rows, i));
  detail->pair = (rh_compared_pair){{rh_row_text(runs[0], "run"), rh_row_text(runs[1], "run")},
                                    rh_row_text(detail->run, "scenario"),
                                    detail->cause.verdict,
                                    checks,
                                    json_array_size(rows),
                                    rh_row_number(detail->comparison, "time_ratio")};
  detail->is_row_of_sweep = is_measurement(detail->run) && !(c->is_id[0] && c->is_id[1]);
  RH_TRY(RH_PUSH(&c->arena, c->causes, detail->cause));
  return RH_PUSH(&c->arena, c->pairs, &detail->pair);
}

static rh_status add_pair(comparer *c, rh_pair pair) {
  const json_t *const runs[2] = {json_array_get(c->sides[0], pair.runs[0]),
                                 json_array_get(c->sides[1], pair.runs[1])};
  const size_t side = !runs[0];
  rh_pair_detail *detail;
  // An id asks about that run alone, so the other side's further runs need no partner.
  if (!runs[!side] && c->is_id[!side])
    return RH_OK;
  RH_TRY(RH_NEW(&c->arena, detail, 1));
  detail->run = runs[side];
  rh_status status = runs[!side] ? compare_pair(c, runs, detail) : judge_unpaired(c, side, detail);
  if (!rh_failed(status))
    status = keep_pair(c, runs, detail);
  if (rh_failed(status))
    json_decref(detail->comparison);
  return status;
}

// Two ids are compared whatever they ran, and so are two single runs of one scenario, unless they
// could be measurements of different sizes.
static bool is_one_pair(const comparer *c) {
  const json_t *a = json_array_get(c->sides[0], 0);
  const json_t *b = json_array_get(c->sides[1], 0);
  if (json_array_size(c->sides[0]) != 1 || json_array_size(c->sides[1]) != 1)
    return false;
  return (c->is_id[0] && c->is_id[1]) ||
         (!is_measurement(a) &&
          strcmp(rh_row_text(a, "scenario"), rh_row_text(b, "scenario")) == 0);
}

static rh_status select_side(comparer *c, size_t side) {
  RH_TRY(rh_runs_select(c->store, c->options->selectors[side], &c->sides[side], &c->is_id[side]));
  if (!c->is_id[side])
    RH_TRY(rh_runs_add_repeats(c->store, c->options->selectors[side], c->sides[side]));
  RH_TRY(rh_runs_describe(c->store, c->sides[side]));
  for (size_t i = 0; i < json_array_size(c->sides[side]); i++) {
    json_t *run = json_array_get(c->sides[side], i);
    if (has_crashed(run))
      RH_TRY(rh_map_put(&c->crashes, &c->arena, sweep_key(side, run), run));
  }
  return RH_OK;
}

static rh_status compare_sides(comparer *c) {
  const char *const *selectors = c->options->selectors;
  rh_pairs pairs = {&(rh_pair){{0, 0}}, 1};
  for (size_t side = 0; side < 2; side++)
    RH_TRY(select_side(c, side));
  if (!is_one_pair(c))
    RH_TRY(rh_pair_runs(&c->arena, (const json_t *[]){c->sides[0], c->sides[1]}, &pairs));
  for (size_t i = 0; i < pairs.count; i++)
    rh_reporter_fail(&c->reporter, add_pair(c, pairs.items[i]));
  const rh_verdict verdict = rh_verdict_of(c->causes.items, c->causes.count);
  // A pair that could not be read might have differed.
  c->comparison =
      (rh_comparison){verdict == RH_PASSED && c->reporter.failures ? RH_UNDECIDED : verdict,
                      c->pairs.items, c->pairs.count};
  if (c->has_compared || c->reporter.failures || verdict == RH_FAILED)
    return RH_OK;
  return RH_FAIL(RH_NOT_FOUND,
                 "no run of '%s' has a partner in '%s'; name two run ids to compare those anyway",
                 selectors[0], selectors[1]);
}

rh_status rh_compare(rh_store *store, const rh_compare_options *options,
                     rh_comparison **comparison) {
  *comparison = NULL;
  if (!options->selectors[0] || !options->selectors[1])
    return RH_FAIL(RH_INVALID_ARGUMENT, "a comparison needs two selectors");
  if (options->limits_time && !(options->most_slower >= 0))
    return RH_FAIL(RH_INVALID_ARGUMENT, "most_slower must be a percentage of 0 or more");
  comparer *c = malloc(sizeof *c);
  RH_TRY(rh_allocated(c));
  *c = (comparer){
      {RH_UNDECIDED}, .store = store, .options = options, .reporter = {options->listener}};
  *comparison = &c->comparison;
  const bool was_open = store->db;
  rh_status status = rh_store_ensure_open(store, RH_STORE_READ);
  if (!rh_failed(status))
    status = compare_sides(c);
  // A store that is open for reading may be a private copy, and could not record a later run.
  if (!was_open)
    rh_store_close(store);
  return rh_reporter_finish(&c->reporter, status);
}

void rh_comparison_destroy(rh_comparison *comparison) {
  comparer *c = (comparer *)comparison;
  if (!c)
    return;
  for (size_t i = 0; i < c->pairs.count; i++)
    json_decref(rh_pair_detail_of(c->pairs.items[i])->comparison);
  json_decref(c->sides[0]);
  json_decref(c->sides[1]);
  rh_arena_free(&c->arena);
  free(c);
}

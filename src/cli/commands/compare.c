#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "cli/commands/commands.h"
#include "cli/options/export_flags.h"
#include "cli/print/comparison.h"
#include "cli/print/run.h"
#include "cli/print/sweep_comparison.h"
#include "cli/print/verdict.h"
#include "compare/compare.h"
#include "compare/pairing.h"
#include "store/read_runs.h"

typedef struct comparer {
  rh_invocation *cli;
  rh_exports exports;
  rh_comparison_terms terms;
  json_t *sides[2];
  bool is_id[2];
  rh_map crashes;             // by side and scenario: a measurement that did not complete
  json_t *compared;           // the comparisons of pairs
  json_t *measured;           // those of them that are shown together, at the end
  json_t *unpaired[2];        // measurements, likewise
  RH_VECTOR(rh_check) checks; // one for each pair, and for each run that is in none
} comparer;

static rh_status read_limit(const rh_invocation *cli, rh_comparison_terms *terms) {
  const char *text = rh_option_value(cli, RH_OPT_FAIL_SLOWER);
  char *end = NULL;
  terms->limits_time = text;
  terms->most_slower = text ? strtod(text, &end) : 0;
  if (text && (end == text || !(terms->most_slower >= 0) || (*end && strcmp(end, "%") != 0)))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--fail-slower %s: give a percentage, such as 5", text);
  return RH_OK;
}

static rh_status append(json_t *array, json_t *item) {
  return rh_json_append(array, json_incref(item));
}

static bool is_measurement(const json_t *run) {
  return json_object_get(run, "measurement");
}

static rh_status present(const void *comparison) {
  return rh_present_comparison(comparison, true);
}

static rh_status present_unpaired(const void *comparison) {
  rh_present_unpaired(comparison, rh_print);
  return RH_OK;
}

// The deciding check goes to the verdict on the whole, and to JUnit.
static rh_status add_check(comparer *c, const json_t *run, const json_t *comparison, rh_check check,
                           rh_status (*print)(const void *comparison)) {
  const char *scenario = rh_row_text(run, "scenario"), *path = rh_row_text(run, "path");
  const rh_short_string parameters = rh_format_parameters(json_object_get(run, "parameters"));
  const rh_short_string name = rh_format("%s%s%s on %s", scenario, *parameters.text ? " " : "",
                                         parameters.text, rh_row_text(run, "backend"));
  const rh_short_string message = rh_format("%s: %s", check.subject, check.detail);
  RH_TRY(rh_arena_keep(&c->cli->arena, check.subject, &check.subject));
  RH_TRY(RH_PUSH(&c->cli->arena, c->checks, (rh_check){check.subject, check.verdict}));
  RH_TRY(rh_exports_begin_case(&c->exports, path ? path : scenario, scenario, name.text));
  if (check.verdict == RH_NOT_CHECKED)
    return rh_exports_skip_case(&c->exports, check.detail);
  rh_invocation_note(c->cli, rh_exit_of_verdict(check.verdict));
  RH_TRY(rh_exports_end_case(&c->exports, rh_exit_of_verdict(check.verdict), message.text, print,
                             comparison));
  return rh_exports_skip_unchecked(&c->exports, json_object_get(comparison, "checks"));
}

static rh_status compare_pair(comparer *c, rh_pair pair, json_t **comparison) {
  const json_t *a = c->terms.a.run = json_array_get(c->sides[0], pair.runs[0]);
  c->terms.b.run = json_array_get(c->sides[1], pair.runs[1]);
  RH_TRY(rh_compare_runs(&c->cli->store, &c->terms, comparison));
  RH_TRY(append(c->compared, *comparison));
  const json_t *cause = rh_comparison_cause(*comparison);
  const rh_check check = {cause ? rh_row_text(cause, "subject") : "pair",
                          rh_conclusion_of(*comparison), cause ? rh_row_text(cause, "detail") : ""};
  RH_TRY(add_check(c, a, *comparison, check, present));
  if (c->cli->is_json)
    rh_print_json(*comparison);
  // The rows of a sweep wait for their table, unless they were named one by one.
  if (is_measurement(a) && !(c->is_id[0] && c->is_id[1]))
    return append(c->measured, *comparison);
  return c->cli->is_json ? RH_OK : present(*comparison);
}

static bool has_crashed(const json_t *run) {
  return is_measurement(run) && strcmp(rh_row_text(run, "outcome"), "completed") != 0 &&
         rh_conclusion_of(run) == RH_FAILED;
}

static rh_key sweep_key(size_t side, const json_t *run) {
  const char *scenario = rh_row_text(run, "scenario");
  return rh_key_of_bytes(scenario, strlen(scenario), side);
}

static rh_status report_unpaired(comparer *c, size_t side, json_t *run, json_t **comparison) {
  const json_t *crash = has_crashed(run) ? run : rh_map_get(&c->crashes, sweep_key(!side, run));
  const char *message = rh_row_text(crash, "message");
  json_t *selector = rh_json_string(c->cli->operands.items[!side]);
  rh_string_builder text = {.arena = &c->cli->arena, .failed = !selector};
  const bool has_passed = rh_conclusion_of(run) == RH_PASSED;
  const bool is_allowed = has_passed && rh_option_value(c->cli, RH_OPT_ALLOW_UNPAIRED);
  rh_check why = {"partner", crash ? RH_FAILED : is_allowed ? RH_NOT_CHECKED : RH_UNDECIDED};
  rh_append(&text, "has no partner in '%s'", selector ? json_string_value(selector) : "");
  json_decref(selector);
  if (crash)
    rh_append(&text, ", and %s sweep crashed: %s", crash == run ? "its own" : "that",
              message ? message : rh_row_text(crash, "outcome"));
  else if (!has_passed)
    rh_append(&text, ", and did not pass");
  RH_TRY(rh_string_finish(&text, &why.detail));
  RH_TRY(rh_compare_with_nothing(run, why, comparison));
  if (is_measurement(run) && has_passed)
    RH_TRY(append(c->unpaired[side], json_object_get(*comparison, "run")));
  else
    rh_present_unpaired(*comparison, rh_print_error);
  return add_check(c, run, *comparison, why, present_unpaired);
}

// An id asks about that run alone, so the other side's further runs are not missed.
static void report(comparer *c, rh_pair pair) {
  const size_t side = pair.runs[0] == RH_NO_PARTNER;
  json_t *comparison = NULL;
  if (pair.runs[!side] != RH_NO_PARTNER)
    rh_invocation_report(c->cli, compare_pair(c, pair, &comparison));
  else if (!c->is_id[!side])
    rh_invocation_report(
        c->cli,
        report_unpaired(c, side, json_array_get(c->sides[side], pair.runs[side]), &comparison));
  json_decref(comparison);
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
  const rh_store *store = &c->cli->store;
  RH_TRY(rh_runs_select(store, c->cli->operands.items[side], &c->sides[side], &c->is_id[side]));
  RH_TRY(rh_runs_describe(store, c->sides[side]));
  for (size_t i = 0; i < json_array_size(c->sides[side]); i++) {
    json_t *run = json_array_get(c->sides[side], i);
    if (has_crashed(run))
      RH_TRY(rh_map_put(&c->crashes, &c->cli->arena, sweep_key(side, run), run));
  }
  return RH_OK;
}

static rh_status sum_up(const comparer *c) {
  for (size_t side = 0; side < 2; side++)
    RH_TRY(rh_present_unpaired_sizes(c->unpaired[side], c->cli->operands.items[!side]));
  if (c->cli->is_json)
    return rh_present_ratios(c->measured, "rehearse: ", rh_print_error);
  size_t sweeps;
  RH_TRY(rh_present_compared_sweeps(c->measured, &sweeps));
  if (sweeps != 1 || json_array_size(c->measured) != json_array_size(c->compared))
    RH_TRY(rh_present_ratios(c->compared, "In all, ", rh_print));
  // A pair that could not be read has been reported, and leaves no verdict on the whole.
  if (json_array_size(c->compared) && (sweeps || c->checks.count > 1) && !c->cli->failures.count)
    rh_present_comparisons(c->checks.items, c->checks.count);
  return RH_OK;
}

static rh_status compare_sides(comparer *c) {
  const char *const *selectors = c->cli->operands.items;
  RH_TRY(rh_invocation_open_store(c->cli, RH_STORE_READ));
  for (size_t side = 0; side < 2; side++)
    RH_TRY(select_side(c, side));
  if (is_one_pair(c)) {
    report(c, (rh_pair){{0, 0}});
    return RH_OK;
  }
  rh_pairs pairs;
  RH_TRY(rh_pair_runs(&c->cli->arena, (const json_t *[]){c->sides[0], c->sides[1]}, &pairs));
  for (size_t i = 0; i < pairs.count; i++)
    report(c, pairs.items[i]);
  RH_TRY(sum_up(c));
  if (json_array_size(c->compared) || c->cli->failures.count ||
      rh_verdict_of(c->checks.items, c->checks.count) == RH_FAILED)
    return RH_OK;
  return RH_FAIL(RH_NOT_FOUND,
                 "no run of '%s' has a partner in '%s'; name two run ids to compare those anyway",
                 selectors[0], selectors[1]);
}

static rh_status compare(rh_invocation *cli) {
  comparer c = {.cli = cli};
  RH_TRY(read_limit(cli, &c.terms));
  RH_TRY(rh_exports_open(&c.exports, cli, NULL));
  json_t *lists = json_pack("[[], [], [], []]");
  RH_TRY(rh_allocated(lists));
  c.compared = json_array_get(lists, 0);
  c.measured = json_array_get(lists, 1);
  for (size_t side = 0; side < 2; side++)
    c.unpaired[side] = json_array_get(lists, 2 + side);
  rh_exports_close(&c.exports, compare_sides(&c));
  json_decref(lists);
  json_decref(c.sides[0]);
  json_decref(c.sides[1]);
  return RH_OK;
}

static const rh_option options[] = {
    {RH_OPT_FAIL_SLOWER, "PCT", "exit 1 if B takes over PCT percent longer than A"},
    {RH_OPT_ALLOW_UNPAIRED, NULL, "a passed run that only one side has leaves the verdict alone"},
    RH_JUNIT_OPTION,
    {0}};

const rh_command rh_compare_command = {
    .name = "compare",
    .operands = "A B",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "Compares outcomes, values and times; A and B are run ids, tags or backends",
    .example = "mock sim",
    .options = options,
    .run = compare,
};

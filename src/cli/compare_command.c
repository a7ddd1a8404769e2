#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/compare_sweeps.h"
#include "cli/present.h"
#include "results/compare.h"
#include "results/measurement.h"
#include "results/runs.h"

typedef struct comparer {
  rh_invocation *call;
  double most_slower; // in percent; negative if there is no limit
  json_t *sides[2];
  bool is_id[2];
  json_t *held[3]; // for the current pair: both runs and their comparison
  json_t *compared;
  json_t *measured;    // those of the comparisons that are shown together, at the end
  json_t *unpaired[2]; // measurements, likewise
  json_t *strays[2];   // the other runs that have no partner
} comparer;

static rh_status read_limit(const rh_invocation *call, double *percent) {
  const char *text = rh_option_value(call, "fail-slower");
  char *end = NULL;
  *percent = text ? strtod(text, &end) : -1;
  if (text && (end == text || !(*percent >= 0) || (*end && strcmp(end, "%") != 0)))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--fail-slower %s: give a percentage, such as 5", text);
  return RH_OK;
}

static double percent_slower(const json_t *comparison) {
  return 100 * (json_number_value(json_object_get(comparison, "time_ratio")) - 1);
}

static rh_status judge_speed(const comparer *c, json_t *comparison) {
  const json_t *ratio = json_object_get(comparison, "time_ratio");
  // A ratio of 1.05 is a hair over 5% in binary.
  const bool is_too_slow = percent_slower(comparison) > c->most_slower + 1e-9;
  if (json_is_null(ratio)) {
    rh_print_error("rehearse: %s: the times are not comparable, so --fail-slower was not checked\n",
                   rh_row_text(comparison, "scenario"));
    rh_invocation_note(c->call, RH_EXIT_INCONCLUSIVE);
  } else if (is_too_slow) {
    rh_invocation_note(c->call, RH_EXIT_UNEXPECTED);
  }
  return rh_json_set(comparison, "too_slow",
                     json_is_null(ratio) ? json_null() : json_boolean(is_too_slow));
}

static rh_status show(const comparer *c, const json_t *comparison) {
  RH_TRY(rh_present_comparison(comparison, true));
  if (json_is_true(json_object_get(comparison, "too_slow")))
    rh_print("  too slow: by %.3g%%, where %g%% is allowed\n", percent_slower(comparison),
             c->most_slower);
  return RH_OK;
}

static rh_status append(json_t *array, json_t *item) {
  return rh_json_append(array, json_incref(item));
}

static bool is_measurement(const json_t *run) {
  return json_object_get(run, "measurement");
}

static rh_status compare_pair(comparer *c, const json_t *a, const json_t *b) {
  const rh_store *store = &c->call->store;
  RH_TRY(rh_run_describe(store, rh_row_text(a, "run"), &c->held[0]));
  RH_TRY(rh_run_describe(store, rh_row_text(b, "run"), &c->held[1]));
  RH_TRY(rh_compare_runs(store, c->held[0], c->held[1], &c->held[2]));
  json_t *comparison = c->held[2];
  if (!json_is_true(json_object_get(comparison, "agree")))
    rh_invocation_note(c->call, RH_EXIT_UNEXPECTED);
  const bool is_shown = !c->call->is_json && !(is_measurement(a) && !(c->is_id[0] && c->is_id[1]));
  RH_TRY(append(c->compared, comparison));
  if (c->most_slower >= 0)
    RH_TRY(judge_speed(c, comparison));
  if (is_shown)
    RH_TRY(show(c, comparison));
  else if (is_measurement(a))
    RH_TRY(append(c->measured, comparison));
  if (c->call->is_json)
    rh_print_json(comparison);
  return RH_OK;
}

static void report_pair(comparer *c, const json_t *a, const json_t *b) {
  rh_invocation_report(c->call, compare_pair(c, a, b));
  for (size_t i = 0; i < RH_LENGTH(c->held); i++) {
    json_decref(c->held[i]);
    c->held[i] = NULL;
  }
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

static rh_status report_unpaired(const comparer *c, size_t side, json_t *run) {
  const json_t *parameters = json_object_get(run, "parameters");
  if (is_measurement(run))
    return append(c->unpaired[side], run);
  rh_print_error("rehearse: not compared: %s%s%s on %s has no partner in '%s'\n",
                 rh_row_text(run, "scenario"), json_object_size(parameters) ? " with " : "",
                 rh_parameters_phrase(parameters).text, rh_row_text(run, "backend"),
                 c->call->operands.items[!side]);
  return append(c->strays[side], run);
}

// A change to a parameter parts a scenario's runs, and must not slip past the limit that way. A
// scenario or a size that was only added or removed has nothing to be slower than.
static void judge_strays(const comparer *c) {
  for (size_t i = 0; i < json_array_size(c->strays[0]); i++) {
    const json_t *a = json_array_get(c->strays[0], i);
    for (size_t j = 0; j < json_array_size(c->strays[1]); j++) {
      const json_t *b = json_array_get(c->strays[1], j);
      if (strcmp(rh_row_text(a, "scenario"), rh_row_text(b, "scenario")) != 0)
        continue;
      rh_print_error("rehearse: %s: the parameters differ, so --fail-slower was not checked; to "
                     "compare anyway, name the runs %.*s and %.*s\n",
                     rh_row_text(a, "scenario"), RH_SHORT_ID, rh_row_text(a, "run"), RH_SHORT_ID,
                     rh_row_text(b, "run"));
      rh_invocation_note(c->call, RH_EXIT_INCONCLUSIVE);
      json_array_remove(c->strays[1], j);
      break;
    }
  }
}

static rh_status select_side(comparer *c, size_t side) {
  const rh_store *store = &c->call->store;
  RH_TRY(rh_runs_select(store, c->call->operands.items[side], &c->sides[side], &c->is_id[side]));
  for (size_t i = 0; i < json_array_size(c->sides[side]); i++) {
    json_t *run = json_array_get(c->sides[side], i);
    json_t *parameters = json_loads(rh_row_text(run, "parameters"), 0, NULL);
    if (parameters)
      RH_TRY(rh_json_set(run, "parameters", parameters));
    RH_TRY(rh_measurement_attach(store, run));
  }
  return RH_OK;
}

static rh_status pair_up(comparer *c, size_t *pairs) {
  for (size_t side = 0; side < 2; side++) {
    for (size_t i = 0; i < json_array_size(c->sides[side]); i++) {
      json_t *run = json_array_get(c->sides[side], i);
      const json_t *partner = rh_find_partner(run, c->sides[side], c->sides[!side]);
      if (!partner && !c->is_id[!side])
        RH_TRY(report_unpaired(c, side, run));
      // A pair that the first side has made is not made again.
      if (!partner ||
          (side == 1 && (c->is_id[0] || rh_find_partner(partner, c->sides[0], c->sides[1]) == run)))
        continue;
      report_pair(c, side ? partner : run, side ? run : partner);
      ++*pairs;
    }
  }
  return RH_OK;
}

static rh_status sum_up(const comparer *c) {
  for (size_t side = 0; side < 2; side++)
    RH_TRY(rh_present_unpaired_sizes(c->unpaired[side], c->call->operands.items[!side]));
  if (c->call->is_json)
    return rh_present_ratios(c->measured, "rehearse: ", rh_print_error);
  size_t sweeps;
  RH_TRY(rh_present_compared_sweeps(c->measured, &sweeps));
  const bool is_said = sweeps == 1 && json_array_size(c->measured) == json_array_size(c->compared);
  return is_said ? RH_OK : rh_present_ratios(c->compared, "In all, ", rh_print);
}

static rh_status compare_sides(comparer *c) {
  const char *const *selectors = c->call->operands.items;
  for (size_t side = 0; side < 2; side++)
    RH_TRY(select_side(c, side));
  if (is_one_pair(c)) {
    report_pair(c, json_array_get(c->sides[0], 0), json_array_get(c->sides[1], 0));
    return RH_OK;
  }
  size_t pairs = 0;
  RH_TRY(pair_up(c, &pairs));
  RH_TRY(sum_up(c));
  if (pairs == 0)
    return RH_FAIL(RH_NOT_FOUND,
                   "'%s' and '%s' have no scenario with the same parameters in common; name two "
                   "run ids to compare those anyway",
                   selectors[0], selectors[1]);
  if (c->most_slower >= 0)
    judge_strays(c);
  return RH_OK;
}

static rh_status compare(rh_invocation *call) {
  comparer c = {.call = call};
  RH_TRY(read_limit(call, &c.most_slower));
  RH_TRY(rh_invocation_open_store(call, RH_STORE_READ));
  json_t *lists = json_pack("[[], [], [], [], [], []]");
  RH_TRY(rh_allocated(lists));
  c.compared = json_array_get(lists, 0);
  c.measured = json_array_get(lists, 1);
  for (size_t side = 0; side < 2; side++) {
    c.unpaired[side] = json_array_get(lists, 2 + side);
    c.strays[side] = json_array_get(lists, 4 + side);
  }
  const rh_status status = compare_sides(&c);
  json_decref(lists);
  json_decref(c.sides[0]);
  json_decref(c.sides[1]);
  return status;
}

static const rh_option options[] = {
    {"fail-slower", "PCT", "exit 1 if B takes over PCT percent longer than A"}, {0}};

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

#include "cli/print/comparison.h"

#include "cli/print/profile.h"
#include "cli/print/run.h"
#include "cli/print/table.h"
#include "cli/print/verdict.h"
#include "compare/compare.h"
#include "compare/noise.h"

static const char *const words[] = {[RH_PASSED] = "AGREE",
                                    [RH_FAILED] = "DIFFER",
                                    [RH_NOT_CHECKED] = "OPEN",
                                    [RH_UNDECIDED] = "OPEN"};

static const char *word_of(rh_verdict verdict, bool is_only_slow) {
  return verdict == RH_FAILED && is_only_slow ? "SLOWER" : words[verdict];
}

rh_short_string rh_format_platform(const json_t *side) {
  const char *on = rh_row_text(side, "ran_on");
  const char *nccl = rh_row_text(side, "nccl");
  return rh_format("%s%s%s%s", on ? on : "", on && nccl ? ", " : "", nccl ? "NCCL " : "",
                   nccl ? nccl : "");
}

const char *rh_comparison_word(const json_t *comparison) {
  return word_of(rh_conclusion_of(comparison),
                 rh_comparison_cause(comparison) == rh_comparison_check(comparison, "speed"));
}

void rh_print_unpaired(const json_t *comparison, rh_printer *print) {
  const json_t *run = json_object_get(comparison, "run");
  const json_t *check = rh_comparison_check(comparison, "partner");
  const rh_short_string parameters = rh_format_run_parameters(run);
  const rh_short_string platform = rh_format_platform(run);
  const json_int_t seed = rh_row_integer(run, "seed");
  print("rehearse: not compared: %s%s%s on %s %s; run %.*s", rh_row_text(run, "scenario"),
        *parameters.text ? " with " : "", parameters.text, rh_row_text(run, "backend"),
        rh_row_text(check, "detail"), RH_SHORT_ID, rh_row_text(run, "run"));
  if (rh_row_text(run, "path"))
    print(", path %s", rh_row_text(run, "path"));
  if (*platform.text)
    print(", on %s", platform.text);
  if (seed)
    print(", seed %lld", seed);
  rh_print_options(run, print);
  print("\n");
}

rh_short_string rh_format_judged(const json_t *comparison) {
  const json_t *checks = json_object_get(comparison, "checks");
  rh_short_string judged = {""};
  bool is_partial = false;
  for (size_t i = 0; i < json_array_size(checks); i++) {
    const json_t *check = json_array_get(checks, i);
    is_partial |= rh_verdict_of_row(check) == RH_NOT_CHECKED;
    if (rh_verdict_of_row(check) == RH_PASSED)
      rh_join(&judged, " + ", rh_row_text(check, "subject"));
  }
  return is_partial && rh_conclusion_of(comparison) == RH_PASSED
             ? rh_format("judged: %s", judged.text)
             : (rh_short_string){""};
}

rh_short_string rh_format_noise(const json_t *comparison) {
  const double low = rh_row_number(comparison, "time_ratio_low");
  const double high = rh_row_number(comparison, "time_ratio_high");
  return low < high ? rh_format("%.3f to %.3f by the noise of %lld and %lld repeats", low, high,
                                rh_row_integer(json_object_get(comparison, "a"), "repeats"),
                                rh_row_integer(json_object_get(comparison, "b"), "repeats"))
                    : (rh_short_string){""};
}

static bool has_time_changed(const json_t *comparison) {
  const bool is_noise = rh_row_number(comparison, "time_ratio_low") <= 1 &&
                        rh_row_number(comparison, "time_ratio_high") >= 1;
  return json_is_number(json_object_get(comparison, "time_ratio")) && !is_noise &&
         rh_is_visible_change(rh_row_number(comparison, "time_ratio")) &&
         !rh_row_is(json_object_get(comparison, "a"), "clock", "host");
}

static bool ran_apart(const json_t *comparison) {
  const rh_short_string a = rh_format_platform(json_object_get(comparison, "a"));
  const rh_short_string b = rh_format_platform(json_object_get(comparison, "b"));
  return *a.text && *b.text && strcmp(a.text, b.text) != 0;
}

bool rh_has_changed(const json_t *comparison) {
  return rh_conclusion_of(comparison) != RH_PASSED || has_time_changed(comparison) ||
         json_array_size(json_object_get(comparison, "changes")) || ran_apart(comparison);
}

void rh_print_changes(const json_t *comparison) {
  const json_t *changes = json_object_get(comparison, "changes");
  for (size_t i = 0; i < json_array_size(changes); i++)
    rh_print("  changed: %s\n", json_string_value(json_array_get(changes, i)));
}

static void print_checks(const json_t *comparison) {
  static const char *const verbs[] = {[RH_PASSED] = "agree",
                                      [RH_FAILED] = "differ",
                                      [RH_NOT_CHECKED] = "not compared",
                                      [RH_UNDECIDED] = "inconclusive"};
  const json_t *checks = json_object_get(comparison, "checks");
  for (size_t i = 0; i < json_array_size(checks); i++) {
    const json_t *check = json_array_get(checks, i);
    if (check != rh_comparison_check(comparison, "speed"))
      rh_print("  %s %s: %s\n", rh_row_text(check, "subject"), verbs[rh_verdict_of_row(check)],
               rh_row_text(check, "detail"));
  }
}

static void print_range(const json_t *comparison) {
  const json_t *within = json_object_get(comparison, "within_range");
  const json_t *a = json_object_get(comparison, "a");
  const rh_short_string range =
      rh_format_run_range(rh_row_is(a, "clock", "gpu") ? json_object_get(comparison, "b") : a);
  if (json_is_boolean(within) && *range.text)
    rh_print("  the real time is %s the predicted range%s\n",
             json_is_true(within) ? "inside" : "outside", range.text);
}

static rh_status print_changed_thunks(const json_t *thunks) {
  static const char *const keys[] = {"line", "kind", "name",  "clique",
                                     "a_us", "b_us", "ratio", NULL};
  json_t *changed = json_array();
  rh_status status = RH_OK;
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(thunks); i++) {
    json_t *thunk = json_array_get(thunks, i);
    const json_t *ratio = json_object_get(thunk, "ratio");
    if (json_is_number(ratio)
            ? rh_is_visible_change(json_number_value(ratio))
            : !json_equal(json_object_get(thunk, "a_us"), json_object_get(thunk, "b_us")))
      status = rh_json_append(changed, json_incref(thunk));
  }
  if (!rh_failed(status))
    status = rh_print_rows("    ", changed, keys);
  json_decref(changed);
  return status;
}

static rh_status print_times(const json_t *comparison, bool shows_thunks) {
  const json_t *ratio = json_object_get(comparison, "time_ratio");
  const json_t *speed = rh_comparison_check(comparison, "speed");
  rh_print("  times: %s against %s, %s\n",
           rh_format_run_time(json_object_get(comparison, "a")).text,
           rh_format_run_time(json_object_get(comparison, "b")).text,
           json_is_null(ratio) ? "not comparable"
                               : rh_format("a ratio of %.3f", json_real_value(ratio)).text);
  if (*rh_format_noise(comparison).text)
    rh_print("  these are medians; the ratio may be %s\n", rh_format_noise(comparison).text);
  print_range(comparison);
  if (json_object_get(comparison, "transfers"))
    RH_TRY(rh_print_transfers(comparison));
  else if (shows_thunks)
    RH_TRY(print_changed_thunks(json_object_get(comparison, "thunks")));
  if (speed && rh_verdict_of_row(speed) != RH_PASSED)
    rh_print("  %s: %s\n",
             rh_verdict_of_row(speed) == RH_FAILED ? "too slow" : "--fail-slower is inconclusive",
             rh_row_text(speed, "detail"));
  return RH_OK;
}

rh_status rh_print_comparison(const json_t *comparison, bool shows_thunks) {
  const json_t *a = json_object_get(comparison, "a");
  const json_t *b = json_object_get(comparison, "b");
  const rh_short_string first = rh_format_platform(a), second = rh_format_platform(b);
  rh_print_title(rh_verdict_style(rh_conclusion_of(comparison)), rh_comparison_word(comparison), a);
  rh_print(": %s %.*s against %s %.*s", rh_row_text(a, "backend"), RH_SHORT_ID,
           rh_row_text(a, "run"), rh_row_text(b, "backend"), RH_SHORT_ID, rh_row_text(b, "run"));
  const rh_short_string judged = rh_format_judged(comparison);
  rh_print("%s%s\n", *judged.text ? ", " : "", judged.text);
  if (ran_apart(comparison))
    rh_print("  ran on: %s against %s\n", first.text, second.text);
  rh_print_changes(comparison);
  print_checks(comparison);
  return print_times(comparison, shows_thunks);
}

void rh_print_comparisons(const rh_check *checks, size_t count) {
  static const struct {
    const char *subject;
    rh_verdict verdict;
    const char *words;
  } kinds[] = {{"speed", RH_FAILED, "too slow"},
               {"partner", RH_FAILED, "lost to a crash"},
               {"partner", RH_UNDECIDED, "with no partner"},
               {"partner", RH_NOT_CHECKED, "with no partner"},
               {NULL, RH_FAILED, "different"},
               {NULL, RH_UNDECIDED, "inconclusive"},
               {NULL, RH_PASSED, "in agreement"}};
  size_t counts[RH_LENGTH(kinds)] = {0}, failures = 0;
  for (const rh_check *check = checks; check < checks + count; check++) {
    size_t k = 0;
    while (k + 1 < RH_LENGTH(kinds) &&
           (kinds[k].verdict != check->verdict ||
            (kinds[k].subject && strcmp(kinds[k].subject, check->subject) != 0)))
      k++;
    counts[k]++;
    failures += check->verdict == RH_FAILED;
  }
  const rh_verdict verdict = rh_verdict_of(checks, count);
  const char *joint = "  in all: ";
  rh_print_styled(rh_verdict_style(verdict), word_of(verdict, failures == counts[0]));
  for (size_t k = 0; k < RH_LENGTH(kinds); k++) {
    if (counts[k]) {
      rh_print("%s%zu %s", joint, counts[k], kinds[k].words);
      joint = ", ";
    }
  }
  rh_print("\n");
}

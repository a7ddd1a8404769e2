#include "cli/print/run_list.h"

#include "cli/print/run.h"
#include "cli/print/table.h"
#include "cli/print/verdict.h"

rh_short_string rh_format_commit(const json_t *run) {
  const char *commit = rh_row_text(run, "commit");
  const json_t *dirty = json_object_get(run, "dirty");
  return rh_format("%.*s%s", RH_SHORT_ID, commit ? commit : "",
                   !commit || json_is_false(dirty) ? ""
                   : json_is_true(dirty)           ? "+"
                                                   : "?");
}

rh_short_string rh_format_tags(const json_t *run) {
  const json_t *tags = json_object_get(run, "tags");
  rh_short_string text = {""}, digits;
  for (size_t i = 0; i < json_array_size(tags); i++)
    rh_join(&text, ", ", rh_json_text(json_array_get(tags, i), &digits));
  return text;
}

static rh_status abbreviate(json_t *run) {
  RH_TRY(rh_json_set(run, "run", json_sprintf("%.*s", RH_SHORT_ID, rh_row_text(run, "run"))));
  RH_TRY(rh_json_set(run, "passed",
                     json_string(json_is_true(json_object_get(run, "passed")) ? "yes" : "no")));
  RH_TRY(rh_json_set(run, "recorded_at", json_sprintf("%.19sZ", rh_row_text(run, "recorded_at"))));
  RH_TRY(rh_json_set(run, "commit", rh_json_string(rh_format_commit(run).text)));
  RH_TRY(rh_json_set(run, "tag", rh_json_string(rh_format_tags(run).text)));
  return rh_json_set(run, "parameters", rh_json_string(rh_format_run_parameters(run).text));
}

rh_status rh_print_run_list(const json_t *runs, size_t most) {
  static const char *const keys[] = {"run",     "recorded_at", "commit",  "tag",    "scenario",
                                     "backend", "outcome",     "verdict", "passed", "time_us",
                                     "clock",   "parameters",  NULL};
  for (size_t i = 0; i < most && i < json_array_size(runs); i++)
    RH_TRY(abbreviate(json_array_get(runs, i)));
  return rh_print_first_rows("", runs, most, keys);
}

static void print_series_title(const json_t *run) {
  const rh_short_string parameters = rh_format_run_parameters(run);
  rh_print_styled(RH_HEADING, rh_row_text(run, "scenario"));
  if (*parameters.text)
    rh_print(" (%s)", parameters.text);
  rh_print(" on %s", rh_row_text(run, "backend"));
  if (rh_row_text(run, "ran_on"))
    rh_print(", %s", rh_row_text(run, "ran_on"));
  if (rh_row_integer(run, "seed"))
    rh_print(", seed %lld", rh_row_integer(run, "seed"));
  rh_print_options(run, rh_print);
  if (rh_row_text(run, "path"))
    rh_print(", path %s", rh_row_text(run, "path"));
  rh_print(", %s clock\n", rh_row_text(run, "clock"));
}

static rh_short_string format_change(const json_t *run) {
  const json_t *changed = json_object_get(run, "changed"),
               *ratio = json_object_get(run, "time_ratio");
  rh_short_string text = {""};
  for (size_t i = 0; i < json_array_size(changed); i++)
    rh_join(&text, ", ", json_string_value(json_array_get(changed, i)));
  return json_is_real(ratio)
             ? rh_format("%s %+.1f%%", text.text, 100 * (json_real_value(ratio) - 1))
             : text;
}

// A repeat that ended unlike the one before it has a row of its own, so none is hidden.
static rh_status add_to_series(json_t *rows, json_t *run) {
  json_t *last = json_array_get(rows, json_array_size(rows) - 1);
  const rh_short_string change = format_change(run);
  if (last && !*change.text && rh_row_integer(last, "point") == rh_row_integer(run, "point"))
    return rh_json_set(last, "repeats",
                       json_integer(RH_MAX_OF(rh_row_integer(last, "repeats"), 1) + 1));
  RH_TRY(rh_json_set(run, "repeats", json_null()));
  RH_TRY(rh_json_set(run, "changed", json_string(change.text)));
  RH_TRY(rh_json_set(run, "verdict", json_string(rh_verdict_word(rh_conclusion_of(run)))));
  RH_TRY(rh_json_set(run, "time_us",
                     rh_row_is(run, "outcome", "completed")
                         ? json_incref(json_object_get(run, "median_us"))
                         : json_null()));
  return rh_json_append(rows, json_incref(run));
}

static rh_status print_all_series(const json_t *runs, json_t *all) {
  static const char *const keys[] = {"run",     "recorded_at", "commit",  "tag",     "verdict",
                                     "outcome", "repeats",     "time_us", "changed", NULL};
  for (size_t i = 0; i < json_array_size(runs); i++) {
    json_t *run = json_array_get(runs, i);
    const size_t series = (size_t)rh_row_integer(run, "series");
    if (series == json_array_size(all))
      RH_TRY(rh_json_append(all, json_array()));
    RH_TRY(add_to_series(json_array_get(all, series), run));
  }
  for (size_t series = 0; series < json_array_size(all); series++) {
    const json_t *rows = json_array_get(all, series);
    if (series)
      rh_print("\n");
    print_series_title(json_array_get(rows, json_array_size(rows) - 1));
    for (size_t i = 0; i < json_array_size(rows); i++)
      RH_TRY(abbreviate(json_array_get(rows, i)));
    RH_TRY(rh_print_rows("  ", rows, keys));
  }
  return RH_OK;
}

rh_status rh_print_history(const json_t *runs) {
  json_t *all = json_array();
  const rh_status status = print_all_series(runs, all);
  json_decref(all);
  return status;
}

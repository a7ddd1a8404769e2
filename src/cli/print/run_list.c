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

rh_short_string rh_format_setup(const json_t *run) {
  json_t *options = json_object_get(run, "options");
  rh_short_string text =
                      rh_format("%s", rh_row_text(run, "ran_on") ? rh_row_text(run, "ran_on") : ""),
                  digits;
  if (rh_row_integer(run, "seed"))
    rh_join(&text, ", ", rh_format("seed %lld", rh_row_integer(run, "seed")).text);
  for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
    const json_t *value = json_object_iter_value(at);
    const char *name = json_object_iter_key(at);
    rh_join(&text, ", ",
            json_is_object(value) ? rh_format_parameters(value).text
            : json_is_true(value) ? name
                                  : rh_format("%s=%s", name, rh_json_text(value, &digits)).text);
  }
  return text;
}

void rh_drop_if_uniform(const json_t *rows, size_t count, const char *column) {
  for (size_t i = 1; i < count; i++)
    if (!json_equal(json_object_get(json_array_get(rows, i), column),
                    json_object_get(json_array_get(rows, 0), column)))
      return;
  for (size_t i = 0; i < count; i++)
    json_object_del(json_array_get(rows, i), column);
}

static rh_status abbreviate(json_t *run) {
  RH_TRY(rh_json_set(run, "setup", rh_json_string(rh_format_setup(run).text)));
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
                                     "clock",   "parameters",  "setup",   NULL};
  for (size_t i = 0; i < most && i < json_array_size(runs); i++)
    RH_TRY(abbreviate(json_array_get(runs, i)));
  rh_drop_if_uniform(runs, RH_MIN_OF(most, json_array_size(runs)), "setup");
  return rh_print_first_rows("", runs, most, keys);
}

static void print_series_title(const json_t *run) {
  const rh_short_string parameters = rh_format_run_parameters(run);
  rh_print_styled(RH_HEADING, rh_row_text(run, "scenario"));
  if (*parameters.text)
    rh_print(" (%s)", parameters.text);
  rh_print(" on %s", rh_row_text(run, "backend"));
  if (*rh_format_setup(run).text)
    rh_print(", %s", rh_format_setup(run).text);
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

#include "cli/print/sweep_comparison.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "cli/print/comparison.h"
#include "cli/print/run.h"
#include "cli/print/table.h"
#include "cli/print/verdict.h"
#include "compare/compare.h"
#include "compare/noise.h"

static json_int_t bytes_of(const json_t *run) {
  return rh_row_integer(json_object_get(run, "parameters"), "bytes");
}

json_t *rh_name_sweep(const json_t *run) {
  json_t *parameters = json_deep_copy(json_object_get(run, "parameters"));
  json_object_del(parameters, "bytes");
  const rh_short_string on = rh_format_platform(run);
  const char *path = rh_row_text(run, "path");
  json_t *name =
      json_sprintf("%s (%s) on %s%s%s%s%s", rh_row_text(run, "scenario"),
                   rh_format_parameters(parameters).text, rh_row_text(run, "backend"),
                   *on.text ? ", " : "", on.text, path ? ", from " : "", path ? path : "");
  json_decref(parameters);
  return name;
}

static json_t *side_of(const json_t *comparison, const char *side) {
  const json_t *run = json_object_get(comparison, side);
  json_t *sweep = rh_name_sweep(run);
  json_t *name = sweep ? json_sprintf("%c: %s, %s clock", toupper(*side), json_string_value(sweep),
                                      rh_row_text(run, "clock"))
                       : NULL;
  json_decref(sweep);
  return name;
}

json_t *rh_name_sweeps(const json_t *comparison) {
  json_t *a = side_of(comparison, "a");
  json_t *b = side_of(comparison, "b");
  json_t *name = a && b ? json_sprintf("%s\n%s", json_string_value(a), json_string_value(b)) : NULL;
  json_decref(a);
  json_decref(b);
  return name;
}

// An object with an array of the items of each name, in the order of their first. NULL if memory
// ran out.
static json_t *grouped(const json_t *items, json_t *(*name_of)(const json_t *item)) {
  json_t *groups = json_object();
  for (size_t i = 0; groups && i < json_array_size(items); i++) {
    json_t *name = name_of(json_array_get(items, i));
    const char *key = json_string_value(name);
    if (!json_object_get(groups, key))
      json_object_set_new(groups, key, json_array());
    if (json_array_append(json_object_get(groups, key), json_array_get(items, i)) != 0) {
      json_decref(groups);
      groups = NULL;
    }
    json_decref(name);
  }
  return groups;
}

static rh_short_string format_coverage(const json_t *comparisons) {
  size_t judged = 0, inside = 0;
  for (size_t i = 0; i < json_array_size(comparisons); i++) {
    const json_t *within = json_object_get(json_array_get(comparisons, i), "within_range");
    judged += json_is_boolean(within);
    inside += json_is_true(within);
  }
  return judged
             ? rh_format("; %zu of %zu real times are inside the predicted range", inside, judged)
             : (rh_short_string){""};
}

rh_status rh_print_ratios(const json_t *comparisons, const char *title, rh_printer *print) {
  double *percents = calloc(json_array_size(comparisons) + 1, sizeof *percents);
  size_t count = 0;
  RH_TRY(rh_allocated(percents));
  for (size_t i = 0; i < json_array_size(comparisons); i++) {
    const json_t *ratio = json_object_get(json_array_get(comparisons, i), "time_ratio");
    if (json_is_number(ratio))
      percents[count++] = 100 * (json_number_value(ratio) - 1);
  }
  if (count > 1) {
    const double bias = rh_times_of(percents, count, true).median;
    for (size_t i = 0; i < count; i++)
      percents[i] = fabs(percents[i]);
    const double error = rh_times_of(percents, count, true).median;
    print("%s%zu times: B is off A by a median of %.1f%% and at most %.1f%%; with signs, the "
          "median is %+.1f%%%s\n",
          title, count, error, percents[count - 1], bias, format_coverage(comparisons).text);
  }
  free(percents);
  return RH_OK;
}

static json_t *remark_on(const json_t *comparison) {
  const json_t *cause = rh_comparison_cause(comparison);
  if (!cause && json_is_false(json_object_get(comparison, "within_range")))
    return json_string("outside the range");
  if (!cause)
    return json_is_null(json_object_get(comparison, "time_ratio"))
               ? json_string("times not comparable")
               : json_null();
  if (cause == rh_comparison_check(comparison, "speed") && rh_verdict_of_row(cause) == RH_FAILED)
    return json_string(json_is_true(json_object_get(comparison, "too_slow_only_in_place"))
                           ? "too slow in place"
                           : "too slow");
  return json_sprintf("%s in %s: %s", rh_comparison_word(comparison), rh_row_text(cause, "subject"),
                      rh_row_text(cause, "detail"));
}

static void print_side(const json_t *comparison, const char *side) {
  json_t *name = side_of(comparison, side);
  rh_print("%s\n", json_string_value(name));
  json_decref(name);
}

static rh_status show_table(const json_t *comparisons) {
  static const char *const keys[] = {"bytes", "a_us", "b_us", "ratio", "remark", NULL};
  json_t *rows = json_array();
  rh_status status = RH_OK;
  for (size_t i = 0; !rh_failed(status) && i < json_array_size(comparisons); i++) {
    const json_t *comparison = json_array_get(comparisons, i);
    const json_t *a = json_object_get(comparison, "a");
    const json_t *b = json_object_get(comparison, "b");
    json_t *row =
        json_pack("{s:I, s:O, s:O, s:O, s:o}", "bytes", bytes_of(a), "a_us",
                  json_object_get(a, "time_us"), "b_us", json_object_get(b, "time_us"), "ratio",
                  json_object_get(comparison, "time_ratio"), "remark", remark_on(comparison));
    status = rh_json_append(rows, row);
  }
  rh_print("\n");
  print_side(json_array_get(comparisons, 0), "a");
  print_side(json_array_get(comparisons, 0), "b");
  rh_print_changes(json_array_get(comparisons, 0));
  if (!rh_failed(status))
    status = rh_print_rows("  ", rows, keys);
  json_decref(rows);
  return rh_failed(status) ? status : rh_print_ratios(comparisons, "  ", rh_print);
}

static bool has_any_changed(const json_t *comparisons) {
  for (size_t i = 0; i < json_array_size(comparisons); i++)
    if (rh_has_changed(json_array_get(comparisons, i)))
      return true;
  return false;
}

rh_status rh_print_compared_sweeps(const json_t *comparisons, size_t *count) {
  json_t *groups = grouped(comparisons, rh_name_sweeps);
  rh_status status = rh_allocated(groups);
  *count = json_object_size(groups);
  for (void *at = json_object_iter(groups); !rh_failed(status) && at;
       at = json_object_iter_next(groups, at))
    if (*count == 1 || has_any_changed(json_object_iter_value(at)))
      status = show_table(json_object_iter_value(at));
  json_decref(groups);
  return status;
}

static void show_unpaired(const char *name, const json_t *runs, const char *selector) {
  const size_t count = json_array_size(runs);
  double least = INFINITY;
  double most = 0;
  for (size_t i = 0; i < count; i++) {
    least = fmin(least, (double)bytes_of(json_array_get(runs, i)));
    most = fmax(most, (double)bytes_of(json_array_get(runs, i)));
  }
  rh_print_error(
      "rehearse: not compared: %s has no partner in '%s' at %s%s\n", name, selector,
      count > 1 ? rh_format("%zu sizes from %s to ", count, rh_format_size(least).text).text : "",
      rh_format_size(most).text);
}

rh_status rh_print_unpaired_sizes(const json_t *runs, const char *selector) {
  json_t *groups = grouped(runs, rh_name_sweep);
  RH_TRY(rh_allocated(groups));
  for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
    show_unpaired(json_object_iter_key(at), json_object_iter_value(at), selector);
  json_decref(groups);
  return RH_OK;
}

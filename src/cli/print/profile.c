#include "cli/print/profile.h"

#include "base/units.h"
#include "cli/print/table.h"
#include "store/profile.h"

enum {
  SHOWN_STEPS = 8,
  SHOWN_ARRIVALS = 8
};

static rh_short_string time_of(const json_t *row, const char *key) {
  return rh_format_time(1000 * rh_row_number(row, key));
}

static void print_steps(const json_t *steps) {
  const size_t count = json_array_size(steps);
  for (size_t i = 0; i < RH_MIN_OF(count, SHOWN_STEPS); i++)
    rh_print("%sstep %lld: %s", i ? ", " : "", rh_row_integer(json_array_get(steps, i), "step"),
             time_of(json_array_get(steps, i), "time_us").text);
  if (count > SHOWN_STEPS)
    rh_print(", and %zu more", count - SHOWN_STEPS);
  if (count)
    rh_print("\n");
}

static rh_status print_straggler(const json_t *run) {
  static const char *const keys[] = {"device",   "calls",      "came_last",
                                     "delay_us", "waiting_us", NULL};
  const json_t *arrivals = json_object_get(run, "arrivals");
  const json_t *first = json_array_get(arrivals, 0);
  if (!first) {
    rh_print("\nstraggler: not known, since no collective was traced on all its ranks\n");
    return RH_OK;
  }
  if (json_is_integer(json_object_get(run, "straggler")))
    rh_print(
        "\nstraggler: device %lld, which came last to %lld of %lld collectives and kept the others "
        "waiting for %s\n",
        rh_row_integer(first, "device"), rh_row_integer(first, "came_last"),
        rh_row_integer(first, "calls"), time_of(first, "delay_us").text);
  else
    rh_print("\nstraggler: none; no device stands out in keeping the others waiting\n");
  return rh_print_first_rows("  ", arrivals, SHOWN_ARRIVALS, keys);
}

rh_status rh_print_profile(const json_t *run) {
  const json_t *notes = json_object_get(run, "notes");
  if (!rh_is_profiled(run))
    return RH_OK;
  print_steps(json_object_get(run, "steps"));
  if (json_array_size(notes))
    rh_print("\nassumed or left out:\n");
  for (size_t i = 0; i < json_array_size(notes); i++)
    rh_print("  %s\n", json_string_value(json_array_get(notes, i)));
  return print_straggler(run);
}

static const char *role_of(const json_t *side, const json_t *other, const char *letter) {
  if (rh_is_profiled(side) && !rh_is_profiled(other))
    return "measured";
  return rh_row_is(side, "clock", "simulated") ? "predicted" : letter;
}

// The same rows, with each side's columns named for what it is.
static rh_status print_by_role(const json_t *transfers, const char *a, const char *b,
                               json_t *rows) {
  const rh_short_string names[] = {rh_format("%s_us", a), rh_format("%s_us", b),
                                   rh_format("%s_with_waiting_us", a),
                                   rh_format("%s_with_waiting_us", b)};
  static const char *const sources[] = {"a_us", "b_us", "a_total_us", "b_total_us"};
  const char *const keys[] = {"line",          "kind",        "name",        "clique",
                              "mean_bytes",    "calls",       names[0].text, names[1].text,
                              "error_percent", names[2].text, names[3].text, NULL};
  for (size_t i = 0; i < json_array_size(transfers); i++) {
    json_t *row = json_copy(json_array_get(transfers, i));
    RH_TRY(rh_json_append(rows, row));
    for (size_t k = 0; k < RH_LENGTH(sources); k++)
      RH_TRY(rh_json_set(row, names[k].text, json_incref(json_object_get(row, sources[k]))));
  }
  return rh_print_rows("    ", rows, keys);
}

rh_status rh_print_transfers(const json_t *comparison) {
  const json_t *a = json_object_get(comparison, "a");
  const json_t *b = json_object_get(comparison, "b");
  const json_t *transfers = json_object_get(comparison, "transfers");
  const json_t *error = json_object_get(comparison, "transfer_error_percent");
  if (!json_array_size(transfers))
    return RH_OK;
  if (json_is_number(error))
    rh_print("  transfers: a median error of %.1f%%\n", json_number_value(error));
  else
    rh_print(
        "  transfers: not compared, since none is known apart from its waiting on both sides\n");
  json_t *rows = json_array();
  const rh_status status = print_by_role(transfers, role_of(a, b, "a"), role_of(b, a, "b"), rows);
  json_decref(rows);
  return status;
}

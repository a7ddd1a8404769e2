#include "cli/print/breakdown.h"

#include <string.h>

#include "cli/print/table.h"

enum {
  SHOWN_THUNKS = 10,
  SHOWN_LINKS = 5
};

static rh_status print_split(const json_t *run) {
  static const char *const keys[] = {"part",     "mean_us", "share_percent", "least_us",
                                     "least_on", "most_us", "most_on",       NULL};
  const json_t *parts = json_object_get(run, "split");
  if (!json_array_size(parts))
    return RH_OK;
  rh_print("\na device's time:\n");
  RH_TRY(rh_print_rows("  ", parts, keys));
  if (rh_row_text(run, "devices_sample"))
    rh_print("  recorded: %s; --record all keeps every device\n",
             rh_row_text(run, "devices_sample"));
  return RH_OK;
}

// The share of the rows from `first` on that have this activity or, with NULL, any.
static double share_of(const json_t *rows, size_t first, const char *activity) {
  double share = 0;
  for (size_t i = first; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i);
    if (!activity || strcmp(rh_row_text(row, "activity"), activity) == 0)
      share += rh_row_number(row, "share_percent");
  }
  return share;
}

static rh_status print_critical_path(const json_t *rows) {
  static const char *const keys[] = {"share_percent", "time_us", "activity", "line", "kind",
                                     "name",          "clique",  "calls",    NULL};
  const size_t count = json_array_size(rows);
  if (!count)
    return RH_OK;
  rh_print("\ncritical path: %.1f%% compute, %.1f%% communication, %.1f%% host\n",
           share_of(rows, 0, "compute"), share_of(rows, 0, "communication"),
           share_of(rows, 0, "host"));
  RH_TRY(rh_print_first_rows("  ", rows, SHOWN_THUNKS, keys));
  if (count > SHOWN_THUNKS)
    rh_print("  and %.1f%% in %zu more; --json gives every step\n",
             share_of(rows, SHOWN_THUNKS, NULL), count - SHOWN_THUNKS);
  return RH_OK;
}

rh_status rh_print_breakdown(const json_t *run) {
  static const char *const link_keys[] = {"link", "utilisation_percent", "bytes", "shared_us",
                                          NULL};
  const json_t *links = json_object_get(run, "links");
  RH_TRY(print_split(run));
  RH_TRY(print_critical_path(json_object_get(run, "critical_thunks")));
  if (json_array_size(links))
    rh_print("\nbusiest links:\n");
  return rh_print_first_rows("  ", links, SHOWN_LINKS, link_keys);
}

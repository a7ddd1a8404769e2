#include "base/device_ranges.h"

#include <ctype.h>
#include <stdlib.h>

enum {
  MOST_RANGES_SHOWN = 6
};

static int compare_ids(const void *a, const void *b) {
  return RH_ORDER(((const rh_device_id *)a)->value, ((const rh_device_id *)b)->value);
}

void rh_device_set_sort(rh_device_set *set) {
  if (set->count == 0)
    return;
  RH_SORT(*set, compare_ids);
  size_t kept = 1;
  for (size_t i = 1; i < set->count; i++)
    if (set->items[i].value != set->items[kept - 1].value)
      set->items[kept++] = set->items[i];
  set->count = kept;
}

// Formats the range that starts at `*at`, and moves `*at` past it.
static rh_short_string next_range(const rh_device_id *ids, size_t count, size_t *at) {
  const size_t first = (*at)++;
  while (*at < count && ids[*at].value - 1 == ids[*at - 1].value)
    ++*at;
  const char *comma = first ? "," : "";
  if (*at == first + 1)
    return rh_format("%s%d", comma, ids[first].value);
  return rh_format("%s%d-%d", comma, ids[first].value, ids[*at - 1].value);
}

void rh_append_ranges(rh_string_builder *text, const rh_device_id *ids, size_t count) {
  for (size_t at = 0; at < count;)
    rh_append(text, "%s", next_range(ids, count, &at).text);
}

rh_short_string rh_format_devices(const rh_device_set *set) {
  return rh_format_set("device", set);
}

rh_short_string rh_format_set(const char *noun, const rh_device_set *set) {
  rh_short_string formatted = rh_format("%s%s ", noun, rh_plural(set->count));
  size_t at = 0;
  for (int shown = 0; at < set->count && shown < MOST_RANGES_SHOWN; shown++)
    formatted = rh_format("%s%s", formatted.text, next_range(set->items, set->count, &at).text);
  if (at == set->count)
    return formatted;
  return rh_format("%s..%d (%zu in all)", formatted.text, set->items[set->count - 1].value,
                   set->count);
}

rh_status rh_device_ranges_parse(rh_arena *arena, const char *text, rh_device_set *set) {
  for (const char *at = text; *at;) {
    char *end;
    const long first = strtol(at, &end, 10);
    const long last =
        *end == '-' && isdigit((unsigned char)end[1]) ? strtol(end + 1, &end, 10) : first;
    if (!isdigit((unsigned char)*at) || last < first || last > INT32_MAX ||
        set->count + (size_t)(last - first) >= RH_MAX_DEVICES)
      return RH_FAIL(RH_INVALID_ARGUMENT, "'%s' is not a list of device ranges", text);
    for (long id = first; id <= last; id++)
      RH_TRY(RH_PUSH(arena, *set, (rh_device_id){(int32_t)id}));
    at = end + (*end == ',');
  }
  return RH_OK;
}

#include "sweep/axes.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "expression/expression.h"

enum {
  MOST_SEEDS = 1000000
};

bool rh_axes_advance(rh_axes *axes) {
  for (size_t i = axes->count; i-- > 0;) {
    rh_sweep_axis *axis = &axes->items[i];
    if (++axis->at < axis->values.count)
      return true;
    axis->at = 0;
  }
  return false;
}

static rh_status read_seed(rh_arena *arena, const char *text, size_t length, int64_t *seed) {
  const char *copy = rh_arena_copy_text(arena, text, length);
  RH_TRY(rh_allocated(copy));
  return rh_read_whole(NULL, copy, (rh_integer_range){"it", 0, INT64_MAX}, seed);
}

// A seed is an expression, so `9-1` stays a difference. One that would be negative is a range.
static const char *find_range_mark(const char *text) {
  static const char digits[] = "0123456789";
  const char *dash = text + strspn(text, digits);
  const bool is_range = dash > text && *dash == '-' && !dash[1 + strspn(dash + 1, digits)] &&
                        strtod(text, NULL) < strtod(dash + 1, NULL);
  return is_range ? dash : strstr(text, "..");
}

rh_status rh_seeds_read(rh_arena *arena, const char *text, rh_paths *seeds) {
  const char *mark = find_range_mark(text);
  const char *end = !mark ? text : *mark == '-' ? mark + 1 : mark + 2;
  int64_t first, last;
  RH_TRY(read_seed(arena, text, mark ? (size_t)(mark - text) : strlen(text), &first));
  RH_TRY(read_seed(arena, end, strlen(end), &last));
  if (last < first)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a range starts with its lower end, as in 0..9");
  if ((uint64_t)(last - first) + seeds->count >= MOST_SEEDS)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a sweep has at most %d seeds", MOST_SEEDS);
  for (int64_t i = 0; i <= last - first; i++) {
    const char *seed;
    RH_TRY(rh_arena_copy_string(arena, rh_format("%" PRId64, first + i).text, &seed));
    RH_TRY(RH_PUSH(arena, *seeds, seed));
  }
  return RH_OK;
}

size_t rh_first_machine_length(const char *list) {
  size_t length = strcspn(list, ",");
  char path[PATH_MAX];
  for (size_t end = length; list[end] && end < sizeof path;) {
    end += 1 + strcspn(list + end + 1, ",");
    snprintf(path, sizeof path, "%.*s", (int)end, list);
    if (access(path, F_OK) == 0)
      length = end;
  }
  return length;
}

rh_status rh_axis_drop_repeats(rh_arena *arena, rh_sweep_axis *axis) {
  rh_map seen = {0};
  size_t kept = 0;
  for (size_t i = 0; i < axis->values.count; i++) {
    const rh_key key = rh_key_of_text(axis->values.items[i]);
    if (!rh_map_get(&seen, key))
      axis->values.items[kept++] = axis->values.items[i];
    RH_TRY(rh_map_put(&seen, arena, key, axis));
  }
  axis->values.count = kept;
  return RH_OK;
}

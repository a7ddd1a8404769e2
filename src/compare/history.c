#include "compare/history.h"

#include <math.h>

#include "base/map.h"
#include "compare/noise.h"

enum {
  BASELINE_TIMES = 20, // the latest of those since the last change
  FEWEST_TO_SHOW_NOISE = 3,
};

// A measured time has to move this much, and the second while too few times show its noise.
#define LEAST_CHANGE 1.02
#define LEAST_CHANGE_OF_FEW 1.10

typedef struct series {
  size_t number;
  RH_VECTOR(json_t *) runs;
} series;

typedef struct baseline {
  double times[BASELINE_TIMES];
  size_t added;
} baseline;

static bool has_same(const json_t *a, const json_t *b, const char *column) {
  return json_equal(json_object_get(a, column), json_object_get(b, column));
}

// A history has many points, so it asks for twice the margin that one comparison does.
static bool has_moved(rh_times before, rh_times now, rh_ratio ratio) {
  if (now.is_exact)
    return rh_is_visible_change(ratio.value);
  const double factor = fmax(ratio.value, 1 / ratio.value);
  return RH_MAX_OF(before.count, now.count) < FEWEST_TO_SHOW_NOISE
             ? factor > LEAST_CHANGE_OF_FEW
             : factor > fmax(LEAST_CHANGE, pow(ratio.high / ratio.value, 2));
}

static rh_status mark(json_t *run, const char *what) {
  return rh_json_append(json_object_get(run, "changed"), json_string(what));
}

static rh_status judge_time(baseline *base, json_t *first, rh_times now) {
  if (!base->added || rh_row_is(first, "clock", "host"))
    return RH_OK;
  baseline sorted = *base;
  const rh_times before =
      rh_times_of(sorted.times, RH_MIN_OF(base->added, BASELINE_TIMES), now.is_exact);
  const rh_ratio ratio = before.median > 0 ? rh_ratio_of(before, now) : (rh_ratio){0};
  if (before.median > 0 ? !has_moved(before, now, ratio) : now.median == 0)
    return RH_OK;
  base->added = 0;
  RH_TRY(
      rh_json_set(first, "time_ratio", before.median > 0 ? json_real(ratio.value) : json_null()));
  return mark(first, "time");
}

static rh_status judge_point(rh_arena *arena, baseline *base, json_t **runs, size_t count) {
  RH_VECTOR(double) times = {0};
  for (size_t i = 0; i < count; i++)
    if (rh_row_is(runs[i], "outcome", "completed"))
      RH_TRY(RH_PUSH(arena, times, rh_row_number(runs[i], "time_us")));
  rh_times now = {0};
  if (times.count) {
    now = rh_times_of(times.items, times.count, rh_row_is(runs[0], "clock", "simulated"));
    RH_TRY(judge_time(base, runs[0], now));
  }
  // The times are sorted, so a point with too many gives evenly spaced ones.
  const size_t taken = RH_MIN_OF(times.count, BASELINE_TIMES);
  for (size_t i = 0; i < taken; i++)
    base->times[base->added++ % BASELINE_TIMES] =
        times.items[(2 * i + 1) * times.count / (2 * taken)];
  for (size_t i = 0; i < count; i++) {
    RH_TRY(rh_json_set(runs[i], "repeats", json_integer((json_int_t)count)));
    RH_TRY(rh_json_set(runs[i], "median_us", times.count ? json_real(now.median) : json_null()));
  }
  return RH_OK;
}

static rh_status judge_series(rh_arena *arena, const series *s) {
  json_t **runs = s->runs.items;
  baseline base = {0};
  json_int_t point = 0;
  for (size_t i = 0, first = 0; i < s->runs.count; i++) {
    RH_TRY(rh_json_set(runs[i], "series", json_integer((json_int_t)s->number)));
    RH_TRY(rh_json_set(runs[i], "point", json_integer(point)));
    RH_TRY(rh_json_set(runs[i], "changed", json_array()));
    if (i && !(has_same(runs[i], runs[i - 1], "outcome") &&
               has_same(runs[i], runs[i - 1], "conclusion")))
      RH_TRY(mark(runs[i], "outcome"));
    if (i + 1 < s->runs.count && rh_row_text(runs[i], "batch") &&
        has_same(runs[i], runs[i + 1], "batch"))
      continue;
    RH_TRY(judge_point(arena, &base, runs + first, i + 1 - first));
    first = i + 1;
    point++;
  }
  return RH_OK;
}

static rh_status judge_all(rh_arena *arena, const json_t *runs) {
  rh_map by_identity = {0};
  RH_VECTOR(series *) all = {0};
  for (size_t i = 0; i < json_array_size(runs); i++) {
    json_t *run = json_array_get(runs, i);
    series *s;
    RH_TRY(RH_ENSURE(&by_identity, arena, rh_key_of_text(rh_row_text(run, "identity")), s));
    if (!s->runs.count) {
      s->number = all.count;
      RH_TRY(RH_PUSH(arena, all, s));
    }
    RH_TRY(RH_PUSH(arena, s->runs, run));
    json_object_del(run, "identity");
  }
  for (size_t i = 0; i < all.count; i++)
    RH_TRY(judge_series(arena, all.items[i]));
  return RH_OK;
}

rh_status rh_history_read(const rh_store *store, const rh_run_filter *filter, json_t **runs) {
  rh_run_filter own = *filter;
  own.skips_warnings = true;
  RH_TRY(rh_runs_list(store, &own, runs));
  rh_arena arena = {0};
  const rh_status status = judge_all(&arena, *runs);
  rh_arena_free(&arena);
  return status;
}

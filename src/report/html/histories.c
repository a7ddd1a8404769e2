#include "report/html/histories.h"

#include <stdlib.h>

#include "base/map.h"
#include "compare/history.h"
#include "report/html/json.h"

enum {
  MOST_RUNS = 20000, // the latest of the database
  MOST_HISTORIES = 12,
  MOST_POINTS = 200,
};

typedef struct series {
  RH_VECTOR(const json_t *) runs;
  const json_t *listed; // its latest run in the page's table
  size_t last_run;      // these are places among all runs, and count from 1
  size_t last_change;
  bool has_time; // one that a GPU took or would take
} series;

typedef struct gatherer {
  rh_arena arena;
  json_t *runs;
  RH_VECTOR(series) all;
} gatherer;

static rh_status gather(gatherer *g, const json_t *listed) {
  rh_map by_id = {0};
  for (size_t i = 0; i < json_array_size(listed); i++) {
    json_t *run = json_array_get(listed, i);
    RH_TRY(rh_map_put(&by_id, &g->arena, rh_key_of_text(rh_row_text(run, "run")), run));
  }
  for (size_t i = 0; i < json_array_size(g->runs); i++) {
    const json_t *run = json_array_get(g->runs, i);
    const size_t number = (size_t)rh_row_integer(run, "series");
    while (number >= g->all.count)
      RH_TRY(RH_PUSH(&g->arena, g->all, (series){0}));
    series *s = &g->all.items[number];
    const json_t *row = rh_map_get(&by_id, rh_key_of_text(rh_row_text(run, "run")));
    RH_TRY(RH_PUSH(&g->arena, s->runs, run));
    s->listed = row ? row : s->listed;
    s->last_run = i + 1;
    s->last_change = json_array_size(json_object_get(run, "changed")) ? i + 1 : s->last_change;
    s->has_time |= rh_row_is(run, "outcome", "completed") && !rh_row_is(run, "clock", "host");
  }
  return RH_OK;
}

static json_int_t count_points(const series *s) {
  return rh_row_integer(s->runs.items[s->runs.count - 1], "point") + 1;
}

static int compare_interest(const void *first, const void *second) {
  const series *a = first, *b = second;
  return a->last_change != b->last_change ? RH_ORDER(b->last_change, a->last_change)
                                          : RH_ORDER(b->last_run, a->last_run);
}

// Of repeats that ended differently, one that did not pass speaks for all.
static json_t *point_of(const json_t *const *runs, size_t count) {
  const json_t *worst = runs[0];
  double least = 0, most = 0;
  size_t timed = 0;
  bool has_new_outcome = false;
  for (size_t i = 0; i < count; i++) {
    const json_t *changed = json_array_get(json_object_get(runs[i], "changed"), 0);
    const double time = rh_row_number(runs[i], "time_us");
    has_new_outcome |= changed && strcmp(json_string_value(changed), "outcome") == 0;
    worst = rh_row_is(runs[i], "conclusion", "passed") ? worst : runs[i];
    if (!rh_row_is(runs[i], "outcome", "completed"))
      continue;
    least = timed++ ? RH_MIN_OF(least, time) : time;
    most = RH_MAX_OF(most, time);
  }
  return json_pack("{s:O, s:O, s:O, s:O, s:O, s:O, s:f, s:f, s:I, s:b, s:O*}", "recorded_at",
                   json_object_get(runs[0], "recorded_at"), "commit",
                   json_object_get(runs[0], "commit"), "dirty", json_object_get(runs[0], "dirty"),
                   "outcome", json_object_get(worst, "outcome"), "conclusion",
                   json_object_get(worst, "conclusion"), "median_us",
                   json_object_get(runs[0], "median_us"), "least_us", least, "most_us", most,
                   "repeats", (json_int_t)count, "has_new_outcome", has_new_outcome, "time_ratio",
                   json_object_get(runs[0], "time_ratio"));
}

static rh_status add_history(const series *s, json_t *histories) {
  json_t *points = json_array();
  RH_TRY(rh_json_append(histories,
                        json_pack("{s:O, s:I, s:b, s:o}", "run", json_object_get(s->listed, "run"),
                                  "point_count", count_points(s), "has_changed", s->last_change > 0,
                                  "points", points)));
  for (size_t i = 0, repeats; i < s->runs.count; i += repeats) {
    repeats = (size_t)rh_row_integer(s->runs.items[i], "repeats");
    if (rh_row_integer(s->runs.items[i], "point") >= count_points(s) - MOST_POINTS)
      RH_TRY(rh_json_append(points, point_of(&s->runs.items[i], repeats)));
  }
  return RH_OK;
}

static rh_status fill(gatherer *g, const rh_store *store, size_t room, json_t *data) {
  json_t *histories = json_array();
  json_int_t wanted = 0;
  RH_TRY(rh_json_set(data, "histories", histories));
  RH_TRY(rh_history_read(store, &(rh_run_filter){.last = MOST_RUNS}, &g->runs));
  RH_TRY(gather(g, json_object_get(data, "runs")));
  RH_SORT(g->all, compare_interest);
  for (size_t i = 0; i < g->all.count; i++) {
    const series *s = &g->all.items[i];
    if (s->listed && count_points(s) > 1 && (s->has_time || s->last_change) &&
        wanted++ < MOST_HISTORIES)
      RH_TRY(add_history(s, histories));
  }
  rh_page_trim(histories, room);
  return rh_json_set(data, "histories_left_out",
                     json_integer(wanted - (json_int_t)json_array_size(histories)));
}

rh_status rh_page_add_histories(const rh_store *store, size_t room, json_t *data) {
  gatherer g = {0};
  const rh_status status = fill(&g, store, room, data);
  json_decref(g.runs);
  rh_arena_free(&g.arena);
  return status;
}

#include "report/timeline.h"

#include "base/map.h"
#include "base/units.h"
#include "rehearse/outcome.h"
#include "store/timelines.h"

// The columns up to ROLE describe the thunk.
enum column {
  LINE,
  PROGRAM,
  STREAM,
  KIND,
  NAME,
  CLIQUE,
  ROLE,
  THUNK,
  DEVICE,
  RANKS,
  ITERATION,
  BYTES,
  ENQUEUED,
  STARTED,
  ARRIVED,
  FINISHED,
  IS_CRITICAL,
};

// Outside a condition, SQLite scans the whole list for each row that IN does not find, to tell
// FALSE from NULL.
static const char select_ops[] =
    "SELECT line, program, stream, kind, name, clique,"
    " CASE WHEN kind IN ('wait', 'async_start', 'async_done', 'sync', 'barrier', 'lock')"
    " THEN 'waiting' WHEN stream IS NULL THEN 'host' WHEN ranks THEN 'communication'"
    " ELSE 'compute' END AS role,"
    " thunk, device, ranks, iteration, bytes, enqueued_us, started_us, arrived_us, finished_us,"
    " CASE WHEN (thunk, device, coalesce(iteration, ''), stream IS NULL) IN"
    " (SELECT thunk, device, coalesce(iteration, ''), activity = 'host' FROM critical_path"
    " WHERE run_id = ?1 AND calls = 1) THEN TRUE END"
    " FROM " RH_TIMELINE_OPS " CROSS JOIN thunks USING (run_id, thunk)"
    " ORDER BY device, program, stream, started_us NULLS LAST, enqueued_us, thunk, sequence";

// This has the columns of select_ops. A step that sums up several calls has no place in time.
static const char select_path[] =
    "SELECT line, program, NULL AS stream, kind, name, clique, activity AS role, thunk, device,"
    " NULL, iteration, 0, NULL, started_us, NULL, started_us + time_us, FALSE"
    " FROM critical_path JOIN thunks USING (run_id, thunk)"
    " WHERE run_id = ?1 AND started_us IS NOT NULL ORDER BY sequence";

typedef struct reader {
  rh_timeline *timeline;
  const char *run;
  rh_map places;             // of thunks in `thunks`, each counted from 1
  size_t first_lane;         // the track of the current host or stream
  size_t last_lane;          // that took a bar
  rh_nanoseconds busy_until; // all lanes before that one
  bool is_at_path;
  bool is_open; // some op never finished
} reader;

static rh_status place_thunk(reader *r, sqlite3_stmt *row, uint32_t *place) {
  uint32_t *known;
  const rh_key key = {rh_key_of_text((const char *)sqlite3_column_text(row, ROLE)).high,
                      (uint64_t)sqlite3_column_int64(row, THUNK)};
  RH_TRY(RH_ENSURE(&r->places, &r->timeline->arena, key, known));
  if (!*known) {
    json_t *thunk = json_object();
    RH_TRY(rh_json_append(r->timeline->thunks, thunk));
    for (int c = LINE; c <= ROLE; c++)
      RH_TRY(rh_json_set(thunk, sqlite3_column_name(row, c), rh_column_json(row, c)));
    *known = (uint32_t)json_array_size(r->timeline->thunks);
  }
  *place = *known - 1;
  return RH_OK;
}

static rh_nanoseconds read_time(rh_timeline *timeline, sqlite3_stmt *row, int column) {
  if (sqlite3_column_type(row, column) == SQLITE_NULL)
    return RH_NEVER;
  const rh_nanoseconds time = rh_time_of(RH_MAX_OF(1000 * sqlite3_column_double(row, column), 0));
  timeline->first = RH_MIN_OF(timeline->first, time);
  timeline->last = RH_MAX_OF(timeline->last, time);
  return time;
}

// Gives the first lane that is free, or the count of tracks. Bars come in the order of their
// starts, so the calls of a large group need not each pass all of the lanes before theirs.
static size_t find_lane(reader *r, rh_nanoseconds start) {
  const rh_timeline *t = r->timeline;
  if (start == RH_NEVER)
    return r->first_lane;
  if (start >= r->busy_until || r->last_lane < r->first_lane) {
    r->last_lane = r->first_lane;
    r->busy_until = RH_END_OF_TIME;
  }
  for (; r->last_lane < t->tracks.count; r->last_lane++) {
    const rh_track *lane = &t->tracks.items[r->last_lane];
    const rh_nanoseconds end = lane->bars.items[lane->bars.count - 1].finished;
    if (end != RH_NEVER && end <= start)
      break;
    r->busy_until = end == RH_NEVER ? r->busy_until : RH_MIN_OF(r->busy_until, end);
  }
  return r->last_lane;
}

static rh_status add_bar(reader *r, const rh_bar *bar) {
  rh_timeline *t = r->timeline;
  const json_t *thunk = json_array_get(t->thunks, bar->thunk);
  rh_track track = {bar->device, json_object_get(thunk, "program"),
                    json_object_get(thunk, "stream")};
  if (t->tracks.count) {
    const rh_track *last = &t->tracks.items[t->tracks.count - 1];
    const bool is_same_program = json_equal(last->program, track.program);
    t->has_several_programs |= !is_same_program;
    if (last->device.value != bar->device.value || !is_same_program ||
        !json_equal(last->stream, track.stream))
      r->first_lane = t->tracks.count;
  }
  const size_t at = find_lane(r, bar->started);
  track.lane = (uint32_t)(at - r->first_lane);
  if (at == t->tracks.count)
    RH_TRY(RH_PUSH(&t->arena, t->tracks, track));
  return RH_PUSH(&t->arena, t->tracks.items[at].bars, *bar);
}

static rh_status read_op(reader *r, sqlite3_stmt *row) {
  rh_timeline *t = r->timeline;
  rh_bar bar = {.device = {sqlite3_column_int(row, DEVICE)},
                .ranks = (uint32_t)sqlite3_column_int(row, RANKS),
                .bytes = sqlite3_column_int64(row, BYTES),
                .is_critical = sqlite3_column_int(row, IS_CRITICAL)};
  bar.enqueued = read_time(t, row, ENQUEUED);
  bar.started = read_time(t, row, STARTED);
  bar.arrived = read_time(t, row, ARRIVED);
  bar.finished = read_time(t, row, FINISHED);
  r->is_open |= bar.finished == RH_NEVER;
  RH_TRY(place_thunk(r, row, &bar.thunk));
  RH_TRY(rh_arena_copy_string(&t->arena, (const char *)sqlite3_column_text(row, ITERATION),
                              &bar.iteration));
  return r->is_at_path ? RH_PUSH(&t->arena, t->path.bars, bar) : add_bar(r, &bar);
}

static rh_status read_ops(rh_statement *statement, void *state) {
  reader *r = state;
  rh_bind_text(statement, r->run);
  for (;;) {
    bool has_row;
    RH_TRY(rh_statement_step(statement, &has_row));
    if (!has_row)
      return RH_OK;
    RH_TRY(read_op(r, statement->handle));
  }
}

static rh_status read_classes(rh_statement *statement, void *state) {
  const reader *r = state;
  rh_timeline *t = r->timeline;
  rh_bind_text(statement, r->run);
  for (;;) {
    bool has_row;
    RH_TRY(rh_statement_step(statement, &has_row));
    if (!has_row)
      return RH_OK;
    rh_device_set *devices;
    const rh_key key = {(uint64_t)sqlite3_column_int(statement->handle, 0)};
    RH_TRY(RH_ENSURE(&t->stood_for, &t->arena, key, devices));
    RH_TRY(rh_device_ranges_parse(
        &t->arena, (const char *)sqlite3_column_text(statement->handle, 1), devices));
  }
}

const rh_device_set *rh_timeline_class_of(const rh_timeline *timeline, rh_device_id device) {
  const rh_device_set *devices = rh_map_get(&timeline->stood_for, (rh_key){(uint64_t)device.value});
  return devices && devices->count > 1 ? devices : NULL;
}

// A run's own `ops_sample` describes the table `ops`, which has less than its packed timelines.
static rh_status read_sample(const rh_store *store, const char *run, rh_timeline *t) {
  json_int_t ops = 0;
  size_t devices = 0;
  for (size_t i = 0; i < t->tracks.count; i++) {
    const rh_track *track = &t->tracks.items[i];
    const rh_device_set *class = rh_timeline_class_of(t, track->device);
    const size_t members = class ? class->count : 1;
    ops += (json_int_t)(members * track->bars.count);
    devices += i == 0 || track[-1].device.value != track->device.value ? members : 0;
  }
  json_t *rows;
  RH_TRY(rh_select(store, "SELECT op_count, ops_sample FROM runs WHERE id = ?1", run, NULL, &rows));
  const json_t *row = json_array_get(rows, 0);
  const json_int_t all = rh_row_integer(row, "op_count");
  const rh_short_string share =
      rh_format("%.3g%%, on %zu device%s", 100.0 * (double)ops / (double)RH_MAX_OF(all, 1), devices,
                rh_plural(devices));
  const char *packed = ops < all ? share.text : NULL;
  const rh_status status = rh_arena_copy_string(
      &t->arena, t->stood_for.count ? packed : rh_row_text(row, "ops_sample"), &t->sample);
  json_decref(rows);
  return status;
}

static rh_status read_culprits(const rh_store *store, const char *run, rh_timeline *t) {
  json_t *rows;
  RH_TRY(rh_select(store,
                   "SELECT culprits FROM findings WHERE run_id = ?1"
                   " AND kind IN ('deadlock', 'mismatch') LIMIT 1",
                   run, NULL, &rows));
  const char *ranges = rh_row_text(json_array_get(rows, 0), "culprits");
  const rh_status status = rh_device_ranges_parse(&t->arena, ranges ? ranges : "", &t->culprits);
  json_decref(rows);
  RH_TRY(status);
  for (size_t i = 0, track = 0; i < t->culprits.count; i++) {
    const rh_device_id culprit = t->culprits.items[i];
    while (track < t->tracks.count && t->tracks.items[track].device.value < culprit.value)
      track++;
    if (track == t->tracks.count || t->tracks.items[track].device.value != culprit.value)
      RH_TRY(RH_PUSH(&t->arena, t->unseen, culprit));
  }
  return RH_OK;
}

rh_status rh_timeline_read(const rh_store *store, const char *run, rh_timeline *timeline) {
  reader r = {timeline, run};
  *timeline = (rh_timeline){.thunks = json_array(), .first = RH_END_OF_TIME};
  RH_TRY(rh_allocated(timeline->thunks));
  RH_TRY(rh_with_statement(store, select_ops, read_ops, &r));
  RH_TRY(rh_with_statement(store, "SELECT device, devices FROM timelines WHERE run_id = ?1",
                           read_classes, &r));
  r.is_at_path = true;
  RH_TRY(rh_with_statement(store, select_path, read_ops, &r));
  timeline->first = RH_MIN_OF(timeline->first, timeline->last);
  const rh_nanoseconds beyond = RH_MAX_OF((timeline->last - timeline->first) / 6, RH_MICROSECOND);
  timeline->horizon = timeline->last + (r.is_open ? beyond : 0);
  RH_TRY(read_sample(store, run, timeline));
  return read_culprits(store, run, timeline);
}

void rh_timeline_free(rh_timeline *timeline) {
  json_decref(timeline->thunks);
  rh_arena_free(&timeline->arena);
  *timeline = (rh_timeline){0};
}

const char *rh_clock_meaning(const char *clock) {
  static const char *const meanings[] = {
      [RH_CLOCK_HOST] = "what a CPU took to run it, which says nothing about GPUs",
      [RH_CLOCK_SIMULATED] = "predicted by the simulator, not measured",
      [RH_CLOCK_GPU] = "measured, with one rank on each GPU",
      [RH_CLOCK_SHARED_GPU] = "measured with several ranks on one GPU, which predicts nothing",
  };
  for (size_t i = 0; i < RH_LENGTH(meanings); i++)
    if (strcmp(clock, rh_clock_name((rh_clock)i)) == 0)
      return meanings[i];
  return "of a clock that this release does not know";
}

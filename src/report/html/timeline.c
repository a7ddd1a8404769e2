#include "report/html/timeline.h"

#include "base/map.h"
#include "report/html/json.h"
#include "report/html/segments.h"
#include "report/similar_devices.h"

enum {
  FEW_CLASSES = 16,   // Of more, only culprits have a row for each track.
  FEW_TRACKS = 16,    // With more in all, an overview has one row for each class.
  MOST_ROWS = 32,     // of a class
  MOST_LANES = 8,     // of a stream
  NAMED_DEVICES = 16, // of a class, by which a prediction's rows find those of the real run
  MOST_SEGMENTS = 400000,
  // These are guesses at sizes in a page, in bytes.
  CLASS_BYTES = 600,
  REPEATED_OP_BYTES = 6,
  SUMMARY_BYTES = 56,
  NO_SUMMARIES = -1,
};

typedef struct row {
  const rh_device_class *class; // NULL for the critical path
  const rh_track *tracks;
  size_t track_count;
  bool is_overview;
  rh_segments segments;
} row;

// A list in the page, which holds each item once.
typedef struct dictionary {
  json_t *items;
  rh_map places; // each counted from 1
} dictionary;

typedef struct drawer {
  rh_timeline timeline;
  rh_similar_devices similar;
  size_t devices_left_out;
  RH_VECTOR(row) rows;
  json_t *json;
  rh_arena scratch; // of one attempt to fit
  dictionary thunks;
  dictionary iterations;
  dictionary shapes;
} drawer;

// Keeps the culprits, and others at even steps.
static void drop_classes(drawer *d, size_t most) {
  const size_t count = d->similar.classes.count;
  size_t kept = 0;
  for (size_t i = 0, culprits = 0; i < count; i++) {
    const rh_device_class class = d->similar.classes.items[i];
    if (i * most % count < most || (class.is_culprit && culprits++ < FEW_CLASSES))
      d->similar.classes.items[kept++] = class;
    else
      d->devices_left_out += class.devices.count;
  }
  d->similar.classes.count = kept;
}

static rh_status add_row(drawer *d, row added) {
  RH_TRY(rh_segments_of(&d->timeline, added.tracks, added.track_count, &added.segments));
  return RH_PUSH(&d->timeline.arena, d->rows, added);
}

// The last row of a stream, and of the class, takes all the tracks that are left.
static rh_status add_rows(drawer *d, const rh_device_class *class) {
  for (size_t t = 0, end = 1, rows = 1; t < class->track_count; t = end++, rows++) {
    while (end < class->track_count && (rows == MOST_ROWS || class->tracks[end].lane >= MOST_LANES))
      end++;
    RH_TRY(add_row(d, (row){class, &class->tracks[t], end - t}));
  }
  return RH_OK;
}

static rh_status choose_rows(drawer *d, size_t room) {
  drop_classes(d, RH_MIN_OF(RH_MAX_OF(room / CLASS_BYTES, FEW_CLASSES), RH_MOST_CLASSES));
  const size_t count = d->similar.classes.count;
  size_t tracks = 0;
  for (size_t i = 0; i < count; i++)
    tracks += d->similar.classes.items[i].track_count;
  if (d->timeline.path.bars.count)
    RH_TRY(add_row(d, (row){NULL, &d->timeline.path, 1}));
  for (size_t i = 0, culprits = 0; i < count; i++) {
    const rh_device_class *class = &d->similar.classes.items[i];
    if (count > 1 && tracks > FEW_TRACKS)
      RH_TRY(add_row(d, (row){class, class->tracks, class->track_count, .is_overview = true}));
    if (count <= FEW_CLASSES || (class->is_culprit && culprits++ < FEW_CLASSES))
      RH_TRY(add_rows(d, class));
  }
  return RH_OK;
}

// Gives the place of the item under `key`. If `*is_new`, the caller appends it.
static rh_status look_up(drawer *d, dictionary *list, rh_key key, json_int_t *place, bool *is_new) {
  uint32_t *known;
  RH_TRY(RH_ENSURE(&list->places, &d->scratch, key, known));
  *is_new = !*known;
  if (*is_new)
    *known = (uint32_t)json_array_size(list->items) + 1;
  *place = *known - 1;
  return RH_OK;
}

// A shape is all of a segment but its place in time and its iteration, so the turns of a loop share
// theirs: [thunk, device, bytes, is critical, count, time since the last, length, kind, time...].
static rh_status place_shape(drawer *d, const row *r, const rh_segment *segment, rh_nanoseconds gap,
                             json_int_t *place) {
  const rh_bar *bar = segment->bar;
  json_int_t shape[7 + 2 * RH_SEGMENT_KINDS] = {0,
                                                r->class ? 0 : bar->device.value,
                                                segment->count > 1 ? 0 : bar->bytes,
                                                segment->is_critical,
                                                segment->count,
                                                gap,
                                                segment->end - segment->start};
  size_t length = 7;
  bool is_new;
  RH_TRY(look_up(d, &d->thunks, (rh_key){bar->thunk}, &shape[0], &is_new));
  if (is_new)
    RH_TRY(rh_json_append(d->thunks.items,
                          json_incref(json_array_get(d->timeline.thunks, bar->thunk))));
  for (rh_segment_kind kind = 0; kind < RH_SEGMENT_KINDS; kind++)
    if (segment->times[kind] || kind == segment->kind) {
      shape[length++] = kind;
      shape[length++] = segment->times[kind];
    }
  RH_TRY(look_up(d, &d->shapes, rh_key_of_bytes(shape, length * sizeof *shape, 0), place, &is_new));
  if (!is_new)
    return RH_OK;
  json_t *numbers = json_array();
  RH_TRY(rh_json_append(d->shapes.items, numbers));
  for (size_t i = 0; i < length; i++)
    RH_TRY(rh_json_append(numbers, json_integer(shape[i])));
  return RH_OK;
}

// Appends the places of its shape and of its iteration.
static rh_status add_segment(drawer *d, const row *r, const rh_segment *segment, rh_nanoseconds gap,
                             json_t *bars) {
  const char *iteration = segment->bar->iteration ? segment->bar->iteration : "";
  json_int_t place;
  bool is_new;
  RH_TRY(place_shape(d, r, segment, gap, &place));
  RH_TRY(rh_json_append(bars, json_integer(place)));
  RH_TRY(look_up(d, &d->iterations, rh_key_of_text(iteration), &place, &is_new));
  if (is_new)
    RH_TRY(rh_json_append(d->iterations.items, rh_json_string(iteration)));
  return rh_json_append(bars, json_integer(place));
}

static json_int_t count_queued(const row *r) {
  json_int_t queued = 0;
  for (const rh_track *track = r->tracks; track < r->tracks + r->track_count; track++)
    for (size_t i = track->bars.count; i > 0 && track->bars.items[i - 1].started == RH_NEVER; i--)
      queued++;
  return queued;
}

static rh_status draw_row(drawer *d, const row *r, rh_nanoseconds span, json_t *rows) {
  json_t *bars = json_array();
  RH_TRY(
      rh_json_append(rows, json_pack("{s:O?, s:O?, s:i, s:I, s:b, s:I, s:o}", "program",
                                     d->timeline.has_several_programs ? r->tracks->program : NULL,
                                     "stream", r->tracks->stream, "lane", (int)r->tracks->lane,
                                     "tracks", (json_int_t)r->track_count, "is_overview",
                                     r->is_overview, "queued", count_queued(r), "bars", bars)));
  rh_nanoseconds last = d->timeline.first;
  for (size_t at = 0; at < r->segments.count;) {
    const rh_segment segment = rh_summarise(&r->segments, &at, span);
    RH_TRY(add_segment(d, r, &segment, segment.start - last, bars));
    last = segment.end;
  }
  return RH_OK;
}

// Gives the list that its rows go to.
static rh_status draw_class(const drawer *d, const rh_device_class *class, json_t **rows) {
  json_t *first = json_array();
  RH_TRY(rh_json_append(json_object_get(d->json, "classes"),
                        json_pack("{s:s, s:o, s:I, s:b, s:o}", "devices",
                                  rh_format_devices(&class->devices).text, "first_devices", first,
                                  "count", (json_int_t) class->devices.count, "is_culprit",
                                  class->is_culprit, "rows", *rows = json_array())));
  for (size_t i = 0; i < RH_MIN_OF(class->devices.count, NAMED_DEVICES); i++)
    RH_TRY(rh_json_append(first, json_integer(class->devices.items[i].value)));
  return RH_OK;
}

static rh_status draw_rows(drawer *d, rh_nanoseconds span) {
  json_t *rows = json_object_get(d->json, "path");
  for (size_t i = 0; i < d->rows.count; i++) {
    const row *r = &d->rows.items[i];
    if (r->class && (i == 0 || r[-1].class != r->class))
      RH_TRY(draw_class(d, r->class, &rows));
    RH_TRY(draw_row(d, r, span, rows));
  }
  return RH_OK;
}

// The page's times count from the first of the run.
static rh_status draw(drawer *d, rh_nanoseconds span, json_t *detail) {
  const rh_timeline *t = &d->timeline;
  d->json = json_pack("{s:I, s:I, s:I, s:I, s:[], s:[], s:[], s:[], s:[]}", "last",
                      (json_int_t)(t->last - t->first), "horizon",
                      (json_int_t)(t->horizon - t->first), "spread", (json_int_t)d->similar.spread,
                      "devices_left_out", (json_int_t)d->devices_left_out, "thunks", "iterations",
                      "shapes", "path", "classes");
  RH_TRY(rh_json_set(detail, "timeline", d->json));
  if (span != NO_SUMMARIES)
    RH_TRY(rh_json_set(d->json, "summary_span", json_integer(span)));
  if (t->sample)
    RH_TRY(rh_json_set(d->json, "sample", rh_json_string(t->sample)));
  if (t->unseen.count)
    RH_TRY(rh_json_set(d->json, "unseen", json_string(rh_format_devices(&t->unseen).text)));
  rh_arena_free(&d->scratch);
  d->thunks = (dictionary){json_object_get(d->json, "thunks")};
  d->iterations = (dictionary){json_object_get(d->json, "iterations")};
  d->shapes = (dictionary){json_object_get(d->json, "shapes")};
  return draw_rows(d, span);
}

static size_t count_segments(const drawer *d, rh_nanoseconds span) {
  size_t count = 0;
  for (size_t i = 0; i < d->rows.count; i++)
    for (size_t at = 0; at < d->rows.items[i].segments.count; count++)
      rh_summarise(&d->rows.items[i].segments, &at, span);
  return count;
}

static rh_status fit(drawer *d, const rh_store *store, const char *run, size_t room,
                     json_t *detail) {
  RH_TRY(rh_timeline_read(store, run, &d->timeline));
  RH_TRY(rh_find_similar_devices(&d->timeline, &d->similar));
  RH_TRY(choose_rows(d, room));
  if (count_segments(d, NO_SUMMARIES) <= RH_MIN_OF(room / REPEATED_OP_BYTES, MOST_SEGMENTS)) {
    RH_TRY(draw(d, NO_SUMMARIES, detail));
    if (rh_page_size(d->json) <= room)
      return RH_OK;
  }
  const rh_nanoseconds length = d->timeline.horizon - d->timeline.first;
  size_t most = room / SUMMARY_BYTES;
  for (rh_nanoseconds span = length / (rh_nanoseconds)(most + 1);; span += span / 2 + 1) {
    const size_t count = count_segments(d, span);
    if (count > most && span < length)
      continue;
    RH_TRY(draw(d, span, detail));
    if (span >= length || rh_page_size(d->json) <= room)
      return RH_OK;
    most = count * 3 / 4;
  }
}

rh_status rh_page_add_timeline(const rh_store *store, const char *run, size_t room,
                               json_t *detail) {
  drawer d = {0};
  const rh_status status = fit(&d, store, run, room, detail);
  rh_arena_free(&d.scratch);
  rh_timeline_free(&d.timeline);
  return status;
}

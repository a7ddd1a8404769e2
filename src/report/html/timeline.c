#include "report/html/timeline.h"

#include "report/html/json.h"
#include "report/similar_devices.h"

enum {
  MOST_CLASSES = 32,
  MOST_TRACKS = 32, // of a class
  MOST_LANES = 8,   // of a stream
  MOST_BARS = 20000,
  BAR_BYTES = 40, // a first guess
};

typedef struct drawer {
  rh_timeline timeline;
  rh_similar_devices similar;
  size_t devices_left_out;
  size_t ops_left_out; // on tracks that are not drawn
  RH_VECTOR(rh_nanoseconds) starts;
  rh_nanoseconds gap[2]; // bars that start from the one to the other are left out
  json_t *json;
  uint32_t *places; // of the timeline's thunks among those of `json`, each counted from 1
} drawer;

static int interest_of(const rh_device_class *class) {
  bool stands_out = false;
  for (size_t t = 0; t < class->track_count; t++)
    for (size_t i = 0; i < class->tracks[t].bars.count; i++)
      stands_out |= class->tracks[t].bars.items[i].is_critical ||
                    class->tracks[t].bars.items[i].finished == RH_NEVER;
  return class->is_culprit ? 2 : stands_out;
}

// Drops classes until the rest fit, starting with the last of the least interesting.
static void drop_classes(drawer *d) {
  rh_device_class *classes = d->similar.classes.items;
  size_t count = d->similar.classes.count;
  for (int interest = 0; count > MOST_CLASSES; interest++)
    for (size_t i = d->similar.classes.count; i-- > 0 && count > MOST_CLASSES;)
      if (classes[i].tracks && interest_of(&classes[i]) == interest) {
        d->devices_left_out += classes[i].devices.count;
        classes[i].tracks = NULL;
        count--;
      }
  for (size_t i = 0, kept = 0; kept < count; i++)
    if (classes[i].tracks)
      classes[kept++] = classes[i];
  d->similar.classes.count = count;
}

static rh_status note_starts(drawer *d, const rh_track *track) {
  for (size_t i = 0; i < track->bars.count; i++)
    if (track->bars.items[i].started != RH_NEVER)
      RH_TRY(RH_PUSH(&d->timeline.arena, d->starts, track->bars.items[i].started));
  return RH_OK;
}

static int compare_times(const void *a, const void *b) {
  return RH_ORDER(*(const rh_nanoseconds *)a, *(const rh_nanoseconds *)b);
}

static rh_status choose_tracks(drawer *d) {
  drop_classes(d);
  RH_TRY(note_starts(d, &d->timeline.path));
  for (size_t f = 0; f < d->similar.classes.count; f++) {
    rh_device_class *class = &d->similar.classes.items[f];
    size_t kept = 0;
    for (size_t t = 0; t < class->track_count; t++) {
      const rh_track track = class->tracks[t];
      if (kept == MOST_TRACKS || track.lane >= MOST_LANES) {
        d->ops_left_out += track.bars.count;
        continue;
      }
      class->tracks[kept++] = track;
      RH_TRY(note_starts(d, &track));
    }
    class->track_count = kept;
  }
  RH_SORT(d->starts, compare_times);
  return RH_OK;
}

static json_t *time_json(rh_nanoseconds time) {
  return time == RH_NEVER ? json_null() : json_integer(time);
}

static rh_status add_bar(const drawer *d, const rh_bar *bar, json_t *bars) {
  json_t *thunks = json_object_get(d->json, "thunks");
  if (!d->places[bar->thunk]) {
    RH_TRY(rh_json_append(thunks, json_incref(json_array_get(d->timeline.thunks, bar->thunk))));
    d->places[bar->thunk] = (uint32_t)json_array_size(thunks);
  }
  return rh_json_append(bars, json_pack("[i, i, s?, I, o, o, o, i]", (int)d->places[bar->thunk] - 1,
                                        bar->device.value, bar->iteration, (json_int_t)bar->bytes,
                                        time_json(bar->started), time_json(bar->arrived),
                                        time_json(bar->finished), bar->is_critical));
}

static rh_status add_track(const drawer *d, const rh_track *track, json_t *tracks) {
  json_t *bars = json_array();
  json_t *json = json_pack("{s:O?, s:O?, s:i, s:o}", "program",
                           d->timeline.has_several_programs ? track->program : NULL, "stream",
                           track->stream, "lane", (int)track->lane, "bars", bars);
  RH_TRY(rh_json_append(tracks, json));
  json_int_t queued = 0;
  for (size_t i = 0; i < track->bars.count; i++) {
    const rh_bar *bar = &track->bars.items[i];
    if (bar->started == RH_NEVER)
      queued++;
    else if (bar->started < d->gap[0] || bar->started > d->gap[1] || bar->finished == RH_NEVER)
      RH_TRY(add_bar(d, bar, bars));
  }
  return rh_json_set(json, "queued", json_integer(queued));
}

static rh_status add_class(const drawer *d, const rh_device_class *class) {
  json_t *tracks = json_array();
  RH_TRY(rh_json_append(json_object_get(d->json, "folds"),
                        json_pack("{s:s, s:I, s:b, s:o}", "devices",
                                  rh_format_devices(&class->devices).text, "count",
                                  (json_int_t) class->devices.count, "is_culprit",
                                  class->is_culprit, "tracks", tracks)));
  for (size_t t = 0; t < class->track_count; t++)
    RH_TRY(add_track(d, &class->tracks[t], tracks));
  return RH_OK;
}

static rh_status draw(drawer *d, size_t most_bars, json_t *detail) {
  rh_timeline *t = &d->timeline;
  const bool is_cut = d->starts.count > most_bars;
  d->gap[0] = is_cut ? d->starts.items[most_bars / 2] : RH_NEVER;
  d->gap[1] = is_cut ? d->starts.items[d->starts.count - 1 - most_bars / 2] : RH_NEVER;
  d->json = json_pack(
      "{s:I, s:I, s:I, s:I, s:I, s:o, s:[], s:[], s:[]}", "last", (json_int_t)t->last, "horizon",
      (json_int_t)t->horizon, "spread", (json_int_t)d->similar.spread, "devices_left_out",
      (json_int_t)d->devices_left_out, "ops_left_out", (json_int_t)d->ops_left_out, "gap",
      is_cut ? json_pack("[I, I]", (json_int_t)d->gap[0], (json_int_t)d->gap[1]) : json_null(),
      "thunks", "path", "folds");
  RH_TRY(rh_json_set(detail, "timeline", d->json));
  if (t->unseen.count)
    RH_TRY(rh_json_set(d->json, "unseen", json_string(rh_format_devices(&t->unseen).text)));
  RH_TRY(RH_NEW(&t->arena, d->places, json_array_size(t->thunks) + 1));
  if (t->path.bars.count)
    RH_TRY(add_track(d, &t->path, json_object_get(d->json, "path")));
  for (size_t f = 0; f < d->similar.classes.count; f++)
    RH_TRY(add_class(d, &d->similar.classes.items[f]));
  return RH_OK;
}

static rh_status fit(drawer *d, const rh_store *store, const char *run, size_t room,
                     json_t *detail) {
  RH_TRY(rh_timeline_read(store, run, &d->timeline));
  RH_TRY(rh_find_similar_devices(&d->timeline, &d->similar));
  RH_TRY(choose_tracks(d));
  for (size_t bars = RH_MIN_OF(room / BAR_BYTES, MOST_BARS);; bars = bars * 2 / 3) {
    RH_TRY(draw(d, bars, detail));
    if (bars == 0 || rh_page_size(d->json) <= room)
      return RH_OK;
  }
}

rh_status rh_page_add_timeline(const rh_store *store, const char *run, size_t room,
                               json_t *detail) {
  drawer d = {0};
  const rh_status status = fit(&d, store, run, room, detail);
  rh_timeline_free(&d.timeline);
  return status;
}

#include "report/similar_devices.h"

#include <stdlib.h>

#include "base/map.h"

enum {
  FEW_DEVICES = 8,
  // How many classes there may be beyond one for each different sequence of ops. Classes with equal
  // times tell more, so more of them are allowed.
  MOST_EXACT_SPLITS = 31,
  MOST_SPLITS = 7,
  FINEST_SHARE = 4096, // of the run: the first tolerance that is tried after none
  COARSEST_SHARE = 64, // and the last, unless the classes would be too many to draw
};

typedef struct device {
  rh_device_class own;
  struct device *first_alike; // the first with the same ops, whatever their times
  struct device *next_leader; // of those that lead a class, the next with the same ops
  struct device *leader;
  size_t class;
} device;

typedef RH_VECTOR(device) device_list;

static uint64_t shape_of(const rh_device_class *own) {
  uint64_t shape = own->is_culprit;
  for (const rh_track *track = own->tracks; track < own->tracks + own->track_count; track++) {
    shape = rh_mix(shape + track->bars.count + ((uint64_t)track->lane << 32));
    for (const rh_bar *bar = track->bars.items; bar < track->bars.items + track->bars.count; bar++)
      shape = rh_mix(shape + ((uint64_t)bar->thunk << 2) + (bar->started == RH_NEVER) +
                     (bar->finished == RH_NEVER)) +
              (bar->iteration ? rh_key_of_text(bar->iteration).low : 0);
  }
  return shape;
}

static rh_status list_devices(rh_timeline *timeline, device_list *devices) {
  const rh_device_set *culprits = &timeline->culprits;
  for (size_t i = 0, culprit = 0; i < timeline->tracks.count; i++) {
    rh_track *track = &timeline->tracks.items[i];
    const int32_t id = track->device.value;
    while (culprit < culprits->count && culprits->items[culprit].value < id)
      culprit++;
    const bool is_culprit = culprit < culprits->count && culprits->items[culprit].value == id;
    if (i == 0 || track[-1].device.value != id)
      RH_TRY(RH_PUSH(&timeline->arena, *devices, (device){{track, .is_culprit = is_culprit}}));
    devices->items[devices->count - 1].own.track_count++;
  }
  return RH_OK;
}

static rh_status find_alike(rh_arena *arena, const device_list *devices, size_t *shape_count) {
  rh_map by_shape = {0};
  for (device *d = devices->items; d < devices->items + devices->count; d++) {
    const rh_key key = {shape_of(&d->own), d->own.track_count};
    if (!rh_map_get(&by_shape, key))
      RH_TRY(rh_map_put(&by_shape, arena, key, d));
    d->first_alike = rh_map_get(&by_shape, key);
  }
  *shape_count = by_shape.count;
  return RH_OK;
}

// Gives the largest difference in time between two devices with the same ops. It stops early once
// that is past the tolerance.
static rh_nanoseconds difference(const rh_device_class *a, const rh_device_class *b,
                                 rh_nanoseconds tolerance) {
  rh_nanoseconds most = 0;
  for (size_t t = 0; t < a->track_count; t++)
    for (size_t i = 0; i < a->tracks[t].bars.count && most <= tolerance; i++) {
      const rh_bar *x = &a->tracks[t].bars.items[i];
      const rh_bar *y = &b->tracks[t].bars.items[i];
      most = RH_MAX_OF(most, llabs(x->started - y->started));
      most = RH_MAX_OF(most, llabs(x->arrived - y->arrived));
      most = RH_MAX_OF(most, llabs(x->finished - y->finished));
    }
  return most;
}

// Each device joins the first leader that is near enough, or becomes one. Returns false if there
// are more than `most` leaders.
static bool choose_leaders(const device_list *devices, rh_nanoseconds tolerance, size_t most) {
  size_t leaders = 0;
  for (device *d = devices->items; d < devices->items + devices->count && leaders <= most; d++) {
    d->next_leader = NULL;
    device **link = &d->leader;
    for (*link = d->first_alike;
         *link && *link != d && difference(&(*link)->own, &d->own, tolerance) > tolerance;)
      link = &(*link)->next_leader;
    if (!*link)
      *link = d;
    d->leader = *link;
    leaders += d->leader == d;
  }
  return leaders <= most;
}

// Gives the tolerance with which it chose the leaders. The stages of a pipeline may run the same
// ops at quite different times, and then stay apart.
static rh_nanoseconds group(const device_list *devices, size_t shapes, rh_nanoseconds length,
                            bool is_few) {
  const rh_nanoseconds finest = length / FINEST_SHARE + 1;
  rh_nanoseconds tolerance = is_few ? -1 : 0;
  if (choose_leaders(devices, tolerance, shapes + MOST_EXACT_SPLITS))
    return tolerance;
  for (tolerance = finest; tolerance <= length / COARSEST_SHARE; tolerance *= 2)
    if (choose_leaders(devices, tolerance, shapes + MOST_SPLITS))
      return tolerance;
  for (tolerance = finest; !choose_leaders(devices, tolerance, RH_MAX_OF(shapes, RH_MOST_CLASSES));)
    tolerance = tolerance > INT64_MAX / 2 ? INT64_MAX : 2 * tolerance;
  return tolerance;
}

static void pass_on_critical(const rh_device_class *from, const rh_device_class *to) {
  for (size_t t = 0; t < from->track_count; t++)
    for (size_t i = 0; i < from->tracks[t].bars.count; i++)
      to->tracks[t].bars.items[i].is_critical |= from->tracks[t].bars.items[i].is_critical;
}

static rh_status add_members(rh_timeline *timeline, rh_device_id kept, rh_device_class *class) {
  const rh_device_set *members = rh_timeline_class_of(timeline, kept);
  for (size_t i = 0; i < (members ? members->count : 1); i++)
    RH_TRY(RH_PUSH(&timeline->arena, class->devices, members ? members->items[i] : kept));
  return RH_OK;
}

rh_status rh_find_similar_devices(rh_timeline *timeline, rh_similar_devices *similar) {
  rh_arena *arena = &timeline->arena;
  device_list devices = {0};
  size_t shapes;
  *similar = (rh_similar_devices){0};
  RH_TRY(list_devices(timeline, &devices));
  if (devices.count == 0)
    return RH_OK;
  RH_TRY(find_alike(arena, &devices, &shapes));
  const bool is_few = devices.count <= FEW_DEVICES &&
                      !rh_timeline_class_of(timeline, timeline->tracks.items->device);
  const rh_nanoseconds tolerance =
      group(&devices, shapes, timeline->last - timeline->first, is_few);
  for (device *d = devices.items; d < devices.items + devices.count; d++) {
    d->class = d->leader == d ? similar->classes.count : d->leader->class;
    if (d->leader == d)
      RH_TRY(RH_PUSH(arena, similar->classes, d->own));
    rh_device_class *class = &similar->classes.items[d->class];
    const rh_nanoseconds gap = difference(class, &d->own, tolerance);
    similar->spread = RH_MAX_OF(similar->spread, gap);
    pass_on_critical(&d->own, class);
    RH_TRY(add_members(timeline, d->own.tracks->device, class));
  }
  for (size_t i = 0; i < similar->classes.count; i++)
    rh_device_set_sort(&similar->classes.items[i].devices);
  return RH_OK;
}

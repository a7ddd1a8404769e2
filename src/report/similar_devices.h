// Finds the devices of a run that behave alike, so that one can be drawn for all.
#ifndef RH_REPORT_SIMILAR_DEVICES_H
#define RH_REPORT_SIMILAR_DEVICES_H

#include "base/device_ranges.h"
#include "report/timeline.h"

enum {
  RH_MOST_CLASSES = 1024 // that a page draws
};

// Devices that ran the same ops at about the same times.
typedef struct rh_device_class {
  rh_track *tracks; // the first device's; a bar is critical if it is so on any of them
  size_t track_count;
  rh_device_set devices;
  bool is_culprit;
} rh_device_class;

typedef struct rh_similar_devices {
  RH_VECTOR(rh_device_class) classes; // by their first device
  rh_nanoseconds spread; // the most by which a device's time differs from the one drawn for it
} rh_similar_devices;

// A few devices stay apart. For more, it allows the least difference in time that leaves few
// classes, or else as many as can be drawn. A culprit shares a class only with culprits. All lives
// in the timeline's arena.
rh_status rh_find_similar_devices(rh_timeline *timeline, rh_similar_devices *similar);

#endif

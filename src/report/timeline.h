// A recorded run's ops, sorted into tracks on which none overlaps another.
#ifndef RH_REPORT_TIMELINE_H
#define RH_REPORT_TIMELINE_H

#include "base/arena.h"
#include "base/device_ranges.h"
#include "base/map.h"
#include "rehearse/types.h"
#include "store/statement.h"

// An op. Times that had not come when the run stopped are RH_NEVER.
typedef struct rh_bar {
  uint32_t thunk; // its place in the timeline's `thunks`
  rh_device_id device;
  uint32_t ranks;
  const char *iteration; // NULL outside loops
  int64_t bytes;
  rh_nanoseconds enqueued;
  rh_nanoseconds started;
  rh_nanoseconds arrived; // RH_NEVER too on a real backend, which cannot see it
  rh_nanoseconds finished;
  bool is_critical;
} rh_bar;

// A host or a stream. The calls of a group run at once, so a stream may take several lanes.
typedef struct rh_track {
  rh_device_id device;
  json_t *program;
  json_t *stream; // null for the host
  uint32_t lane;
  RH_VECTOR(rh_bar) bars; // earliest first; those that never started end the first lane
} rh_track;

// Start with all zero.
typedef struct rh_timeline {
  rh_arena arena;
  // Of those with ops: `line`, `program`, `stream`, `kind`, `name`, `clique`, and a `role`, which
  // is "compute", "communication", "waiting" or "host".
  json_t *thunks;
  RH_VECTOR(rh_track) tracks; // by device, program, stream and lane; a host before its streams
  rh_track path;              // only bars: the steps of the critical path that have a place in time
  rh_map stood_for;           // by a device's id, the rh_device_set that it was recorded for
  rh_device_set culprits;     // of its deadlock or mismatch
  rh_device_set unseen;       // those of them that have no track
  const char *sample;         // which ops it has, if not all
  bool has_several_programs;
  rh_nanoseconds first;   // the earliest time of any op
  rh_nanoseconds last;    // and the latest
  rh_nanoseconds horizon; // a little later, if an op never finished: where to draw it to
} rh_timeline;

// The caller frees the timeline whatever happens.
rh_status rh_timeline_read(const rh_store *store, const char *run, rh_timeline *timeline);
void rh_timeline_free(rh_timeline *timeline);

// The devices, in order, that did the same as this one at the same times and were recorded as it.
// It is among them. NULL if it was recorded only for itself.
const rh_device_set *rh_timeline_class_of(const rh_timeline *timeline, rh_device_id device);

// What the times of a run's `clock` mean, in words for a reader who was not there.
const char *rh_clock_meaning(const char *clock);

#endif

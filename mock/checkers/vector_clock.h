// What is known to have finished, on one device: a vector clock with an entry for each of its
// streams and hosts. Clocks move as work is enqueued and not as it runs, so a race is found
// whichever side would have won it. Nothing here is kept unless some buffer could race.
#ifndef RH_MOCK_CHECKERS_VECTOR_CLOCK_H
#define RH_MOCK_CHECKERS_VECTOR_CLOCK_H

#include "mock/engine/call.h"

typedef uint64_t rh_tick;

// One device's, for one drive.
typedef struct rh_vector_clocks {
  uint32_t width;
  RH_VECTOR(rh_tick *) clocks; // all that there are
  struct rh_lane **lanes;      // by buffer; see race_detector.c
} rh_vector_clocks;

rh_status rh_vector_clocks_begin(rh_engine *engine, rh_virtual_device *device);

// A host's own entry is `timeline`, and those of its streams follow.
static inline uint32_t rh_timeline_of(const rh_virtual_stream *stream) {
  return rh_virtual_host_of(&stream->base)->timeline + 1 + stream->index;
}

// All that comes before a launch that is being enqueued. The caller advances it, and then calls
// rh_vector_clocks_leave.
rh_status rh_vector_clocks_enter(rh_engine *engine, const rh_call *launch, rh_tick **clock);
rh_status rh_vector_clocks_leave(const rh_call *launch, const rh_tick *clock);

// For a host whose `known` is set.
rh_status rh_vector_clocks_record(rh_virtual_stream *stream, rh_virtual_event *event);
rh_status rh_vector_clocks_wait(rh_virtual_stream *stream, const rh_virtual_event *event);
void rh_vector_clocks_synchronize(rh_virtual_host *host, const rh_virtual_stream *stream);

// A watcher's `give` and `take`.
void rh_vector_clocks_give(rh_executor *executor, const void *lock);
void rh_vector_clocks_take(rh_executor *executor, const void *lock);

// Whether any clock knows of one tick of a timeline and not of a later one.
bool rh_vector_clocks_tells_apart(const rh_vector_clocks *ordering, uint32_t timeline, rh_tick a,
                                  rh_tick b);

#endif

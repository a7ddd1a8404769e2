// Follows what rounding may have done to each range of a float buffer, as the payload moves. It
// needs none of the values, so it also serves a run whose values are elsewhere.
#ifndef RH_MOCK_PAYLOAD_ROUNDING_TRACKER_H
#define RH_MOCK_PAYLOAD_ROUNDING_TRACKER_H

#include "mock/engine/match.h"
#include "runtime/job/rounding.h"

// A span reaches to the start of the next.
typedef struct rh_rounded_span {
  uint64_t low;
  rh_rounding rounding;
} rh_rounded_span;

typedef struct rh_roundings {
  RH_VECTOR(rh_rounded_span) spans; // the first starts at 0
  uint64_t end;
} rh_roundings;

// Start with `{engine, job}`. With no job, nothing is followed.
typedef struct rh_rounding_tracker {
  rh_engine *engine;
  const rh_job *job;
  bool rounds_each_step; // see rh_run_mode
  rh_map buffers;        // by device and buffer
  rh_roundings result;   // of the kernel or transfer that is ending
  rh_pool copies;
} rh_rounding_tracker;

// Finds the roundings of the region's buffer. They are NULL if it is empty or not followed.
rh_status rh_roundings_of(rh_rounding_tracker *tracker, rh_device *device, const rh_region *region,
                          rh_roundings **roundings);

// Writes a buffer's `init`.
rh_status rh_roundings_write(rh_rounding_tracker *tracker, rh_device *device, const rh_fill *fill,
                             rh_type type, const rh_region *region);

// Gives an eager message's operand roundings of its own, and takes them back.
rh_status rh_roundings_copy(rh_rounding_tracker *tracker, rh_operand *copy);
void rh_roundings_release(rh_rounding_tracker *tracker, rh_operand *copy);

// Each is called as the work ends. For a fill, `written` is the rounding of its values.
rh_status rh_roundings_run_kernel(rh_rounding_tracker *tracker, const rh_call *call,
                                  const rh_rounding *written);
rh_status rh_roundings_exchange(rh_rounding_tracker *tracker, const rh_match *match);

// Narrows the region to its first range of one rounding, which has no terms if it is not known.
rh_status rh_roundings_find(rh_rounding_tracker *tracker, rh_device *device, rh_region *region,
                            rh_rounding *rounding);

#endif

// What rounding may have done to each stretch of a float buffer, followed as the payload moves. It
// needs none of the values, so it can also be had for a run whose values are elsewhere.
#ifndef RH_MOCK_PAYLOAD_ROUNDING_H
#define RH_MOCK_PAYLOAD_ROUNDING_H

#include "mock/engine/match.h"
#include "runtime/job/rounding.h"

// It reaches to the start of the next.
typedef struct rh_rounded_span {
  uint64_t low;
  rh_rounding rounding;
} rh_rounded_span;

typedef struct rh_roundings {
  RH_VECTOR(rh_rounded_span) spans; // the first starts at 0
  uint64_t end;
} rh_roundings;

// NULL for a region that is empty, or whose buffer is not followed.
rh_status rh_roundings_of(rh_device *device, const rh_region *region, rh_roundings **roundings);

// Writes a buffer's `init`.
rh_status rh_roundings_write(rh_device *device, const rh_fill *fill, rh_type type,
                             const rh_region *region);

// One that holds for all the elements.
rh_rounding rh_roundings_over(const rh_operand *elements);

// Each is called as the work ends. A fill's `written` is of its values.
rh_status rh_roundings_run_kernel(rh_engine *engine, const rh_call *call,
                                  const rh_rounding *written);
rh_status rh_roundings_exchange(rh_engine *engine, const rh_match *match);

// A watcher's `find_rounding`.
rh_status rh_roundings_find(rh_device *device, rh_region *region, rh_rounding *rounding);

#endif

// `x`, or `x[low:high]`: the part of a buffer that a thunk uses.
#ifndef RH_RUNTIME_JOB_SLICE_H
#define RH_RUNTIME_JOB_SLICE_H

#include "expression/expression.h"
#include "rehearse/job.h"
#include "rehearse/operation.h"

typedef struct rh_buffer rh_buffer;

typedef struct rh_slice {
  const rh_buffer *buffer;
  const rh_expression *low;  // NULL is the start
  const rh_expression *high; // NULL is the end
  rh_buffer_use use;
} rh_slice;

rh_status rh_slice_parse(const rh_job *job, const rh_scope *names, const char *text,
                         rh_access access, rh_slice *slice);

// Cuts a region that is the whole buffer down to the slice.
rh_status rh_slice_narrow(const rh_slice *slice, const int64_t *variables, rh_region *region);

// `whole` is the buffer on the device whose variables these are.
static inline rh_status rh_slice_resolve(const rh_slice *slice, const rh_region *whole,
                                         const int64_t *variables, rh_region *region) {
  *region = (rh_region){whole->address, whole->count, 0, slice->use};
  return slice->low || slice->high ? rh_slice_narrow(slice, variables, region) : RH_OK;
}

// False if the count can differ by device or iteration.
bool rh_slice_fixed_count(const rh_slice *slice, uint64_t *count);

#endif

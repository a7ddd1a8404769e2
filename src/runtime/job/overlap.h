// Tells NCCL's in-place form of a call from any other overlap of its buffers, which leaves the
// output undefined.
#ifndef RH_RUNTIME_JOB_OVERLAP_H
#define RH_RUNTIME_JOB_OVERLAP_H

#include "rehearse/operation.h"

// In bytes of memory, or in elements of one buffer.
typedef struct rh_range {
  uint64_t start;
  uint64_t length;
} rh_range;

static inline bool rh_ranges_meet(rh_range a, rh_range b) {
  return a.length && b.length && a.start < b.start + b.length && b.start < a.start + a.length;
}

// Where a range of that length starts in place: it is the whole, or the rank's block of it.
static inline uint64_t rh_start_in_place(rh_range whole, uint64_t length, rh_rank rank) {
  return whole.start + (length < whole.length ? (uint64_t)rank.value * length : 0);
}

static inline bool rh_overlap_is_undefined(bool can_be_in_place, rh_range in, rh_range out,
                                           rh_rank rank) {
  const rh_range part = in.length < out.length ? in : out;
  const rh_range whole = in.length < out.length ? out : in;
  return rh_ranges_meet(in, out) &&
         !(can_be_in_place && part.start == rh_start_in_place(whole, part.length, rank));
}

#endif

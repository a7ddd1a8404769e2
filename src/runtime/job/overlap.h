// Which calls NCCL can make in place. Any other overlap of a call's buffers leaves its output
// undefined.
#ifndef RH_RUNTIME_JOB_OVERLAP_H
#define RH_RUNTIME_JOB_OVERLAP_H

#include "rehearse/operation.h"

// In bytes of memory, or in elements of one buffer.
typedef struct rh_range {
  uint64_t start;
  uint64_t length;
} rh_range;

// What NCCL does as sends and receives has no in-place form, unless a rank is alone.
static inline bool rh_can_be_in_place(rh_thunk_kind kind, uint32_t ranks) {
  return ranks == 1 || (kind != RH_THUNK_ALL_TO_ALL && kind != RH_THUNK_RAGGED_ALL_TO_ALL &&
                        kind != RH_THUNK_PERMUTE);
}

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

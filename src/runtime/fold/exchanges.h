// Finds who exchanges data with whom: the groups of each clique, and each call's peers.
#ifndef RH_RUNTIME_FOLD_EXCHANGES_H
#define RH_RUNTIME_FOLD_EXCHANGES_H

#include "runtime/fold/fold.h"

// Fills in the fold's groupings and exchanges, and colors the devices by them.
rh_status rh_find_exchanges(rh_fold *fold, rh_arena *scratch);

// The number of the grouping of a thunk's clique, or RH_NONE if it has none.
uint32_t rh_grouping_of(const rh_fold *fold, const rh_thunk *thunk);

// Sets `rank` and `ranks`, or returns false if the device has no group. `grouping` may be RH_NONE.
bool rh_bind_rank(const rh_fold *fold, uint32_t grouping, uint32_t device, int64_t *variables);

// Several exchanges may lead from a device to one peer. Returns the first of that kind, or RH_NONE.
uint32_t rh_first_exchange(const rh_fold *fold, uint32_t grouping, rh_thunk_kind kind,
                           uint32_t device, uint32_t peer);

// Is equal for expressions that are written alike. The expression may be NULL.
uint64_t rh_expression_hash(const rh_expression *expression);

static inline uint64_t rh_number_hash(rh_number number) {
  uint64_t imaginary;
  memcpy(&imaginary, &number.imaginary, sizeof imaginary);
  return rh_color_with(rh_color_with(number.kind, (uint64_t)number.integer), imaginary);
}

#endif

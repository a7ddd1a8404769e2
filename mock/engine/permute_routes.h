// Permutes and ragged all-to-alls, in which each rank says for itself where its data goes.
#ifndef RH_MOCK_ENGINE_PERMUTE_ROUTES_H
#define RH_MOCK_ENGINE_PERMUTE_ROUTES_H

#include "mock/engine/match.h"

// One entry of a ragged all-to-all, in elements.
typedef struct rh_ragged_entry {
  uint32_t target;
  int64_t from;
  int64_t to;
  int64_t count;
} rh_ragged_entry;

// A rank has `match->size * match->signature.count` entries.
rh_ragged_entry rh_ragged_entry_of(const rh_match *match, uint32_t rank, uint64_t entry);

// Checks a complete match. Two senders to one rank of a permute, or an entry out of range, is an
// error. An entry whose size its target does not expect is a mismatch.
rh_status rh_permute_routes_check(rh_engine *engine, const rh_match *match);

#endif

// Writes one thunk of a collective instruction.
#ifndef RH_IMPORT_HLO_LOWER_COLLECTIVE_THUNK_H
#define RH_IMPORT_HLO_LOWER_COLLECTIVE_THUNK_H

#include "import/hlo/lower/cliques.h"

// How much of a collective's elements a slice has.
typedef enum rh_extent {
  RH_SLICE_ALL,
  RH_SLICE_BLOCKS, // all, in a block for each rank
  RH_SLICE_BLOCK,
} rh_extent;

typedef struct rh_hlo_call {
  rh_lowering *l;
  const rh_hlo_instruction *each;
  const rh_hlo_clique *clique;
  uint32_t ranks;
  rh_leaves in;
  rh_leaves out;
} rh_hlo_call;

static inline bool rh_call_is(const rh_hlo_call *c, const char *kinds) {
  return rh_is_among(c->each->collective, kinds);
}

// Starts the thunk, as far as its clique.
void rh_call_begin(const rh_hlo_call *c, const char *kind);

// At any scale a slice keeps an element, and blocks stay equal.
rh_status rh_call_add_slice(const rh_hlo_call *c, const char *key, rh_leaf leaf, uint64_t elements,
                            rh_extent part);

// A whole thunk from one array to another.
rh_status rh_call_add_thunk(const rh_hlo_call *c, rh_leaf in, rh_leaf out);

#endif

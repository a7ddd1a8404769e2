// Writes one thunk of a collective instruction.
#ifndef RH_IMPORT_HLO_LOWER_COLLECTIVE_THUNK_H
#define RH_IMPORT_HLO_LOWER_COLLECTIVE_THUNK_H

#include "import/hlo/lower/cliques.h"

// How much of a collective's elements a slice has.
typedef enum rh_slice_extent {
  RH_SLICE_ALL,
  RH_SLICE_BLOCKS, // all, in a block for each rank
  RH_SLICE_BLOCK,
} rh_slice_extent;

typedef struct rh_hlo_call {
  rh_lowering *l;
  const rh_hlo_instruction *each;
  const rh_hlo_clique *clique;
  uint32_t ranks;
  rh_hlo_leaves in;
  rh_hlo_leaves out;
} rh_hlo_call;

// Adds a thunk with its name and clique, and gives its arguments.
rh_part *rh_hlo_call_begin(const rh_hlo_call *c, rh_thunk_kind kind);

// At any scale a slice keeps an element, and blocks stay equal.
rh_status rh_hlo_call_add_slice(const rh_hlo_call *c, rh_part *thunk, const char *key,
                                rh_hlo_leaf leaf, uint64_t elements, rh_slice_extent part);

// Adds a complete collective from one array to another.
rh_status rh_hlo_call_add_thunk(const rh_hlo_call *c, rh_hlo_leaf in, rh_hlo_leaf out);

#endif

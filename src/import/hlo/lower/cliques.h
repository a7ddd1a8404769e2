// Turns replica groups into cliques, and infers from them how many devices a module has.
#ifndef RH_IMPORT_HLO_LOWER_CLIQUES_H
#define RH_IMPORT_HLO_LOWER_CLIQUES_H

#include "import/hlo/lower/lowering.h"

typedef struct rh_hlo_clique {
  const char *name; // NULL for `world`
  const rh_device_groups *groups;
  bool is_partial; // some device has no group
} rh_hlo_clique;

// Takes the counts from the header or, where it has none, from the groups and pairs.
rh_status rh_hlo_count_devices(rh_lowering *l, const rh_hlo_module *module,
                               rh_hlo_devices *devices);

// Declares the clique if it is new.
rh_status rh_hlo_clique_of(rh_lowering *l, const rh_hlo_instruction *collective,
                           const rh_hlo_clique **clique);

// The text of its source-target pairs, if it has any.
rh_string_view rh_hlo_pairs_text(const rh_hlo_instruction *collective);

// Adds the argument that says where a permute sends.
rh_status rh_hlo_add_targets(rh_lowering *l, const rh_hlo_instruction *permute, uint32_t ranks,
                             rh_part *thunk);

// The ranks that send, or receive, with one distance to their peers and in the same iterations.
typedef struct rh_hlo_route {
  int64_t distance;
  int64_t iterations[2]; // the first and the last; -1 for all
  rh_device_set ranks;
} rh_hlo_route;

typedef RH_VECTOR(rh_hlo_route *) rh_hlo_routes;

rh_status rh_hlo_find_routes(rh_lowering *l, const rh_hlo_instruction *transfer, uint32_t ranks,
                             rh_hlo_routes *routes);

#endif

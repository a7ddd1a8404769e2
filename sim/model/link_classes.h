// The links of a folded run. One link stands for a class of links, and one flow for a class of
// transfers. The flow has a demand for each transfer of its class that uses any one such link.
#ifndef RH_SIM_MODEL_LINK_CLASSES_H
#define RH_SIM_MODEL_LINK_CLASSES_H

#include "mock/engine/match.h"
#include "sim/model/link_terms.h"

typedef struct rh_class_demand {
  rh_link_pair *pair;
  bool is_in;
  uint32_t links; // how many the pair stands for
  uint32_t copies;
  RH_VECTOR(rh_load_term) terms;
} rh_class_demand;

// What a class of transfers asks of the links, whatever its size.
typedef struct rh_class_load {
  rh_layout layout; // of a collective
  int32_t root;
  RH_VECTOR(rh_class_demand *) demands;
  size_t copies; // of all its demands
  bool is_built;
  // Those of its messages, in the order in which each is last met.
  rh_link_scope scopes[RH_SCOPE_NETWORK + 1];
  uint32_t scope_count;
} rh_class_load;

// The timing model's `color`: tells devices apart by their links, and by the loads on those.
rh_status rh_color_by_links(const rh_engine *engine, rh_fold *fold);

// The load is worked out once, and cached.
rh_status rh_class_load_find(rh_engine *engine, const rh_match *match, const rh_class_load **load);

#endif

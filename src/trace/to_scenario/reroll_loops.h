// Finds the repeats in a list, and replaces them with loops.
#ifndef RH_TRACE_TO_SCENARIO_REROLL_LOOPS_H
#define RH_TRACE_TO_SCENARIO_REROLL_LOOPS_H

#include "base/map.h"

typedef RH_VECTOR(const struct rh_loop_node *) rh_loop_nodes;

// Nodes are interned, so equal ones have one address.
typedef struct rh_loop_node {
  const void *leaf; // the caller's, or NULL for a list
  uint64_t times;   // of a list: a loop's count, or 0 for a group
  rh_loop_nodes body;
} rh_loop_node;

// Start with `{arena}`.
typedef struct rh_loop_reroller {
  rh_arena *arena;
  rh_map lists;
} rh_loop_reroller;

// Gives the node for a list, which is copied.
rh_status rh_loop_node_of_list(rh_loop_reroller *reroller, const rh_loop_node *const *nodes,
                               size_t count, uint64_t times, const rh_loop_node **list);

// Works in place, in nearly linear time.
rh_status rh_reroll_loops(rh_loop_reroller *reroller, rh_loop_nodes *nodes);

#endif

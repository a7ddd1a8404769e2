// Lists of thunks in which what repeats is a loop.
#ifndef RH_TRACE_TO_SCENARIO_REROLL_LOOPS_H
#define RH_TRACE_TO_SCENARIO_REROLL_LOOPS_H

#include "base/map.h"
#include "base/text.h"

typedef RH_VECTOR(const struct rh_loop_node *) rh_loop_nodes;

// Interned, so that equal pieces are at one address.
typedef struct rh_loop_node {
  const char *thunk; // or NULL for a list, which is
  uint64_t times;    // a loop, or with 0 a group
  rh_loop_nodes body;
} rh_loop_node;

// Start with `{arena}`.
typedef struct rh_loop_reroller {
  rh_arena *arena;
  rh_map lists;
} rh_loop_reroller;

// The pieces are copied.
rh_status rh_loop_node_of_list(rh_loop_reroller *folder, const rh_loop_node *const *pieces,
                               size_t count, uint64_t times, const rh_loop_node **list);

// In place, in time that grows with the length and little faster.
rh_status rh_reroll_loops(rh_loop_reroller *folder, rh_loop_nodes *pieces);

void rh_append_pieces(rh_string_builder *text, const rh_loop_nodes *pieces, int indent);

#endif

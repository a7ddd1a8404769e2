// The buffers of a scenario that is made from a trace. A trace names none, so there is one for the
// inputs of each type, which nothing writes, and one for each stream's outputs. So there is no
// race.
#ifndef RH_TRACE_TO_SCENARIO_BUFFERS_H
#define RH_TRACE_TO_SCENARIO_BUFFERS_H

#include "base/map.h"
#include "scenario/builder.h"

// Start with `{tree}`. All of it lives in the tree's arena.
typedef struct rh_trace_buffers {
  rh_tree *tree;
  RH_VECTOR(struct rh_trace_buffer *) all;
  rh_map by_name;
} rh_trace_buffers;

// Gives the name of `owner`'s buffer of that type, and makes it hold at least `count` elements.
rh_status rh_trace_buffers_use(rh_trace_buffers *buffers, const char *owner, rh_type type,
                               uint64_t count, const char **name);

void rh_trace_buffers_declare(const rh_trace_buffers *buffers, rh_part *root);

#endif

// A scenario's cliques. Groups that are used alike and share no rank become one, so that their
// ranks can share thunks.
#ifndef RH_TRACE_TO_SCENARIO_CLIQUES_H
#define RH_TRACE_TO_SCENARIO_CLIQUES_H

#include "scenario/builder.h"
#include "trace/trace.h"

typedef struct rh_trace_clique {
  const char *name;
  uint32_t id;
  RH_VECTOR(const rh_trace_group *) groups;
  struct rh_trace_clique *next_alike; // it is used alike, but shares ranks with this one
} rh_trace_clique;

// Gives each group that has members its `clique`, unless it has one.
rh_status rh_trace_find_cliques(rh_trace *trace);

// Returns the distance between members, if groups of this shape tile the job's ranks; else 0.
uint32_t rh_tiling_stride(const rh_trace_group *group, uint32_t rank_count);

// Declares the clique, with `id`. With `fills_tiling`, groups that could tile the job's ranks do.
rh_part *rh_trace_put_clique(rh_tree *tree, rh_part *cliques, const rh_trace_clique *clique,
                             uint32_t id, uint32_t rank_count, bool fills_tiling);

#endif

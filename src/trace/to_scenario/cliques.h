// A scenario's cliques. Groups that are used alike and share no rank become one, so that their
// ranks can share thunks.
#ifndef RH_TRACE_TO_SCENARIO_CLIQUES_H
#define RH_TRACE_TO_SCENARIO_CLIQUES_H

#include "trace/trace.h"

typedef struct rh_trace_clique {
  const char *name;
  uint32_t id;
  RH_VECTOR(const rh_trace_group *) groups;
  struct rh_trace_clique *rival; // the next that is used alike, but shares ranks with it
} rh_trace_clique;

// Gives each group that has members its `clique`, unless it has one.
rh_status rh_trace_find_cliques(rh_trace *trace);

// Its line under `cliques`.
void rh_append_clique(rh_string_builder *text, const rh_trace_clique *clique);

#endif

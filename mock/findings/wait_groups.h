// The stuck nodes of a wait graph, gathered by the way in which they are stuck.
#ifndef RH_MOCK_FINDINGS_WAIT_GROUPS_H
#define RH_MOCK_FINDINGS_WAIT_GROUPS_H

#include "base/device_ranges.h"
#include "mock/findings/wait_reason.h"

typedef RH_VECTOR(rh_wait_node *) rh_node_list;

typedef struct rh_crowd {
  rh_node_list nodes;
  rh_device_set devices;
  rh_plight plight;
  rh_site last; // with the plight's site, the range of their iterations
} rh_crowd;

// Start with `{graph}`. All of it lives in the graph's arena.
typedef struct rh_crowds {
  rh_wait_graph *graph;
  rh_node_list causes; // the absentees, or else the hosts and streams of one cycle, in its order
  rh_map by_plight;
  rh_map by_node;
  RH_VECTOR(rh_crowd *) all; // nearest to the cause first
} rh_crowds;

rh_status rh_crowds_gather(rh_crowds *crowds);

// NULL for a junction, or a node that may move.
rh_crowd *rh_crowd_of(const rh_crowds *crowds, const rh_wait_node *node);

// Moves a host or a stream out of its crowd, into a new one at the end.
rh_status rh_crowds_set_apart(rh_crowds *crowds, rh_wait_node *node);

// The hosts, streams and absentees that any of a crowd needs, once each.
rh_status rh_crowd_needs(const rh_crowds *crowds, const rh_crowd *crowd, rh_node_list *needs);

// "all_reduce on dp (line 12, step = 3)". Not for absentees.
rh_phrase rh_crowd_doing(const rh_crowd *crowd);

// "waits for device 3", or "was killed".
rh_status rh_crowd_add_state(const rh_crowds *crowds, const rh_crowd *crowd, rh_text *text);

static inline bool rh_crowd_is_absent(const rh_crowd *crowd) {
  return crowd->nodes.items[0]->kind == RH_NODE_ABSENTEE;
}

#endif

// The stuck nodes of a wait graph, gathered by the way in which they are stuck. Gathering also
// chooses the deadlock's causes and culprits, which deadlock_report.h then words.
#ifndef RH_MOCK_FINDINGS_WAIT_GROUPS_H
#define RH_MOCK_FINDINGS_WAIT_GROUPS_H

#include "base/device_ranges.h"
#include "mock/findings/wait_reason.h"

typedef RH_VECTOR(rh_wait_node *) rh_node_list;

typedef struct rh_stuck_group {
  rh_node_list nodes;
  rh_device_set devices;
  rh_wait_reason reason;
  rh_site last;        // with the reason's site, the range of their iterations
  bool gives_location; // the finding is placed at its call
} rh_stuck_group;

// Start with `{graph, noun}`. All of it lives in the graph's arena.
typedef struct rh_stuck_groups {
  rh_wait_graph *graph;
  const char *noun;    // "device" or "rank"
  rh_node_list causes; // the absent devices, or else the hosts and streams of one cycle, in order
  rh_device_set culprits; // the absent devices, or else those on the cycle that left the others
  rh_map by_reason;
  rh_map by_node;
  RH_VECTOR(rh_stuck_group *) all; // nearest to the cause first
} rh_stuck_groups;

rh_status rh_stuck_groups_gather(rh_stuck_groups *groups);

// Returns NULL for an AND or an OR node, and for a node that may move.
rh_stuck_group *rh_stuck_group_of(const rh_stuck_groups *groups, const rh_wait_node *node);

// Moves a host or a stream out of its group, into a new one at the end.
rh_status rh_stuck_groups_set_apart(rh_stuck_groups *groups, rh_wait_node *node);

// Finds the distinct hosts, streams and absent devices that the group waits for.
rh_status rh_stuck_group_needs(const rh_stuck_groups *groups, const rh_stuck_group *group,
                               rh_node_list *needs);

// "all_reduce on dp (line 12, step = 3)". Not for absent devices.
rh_short_string rh_stuck_group_format_call(const rh_stuck_group *group);

// "waits for device 3", or "was killed".
rh_status rh_stuck_group_add_state(const rh_stuck_groups *groups, const rh_stuck_group *group,
                                   rh_string_builder *text);

// "devices 0-2, stream main: all_reduce on dp (line 12) waits for device 3".
rh_status rh_stuck_group_add_line(const rh_stuck_groups *groups, const rh_stuck_group *group,
                                  rh_string_builder *text);

static inline bool rh_stuck_groups_form_cycle(const rh_stuck_groups *groups) {
  return groups->causes.items[0]->kind != RH_NODE_ABSENT_DEVICE;
}

static inline bool rh_stuck_group_is_absent(const rh_stuck_group *group) {
  return group->nodes.items[0]->kind == RH_NODE_ABSENT_DEVICE;
}

#endif

// The wait graph: an AND/OR graph of who waits for whom, from which a deadlock is proved.
#ifndef RH_MOCK_CHECKERS_WAIT_GRAPH_H
#define RH_MOCK_CHECKERS_WAIT_GRAPH_H

#include "mock/engine/call.h"

typedef enum rh_node_kind {
  RH_NODE_HOST,
  RH_NODE_STREAM,
  RH_NODE_ABSENT_DEVICE, // a device that will never do what is awaited of it
  RH_NODE_ALL, // an AND that many share, so that edges do not grow with the square of the devices
  RH_NODE_ANY, // an OR over the hosts of one device, or over its streams
} rh_node_kind;

// Later reasons are more severe.
typedef enum rh_absence {
  RH_ABSENT_FINISHED,
  RH_ABSENT_ISSUED_ALL,
  RH_ABSENT_NOT_RUN,
  RH_ABSENT_ABORTED,
  RH_ABSENT_KEPT_LOCK,
  RH_ABSENT_KILLED,
  RH_ABSENT_FROZEN,
} rh_absence;

typedef struct rh_wait_node {
  rh_node_kind kind;
  rh_device_id device;
  const rh_virtual_host *host; // of a stream too
  const rh_virtual_stream *stream;
  rh_absence absence;
  RH_VECTOR(struct rh_wait_node *) needs;
  RH_VECTOR(struct rh_wait_node *) needed_by;
  size_t unmet;
  bool may_move;    // if the hosts that are not blocked went on
  const void *mark; // for walks
} rh_wait_node;

static inline bool rh_is_and_or_node(const rh_wait_node *node) {
  return node->kind == RH_NODE_ALL || node->kind == RH_NODE_ANY;
}

typedef struct rh_wait_graph {
  rh_arena arena;
  const rh_engine *engine;
  rh_map by_object;
  RH_VECTOR(rh_wait_node *) nodes;
  bool is_running; // set by the caller if tasks are left; a node with no needs may then move
  bool is_deadlocked;
} rh_wait_graph;

// The caller frees the graph's arena.
rh_status rh_wait_graph_build(const rh_engine *engine, rh_wait_graph *graph);

#endif

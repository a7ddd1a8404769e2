// The critical path. Each time refers to the work that it waited for last, and the path is that
// chain, followed back from the end of the run. Nodes are reference-counted, so paths that can no
// longer be critical are freed.
#ifndef RH_MOCK_ENGINE_CRITICAL_PATH_H
#define RH_MOCK_ENGINE_CRITICAL_PATH_H

#include "base/map.h"
#include "rehearse/result.h"

// A kernel, a transfer or a sleep. Any time between it and its cause was the host's.
typedef struct rh_path_node {
  struct rh_path_node *cause;
  rh_nanoseconds end;
  rh_nanoseconds time;
  rh_site site;
  uint64_t history; // a hash of the thunks and times of the whole chain
  rh_device_id device;
  uint32_t references;
  uint32_t depth;
  uint32_t calls; // 0 for a single call; otherwise this is a sum, and `end` is not a real time
} rh_path_node;

typedef struct rh_caused_time {
  rh_nanoseconds time;
  rh_path_node
      *cause; // owned; NULL if nothing but a host came before, or if no critical path is kept
} rh_caused_time;

#define RH_PATH_RECENT_BITS 8

// All zero keeps no critical path.
typedef struct rh_critical_path {
  rh_arena *arena;
  const rh_result *result;
  rh_pool nodes;
  rh_path_node **sums;                            // by thunk, while a chain is being summed
  rh_path_node *last;                             // the node that ends last
  rh_path_node *recent[1 << RH_PATH_RECENT_BITS]; // by a hash
} rh_critical_path;

rh_status rh_critical_path_begin(rh_critical_path *critical_path, rh_arena *arena,
                                 const rh_result *result);

static inline uint64_t rh_path_history(uint32_t thunk, rh_caused_time start, rh_nanoseconds end) {
  const uint64_t before = start.cause ? start.cause->history : 0;
  return rh_mix(before + (uint64_t)start.time * 0x9e3779b97f4a7c15U +
                (uint64_t)end * 0xc2b2ae3d27d4eb4fU + thunk);
}

static inline bool rh_critical_path_is_sampled(const rh_critical_path *critical_path) {
  const rh_result *result = critical_path->result;
  return result->op_total > RH_OP_ROWS && result->ops.count < result->op_total;
}

// In a run too large to record whole, devices that have done the same share one chain. Returns the
// node that rh_critical_path_add would share, or NULL.
static inline rh_path_node *rh_critical_path_find(const rh_critical_path *critical_path,
                                                  uint64_t history) {
  rh_path_node *node = critical_path->recent[history >> (64 - RH_PATH_RECENT_BITS)];
  return node && node->history == history && rh_critical_path_is_sampled(critical_path) ? node
                                                                                        : NULL;
}

// Adds a node for that work. It stays valid until the next is added, and is NULL if no critical
// path is kept.
rh_status rh_critical_path_add(rh_critical_path *critical_path, const rh_site *site,
                               rh_device_id device, rh_caused_time start, rh_nanoseconds end,
                               rh_path_node **node);

// Frees a node that has no reference left, and the causes that only it referred to.
void rh_critical_path_drop(rh_critical_path *critical_path, rh_path_node *node);

// Moves a reference. Either node may be NULL.
static inline void rh_critical_path_refer(rh_critical_path *critical_path, rh_path_node **reference,
                                          rh_path_node *node) {
  rh_path_node *old = *reference;
  if (old == node)
    return;
  if (node)
    node->references++;
  *reference = node;
  if (old && --old->references == 0)
    rh_critical_path_drop(critical_path, old);
}

// Which of two nodes a path goes through if both would do. The order of simultaneous events plays
// no part in it.
static inline bool rh_path_node_outranks(const rh_path_node *a, const rh_path_node *b) {
  if (a->end != b->end)
    return a->end > b->end;
  if (a->time != b->time)
    return a->time < b->time;
  return a->history != b->history ? a->history < b->history : a->device.value < b->device.value;
}

static inline bool rh_caused_time_is_later(rh_caused_time a, rh_caused_time b) {
  if (a.time != b.time)
    return a.time > b.time;
  return a.cause && a.cause != b.cause && (!b.cause || rh_path_node_outranks(a.cause, b.cause));
}

static inline void rh_caused_time_set(rh_critical_path *critical_path, rh_caused_time *when,
                                      rh_caused_time other) {
  when->time = other.time;
  rh_critical_path_refer(critical_path, &when->cause, other.cause);
}

// Makes `*when` the later of the two.
static inline void rh_caused_time_advance(rh_critical_path *critical_path, rh_caused_time *when,
                                          rh_caused_time other) {
  if (rh_caused_time_is_later(other, *when))
    rh_caused_time_set(critical_path, when, other);
}

// Appends the path, which spans the result's whole time.
rh_status rh_critical_path_conclude(const rh_critical_path *critical_path, rh_arena *arena,
                                    rh_answers *answers);

#endif

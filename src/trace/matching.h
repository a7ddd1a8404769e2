// Which calls of different ranks belong together.
#ifndef RH_TRACE_MATCHING_H
#define RH_TRACE_MATCHING_H

#include "trace/trace.h"

// The calls of one collective, or a send and its receive.
typedef struct rh_matched_call {
  rh_trace_group *group;
  rh_trace_call *calls;           // linked by `next_in_match`
  const rh_call_signature *usual; // what most of them ask for
  uint32_t arrived;
  uint32_t expected; // from the ranks that left a trace
  bool has_missing;  // it needs a rank that left none
  bool disagrees;
  bool is_settled;   // the input shows that it is over
  bool is_doubtful;  // it looks finished, but more likely failed
  uint32_t foremost; // the ranks whose first unfinished call it is,
  bool has_begun;    // and whether the input says that one of those has started
  // In the last replay:
  uint32_t started;
  bool is_met;
} rh_matched_call;

// Calls that can play no part are left without one: those whose fellows are overwritten or came
// after a dump was taken, and those whose peer is unknown.
rh_status rh_matched_calls_find(rh_trace *trace);

// It cannot end.
static inline bool rh_matched_call_is_open(const rh_matched_call *meeting) {
  return !meeting->is_settled && !meeting->is_met;
}

void rh_matched_calls_drop_open(rh_trace *trace);

// Whether NCCL can match the two. Calls that only move bytes may differ in type.
bool rh_shapes_agree(const rh_call_signature *a, const rh_call_signature *b);

// The global rank at the other end of a send or a receive.
static inline uint32_t rh_call_peer(const rh_trace_call *call) {
  return call->group->members.items[call->shape->root].rank;
}

#endif

// Finds which calls of different ranks belong together: collectives by their group and sequence
// number, and sends and receives by their order.
#ifndef RH_TRACE_MATCHING_H
#define RH_TRACE_MATCHING_H

#include "trace/trace.h"

// The calls of one collective, or a send and its receive.
typedef struct rh_trace_match {
  rh_trace_group *group;
  rh_trace_event *calls;          // linked by `next_in_match`, the last to be added first
  const rh_call_signature *usual; // what most of them ask for
  rh_nanoseconds transfer;        // if the source has times; it includes waits for untraced members
  uint32_t index;                 // for tables of what others work out about matches
  uint32_t arrived;
  uint32_t expected; // from the ranks that left a trace
  bool has_missing;  // it needs a rank that left none
  bool disagrees;
  bool is_settled;  // the input shows that it is over
  bool is_doubtful; // it looks finished, but more likely failed
} rh_trace_match;

#define RH_EACH_MATCHED(call, match) \
  for (rh_trace_event *call = (match)->calls; call; call = call->next_in_match)

// Start with `{trace}`.
typedef struct rh_matcher {
  rh_trace *trace;
  rh_map matches;
  rh_map channels;
  size_t peerless; // sends and receives that were left out
} rh_matcher;

// Adds a call to its match. Each rank's calls on a group must come in their order.
rh_status rh_matcher_add(rh_matcher *matcher, rh_trace_event *call);

// Whether no rank can finish the call before all have started it.
bool rh_call_needs_all_ranks(const rh_call_signature *signature);

// Sets the `transfer` of a match that has all its calls.
void rh_trace_match_measure(const rh_trace *trace, rh_trace_match *match);

// Matches all events that have a group, and finds which matches are settled. A call gets no
// match if its peer is unknown, or if the others' calls were overwritten or came after their dumps.
rh_status rh_trace_match_calls(rh_trace *trace);

// Leaves the match's calls out, as if they had finished. It stays in the trace's list until
// rh_trace_prune_matches, which keeps the indices of the others.
void rh_trace_match_drop(rh_trace_match *match);
void rh_trace_prune_matches(rh_trace *trace);

#endif

// Transfers that share links. Each is a flow that would take a known time alone. On a link that is
// asked for more than it can carry, all flows are slowed to one fraction of their own speed, and
// what a flow cannot use there goes to the others: max-min fairness. Flows that are never slowed,
// which is most, cost no event and no search.
//
// No speed depends on the order in which the flows of one moment come and go, or on that of links.
// Links are settled once, at the end of the moment, in rounds that treat them all alike.
#ifndef RH_SIM_NETWORK_FLOW_NETWORK_H
#define RH_SIM_NETWORK_FLOW_NETWORK_H

#include "mock/engine/engine.h"

// One direction of a link.
typedef struct rh_link {
  struct rh_link_share *shares;
  double byte_time;      // in nanoseconds
  double asked;          // by its flows at their own speed; 1 is all that it has
  double used;           // by them at their present speed
  double fair_speed;     // that it gives its flows in this round, or 0 if it takes no part
  double bytes;          // that it has carried
  rh_nanoseconds shared; // for how long it was short; while it is, less the time when that began
  uint32_t limited;      // flows whose speed it sets
  uint32_t settling;     // in which it was last looked at,
  uint8_t visits;        // and how often
  bool is_short;
  bool is_unsettled;
} rh_link;

// A flow's use of one link.
typedef struct rh_link_share {
  rh_link *link;
  struct rh_flow *flow;
  struct rh_link_share *next;
  struct rh_link_share **back;
  double demand;    // nanoseconds of the link's time; once started, a fraction of the link
  bool is_limiting; // the link sets the flow's speed, perhaps with others
} rh_link_share;

typedef struct rh_flow {
  rh_task *end;
  double wire_end; // at its present speed
  double latency;
  double speed;           // 1 is as if alone
  uint32_t heap_position; // from 1, among the slowed
  uint32_t share_count;   // 0 once it is off the wire
  uint8_t size_class;
  bool is_timed;    // it takes its share of links, but ends on time whatever its speed
  bool is_changing; // in this round
  bool is_overdue;  // `end` has come, and waits to be scheduled again
  rh_link_share shares[];
} rh_flow;

// Start with `{.engine = engine}`.
typedef struct rh_network {
  rh_engine *engine;
  rh_pool flows[32]; // by the logarithm of their room for shares
  rh_pool alarms;
  RH_VECTOR(rh_flow *) slowed; // a heap, by `wire_end`
  RH_VECTOR(rh_link *) unsettled;
  RH_VECTOR(rh_flow *) changing;
  rh_task settling;
  rh_nanoseconds alarm_time;
  bool has_alarm;
  uint32_t settlings;
} rh_network;

// A flow that will use at most `most_links`.
rh_status rh_flow_create(rh_network *network, size_t most_links, rh_flow **flow);

// Adds to what the flow asks of a link, and returns its share of that.
static inline rh_link_share *rh_flow_load(rh_flow *flow, rh_link *link, double time) {
  rh_link_share *share = link->shares;
  if (share && share->flow == flow) {
    share->demand += time;
    return share;
  }
  share = &flow->shares[flow->share_count++];
  *share = (rh_link_share){link, flow, link->shares, &link->shares, time};
  if (share->next)
    share->next->back = &share->next;
  link->shares = share;
  return share;
}

// Puts a loaded flow on the wire. Alone it stays for `wire_time`, or for as long as its busiest
// link needs, and `end` is scheduled `latency` after that.
rh_status rh_flow_start(rh_network *network, rh_flow *flow, rh_nanoseconds start, double wire_time,
                        double latency, rh_task *end);

// For the flow's `end` to call first. If it was slowed, it is not over, and `end` will run again.
// Otherwise the flow is freed.
rh_status rh_flow_finish(rh_network *network, rh_flow *flow, bool *is_over);

#endif

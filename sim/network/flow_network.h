// A flow-level model of transfers that share links. Each transfer is a flow that would take a known
// time alone. On a saturated link all flows are slowed to one fraction of their own speed, and what
// a flow cannot use goes to the others (max-min fairness). A flow that is never slowed costs no
// extra event.
//
// Links are rebalanced once for each simulated time, after its last event, in rounds that treat all
// links alike. So no speed depends on the order of simultaneous events, or on that of links.
//
// These invariants are asserted:
// 1. A link's `requested`, `used` and `bottlenecked_flows` are sums over its list of demands. The
// sums are exact, so they return to 0 with the last flow.
// 2. A flow's speed is in (0, 1], and a flow below 1 is in the heap until it releases its links.
// 3. A flow has no more demands than it was created for.
#ifndef RH_SIM_NETWORK_FLOW_NETWORK_H
#define RH_SIM_NETWORK_FLOW_NETWORK_H

#include "mock/engine/engine.h"

// One direction of a link.
typedef struct rh_link {
  struct rh_link_demand *demands;
  struct rh_priced_transfer *lone; // it has the link to itself with no flow, until `lone_until`
  rh_nanoseconds lone_until;
  double bytes;      // the total that it has carried
  double byte_time;  // in nanoseconds
  double requested;  // what its flows would use at full speed; 1 is its capacity
  double used;       // what they use at their present speed
  double fair_speed; // the speed that it gives its flows in this round, or 0 if it is not dirty
  rh_nanoseconds saturated_time; // the total of the saturated periods that have ended
  rh_nanoseconds saturated_since;
  uint32_t bottlenecked_flows; // how many flows have their speed set by this link
  uint32_t last_rebalance;     // the rebalance that last reviewed it
  uint8_t visits;              // how often that rebalance reviewed it before
  bool is_saturated;
  bool is_dirty;
} rh_link;

// A flow's use of one link.
typedef struct rh_link_demand {
  rh_link *link;
  struct rh_flow *flow;
  struct rh_link_demand *next;
  struct rh_link_demand **previous_next;
  double amount; // nanoseconds of the link's time; once started, a fraction of the link
  double bytes;
  bool is_bottleneck; // the link sets the flow's speed, perhaps with others
} rh_link_demand;

typedef struct rh_flow {
  rh_task *end;
  double wire_end; // when its last byte is sent, at its present speed
  double latency;
  double speed;           // 1 is as if alone
  uint32_t heap_position; // its place in the heap, from 1; 0 if it is not there
  uint32_t demand_count;  // 0 once it has released its links
  uint8_t size_class;
  bool has_fixed_duration; // it loads its links, but ends on time whatever its speed
  bool is_changing;        // it is in `changing_flows`
  bool is_overdue;         // `end` has come, and waits to be scheduled again
  rh_link_demand demands[];
} rh_flow;

// Start with `{.engine = engine}`.
typedef struct rh_network {
  rh_engine *engine;
  rh_pool flows[32]; // indexed by the logarithm of a flow's room for demands
  rh_pool timers;
  RH_VECTOR(rh_flow *) slowed; // a heap, by `wire_end`
  RH_VECTOR(rh_link *) dirty_links;
  RH_VECTOR(rh_flow *) changing_flows;
  rh_task rebalance_task;
  rh_nanoseconds timer_time;
  bool has_timer;
  uint32_t rebalance_count;
} rh_network;

// Creates a flow that will use at most `most_links`.
rh_status rh_flow_create(rh_network *network, size_t most_links, rh_flow **flow);

// Gives the flow one more demand on a link. A flow is loaded and started before the next is
// created.
static inline rh_link_demand *rh_flow_add_demand(rh_flow *flow, rh_link *link, double time,
                                                 double bytes) {
  rh_link_demand *demand = &flow->demands[flow->demand_count++];
  *demand = (rh_link_demand){link, flow, link->demands, &link->demands, time, bytes};
  if (demand->next)
    demand->next->previous_next = &demand->next;
  link->demands = demand;
  return demand;
}

// Adds `time` and `bytes` to the flow's latest demand on a link, or gives it its first.
static inline rh_link_demand *rh_flow_load(rh_flow *flow, rh_link *link, double time,
                                           double bytes) {
  rh_link_demand *demand = link->demands;
  if (!demand || demand->flow != flow)
    return rh_flow_add_demand(flow, link, time, bytes);
  demand->amount += time;
  demand->bytes += bytes;
  return demand;
}

// Starts a loaded flow. Alone it sends for `wire_time`, or for as long as its busiest link needs,
// and `end` is scheduled `latency` after that.
rh_status rh_flow_start(rh_network *network, rh_flow *flow, rh_nanoseconds start, double wire_time,
                        double latency, rh_task *end);

// The same for a transfer that has been alone so far, whose `end` is scheduled already.
rh_status rh_flow_adopt(rh_network *network, rh_flow *flow, rh_nanoseconds start, double wire_time,
                        double latency, rh_task *end);

// Frees a flow that was loaded, in place of starting it.
void rh_flow_discard(rh_network *network, rh_flow *flow);

// The flow's `end` calls this first. If the flow was slowed, it is not over, and `end` will run
// again. Otherwise the flow is freed.
rh_status rh_flow_finish(rh_network *network, rh_flow *flow, bool *is_over);

// The total time so far for which the link's flows requested more than its capacity.
rh_nanoseconds rh_link_saturated_time(const rh_network *network, const rh_link *link);

#endif

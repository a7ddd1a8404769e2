// A min-heap of the slowed flows, by `wire_end`. Unlike the event queue, it lets a time change.
#ifndef RH_SIM_NETWORK_FLOW_HEAP_H
#define RH_SIM_NETWORK_FLOW_HEAP_H

#include "sim/network/flow_network.h"

// Adds the flow, or moves it after its `wire_end` has changed.
rh_status rh_flow_heap_place(rh_network *network, rh_flow *flow);

void rh_flow_heap_remove_first(rh_network *network);

#endif

// How long work takes on a machine, from latencies and bandwidths. Each transfer is priced as if it
// had its links to itself. docs/simulator.md gives the formulae.
#ifndef RH_SIM_COST_H
#define RH_SIM_COST_H

#include "mock/match.h"
#include "sim/machine.h"

// How a clique lies on the nodes.
typedef struct rh_spread {
  uint32_t ranks;
  uint32_t nodes;
  uint32_t fewest; // ranks on one node
  uint32_t most;
} rh_spread;

rh_spread rh_spread_of(const rh_machine *machine, const rh_device_list *devices);

bool rh_same_node(const rh_machine *machine, rh_device_id a, rh_device_id b);

// Both in nanoseconds.
double rh_kernel_cost(const rh_machine *machine, const rh_operation *operation);
double rh_transfer_cost(const rh_machine *machine, const rh_match *match, const rh_spread *spread);

#endif

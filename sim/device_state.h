// What the simulator keeps for each device: where it is, its links, and how its time was spent.
#ifndef RH_SIM_DEVICE_STATE_H
#define RH_SIM_DEVICE_STATE_H

#include "sim/cost/cost.h"
#include "sim/network/flow_network.h"

typedef struct rh_duplex {
  rh_link out;
  rh_link in;
  rh_link_id id;
  double slowness;
} rh_duplex;

// The length of the union of intervals that may overlap.
typedef struct rh_coverage {
  rh_nanoseconds total;
  rh_nanoseconds counted_to;
  uint32_t open;
} rh_coverage;

typedef struct rh_station {
  rh_coverage computing;
  rh_coverage busy; // computing or transferring
  rh_device_id id;
  rh_position position;
  rh_duplex *nic;
  rh_duplex *leaf; // NULL if the spine cannot be a bottleneck
  rh_duplex port;
} rh_station;

// The price of the latest message of one reach. Most are like the one before.
typedef struct rh_quote {
  uint64_t bytes;
  rh_price price;
} rh_quote;

typedef struct rh_method_tally {
  uint64_t counted; // the latest transfer, so that each counts once
  uint64_t transfers[RH_ALGORITHM_COUNT][RH_PROTOCOL_COUNT];
} rh_method_tally;

typedef struct rh_simulation {
  const rh_machine *machine;
  rh_arena *arena;
  rh_network network;
  RH_VECTOR(rh_station *) stations;
  RH_VECTOR(rh_duplex *) links;
  rh_map shared_links; // NICs and leaves, by id
  rh_map placements;   // by device list
  bool has_narrow_spine;
  rh_quote quotes[RH_REACH_NETWORK + 1];
  rh_method_tally *tallies; // by thunk
  uint64_t transfers;
} rh_simulation;

static inline rh_simulation *rh_simulation_of(const rh_world *world) {
  return world->state.model;
}

// The world model's `open` and `open_device`.
rh_status rh_simulation_open(rh_world *world);
rh_status rh_station_open(rh_world *world, rh_virtual_device *device);

// Intervals must open and close in order of time; of one that does not, the past is left out.
static inline void rh_coverage_open(rh_coverage *coverage, rh_nanoseconds time) {
  if (coverage->open++ == 0)
    coverage->counted_to = RH_GREATER(coverage->counted_to, time);
}

static inline void rh_coverage_close(rh_coverage *coverage, rh_nanoseconds time) {
  coverage->open--;
  coverage->total += RH_GREATER(time - coverage->counted_to, 0);
  coverage->counted_to = RH_GREATER(coverage->counted_to, time);
}

#endif

// What the simulator keeps for each device: where it is, its links, and how its time was spent.
#ifndef RH_SIM_DEVICE_STATE_H
#define RH_SIM_DEVICE_STATE_H

#include "sim/cost/cost.h"
#include "sim/network/flow_network.h"

typedef struct rh_link_pair {
  rh_link out;
  rh_link in;
  rh_link_id id;
  double slowness;
} rh_link_pair;

// The length of the union of intervals that may overlap.
typedef struct rh_busy_time {
  rh_nanoseconds total;
  rh_nanoseconds counted_to;
  uint32_t open;
} rh_busy_time;

typedef struct rh_sim_device {
  rh_busy_time computing;
  rh_busy_time busy; // computing or transferring
  rh_device_id id;
  rh_position position;
  rh_link_pair *nic;
  rh_link_pair *leaf; // NULL if the spine cannot be a bottleneck
  rh_link_pair port;
} rh_sim_device;

// The price of the latest message of one reach. Most are like the one before.
typedef struct rh_cached_cost {
  uint64_t bytes;
  rh_transfer_cost price;
} rh_cached_cost;

typedef struct rh_method_tally {
  uint64_t counted; // the latest transfer, so that each counts once
  uint64_t transfers[RH_ALGORITHM_COUNT][RH_PROTOCOL_COUNT];
} rh_method_tally;

typedef struct rh_simulation {
  const rh_machine *machine;
  rh_arena *arena;
  rh_network network;
  RH_VECTOR(rh_sim_device *) stations;
  RH_VECTOR(rh_link_pair *) links;
  rh_map shared_links; // NICs and leaves, by id
  rh_map placements;   // by device list
  bool has_narrow_spine;
  rh_cached_cost quotes[RH_REACH_NETWORK + 1];
  rh_method_tally *tallies; // by thunk
  uint64_t transfers;
} rh_simulation;

static inline rh_simulation *rh_simulation_of(const rh_engine *engine) {
  return engine->state.model;
}

// The engine model's `open` and `open_device`.
rh_status rh_simulation_open(rh_engine *engine);
rh_status rh_sim_device_open(rh_engine *engine, rh_virtual_device *device);

// Intervals must open and close in order of time; of one that does not, the past is left out.
static inline void rh_busy_time_open(rh_busy_time *coverage, rh_nanoseconds time) {
  if (coverage->open++ == 0)
    coverage->counted_to = RH_MAX_OF(coverage->counted_to, time);
}

static inline void rh_busy_time_close(rh_busy_time *coverage, rh_nanoseconds time) {
  coverage->open--;
  coverage->total += RH_MAX_OF(time - coverage->counted_to, 0);
  coverage->counted_to = RH_MAX_OF(coverage->counted_to, time);
}

#endif

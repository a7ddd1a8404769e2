// The state of one simulated run: its devices, their links, and the time that each device was busy.
#ifndef RH_SIM_MODEL_SIMULATION_H
#define RH_SIM_MODEL_SIMULATION_H

#include <assert.h>

#include "runtime/fold/fold.h"
#include "sim/cost/cost.h"
#include "sim/gpu/occupancy.h"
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
  rh_shared_gpu gpu;
} rh_sim_device;

// The cost of the latest message of one scope, kept because most messages repeat its size.
typedef struct rh_cached_cost {
  uint64_t bytes;
  rh_transfer_cost cost;
} rh_cached_cost;

typedef struct rh_method_counts {
  uint64_t last_transfer; // the latest transfer counted, so that each counts once for a thunk
  uint64_t transfers[RH_ALGORITHM_COUNT][RH_PROTOCOL_COUNT];
  rh_margins margins; // the widest of those transfers'
} rh_method_counts;

// What the simulator keeps in a fold. See link_classes.h.
typedef struct rh_fold_links {
  rh_partition *partitions[RH_LINK_LEAF + 1]; // NULL for ports, and for leaves that play no part
  void *scratch;
} rh_fold_links;

typedef struct rh_simulation {
  const rh_machine *machine;
  rh_arena *arena;
  rh_network network;
  RH_VECTOR(rh_sim_device *) devices;
  RH_VECTOR(rh_link_pair *) links;
  rh_map shared_links; // NICs and leaves, by id
  rh_map ring_orders;  // by device list
  rh_map class_loads;  // of a folded run, by member and exchange
  bool has_spine_links;
  bool shares_gpus; // if not, no kernel could be slowed, and the next two are unused
  rh_shared_gpus gpus;
  rh_channel_counter channel_counter;
  rh_cached_cost last_costs[RH_SCOPE_NETWORK + 1];
  rh_method_counts *method_counts; // by thunk
  uint64_t transfers;
  struct rh_compiled_run *compiled_run; // or NULL
} rh_simulation;

static inline rh_simulation *rh_simulation_of(const rh_engine *engine) {
  return engine->state.model;
}

// These serve the timing model's `open` and `open_device`.
rh_status rh_simulation_open(rh_engine *engine);
rh_status rh_sim_device_open(rh_engine *engine, rh_virtual_device *device);

// Counts the transfer that is beginning for one of its thunks. It stands for `weight`.
static inline void rh_count_method(rh_simulation *sim, uint32_t thunk, rh_method method,
                                   rh_margins margins, uint32_t weight) {
  rh_method_counts *counts = &sim->method_counts[thunk];
  counts->margins = rh_wider_margins(counts->margins, margins);
  counts->transfers[method.algorithm][method.protocol] +=
      counts->last_transfer != sim->transfers + 1 ? weight : 0;
  counts->last_transfer = sim->transfers + 1;
}

bool rh_has_spine_links(const rh_machine *machine);

// A GPU that stripes over several NICs is slowed by any of them.
bool rh_fault_slows(const rh_machine *machine, const rh_fault *fault, rh_link_id link);

// How many times slower than the others of its kind a link is. `job` may be NULL.
double rh_slowness_of(const rh_machine *machine, const rh_job *job, rh_link_id link);

// In a folded run, the representative of the device with that flattened id.
rh_sim_device *rh_sim_device_for(const rh_engine *engine, uint32_t flattened_id);

static inline rh_link_pair *rh_link_of(rh_sim_device *sim_device, rh_link_kind kind) {
  return kind == RH_LINK_NVLINK ? &sim_device->port
         : kind == RH_LINK_NIC  ? sim_device->nic
                                : sim_device->leaf;
}

// Intervals open and close in order of time. If one opens in the past, that part is not counted.
static inline void rh_busy_time_open(rh_busy_time *busy, rh_nanoseconds time) {
  if (busy->open++ == 0)
    busy->counted_to = RH_MAX_OF(busy->counted_to, time);
}

static inline void rh_busy_time_close(rh_busy_time *busy, rh_nanoseconds time) {
  assert(busy->open > 0);
  busy->open--;
  busy->total += RH_MAX_OF(time - busy->counted_to, 0);
  busy->counted_to = RH_MAX_OF(busy->counted_to, time);
}

#endif

// The algorithm, protocol and channels that NCCL would choose for a collective. NCCL takes what its
// own tuning model makes cheapest. That model is not the true time, so measured curves jump where
// it switches.
#ifndef RH_SIM_COST_NCCL_TUNING_H
#define RH_SIM_COST_NCCL_TUNING_H

#include "sim/cost/cost.h"

typedef struct rh_call_tuning {
  rh_method method;
  double channels; // rings or trees that share the data
} rh_call_tuning;

// The layout has at least two ranks.
rh_call_tuning rh_tune_collective(const rh_machine *machine, const rh_layout *layout,
                                  const rh_collective_desc *collective);

// The channels of a large transfer inside one domain.
double rh_domain_channels(const rh_machine *machine);

// How many times the data goes round a ring.
static inline double rh_ring_laps(rh_thunk_kind kind) {
  return kind == RH_THUNK_ALL_REDUCE ? 2 : 1;
}

// What `ranks` GPUs of a domain can each send to the others, as a share of `nvlink.bandwidth`.
static inline double rh_mesh_share(const rh_machine *machine, double ranks) {
  return machine->fabric == RH_FABRIC_MESH ? RH_MIN_OF(ranks / machine->gpus_per_node, 1) : 1;
}

#endif

// How long work takes on a healthy machine that does nothing else. sim/network/flow_network.h slows
// transfers that share a link. Times are in nanoseconds, and docs/machines.md gives the formulae.
#ifndef RH_SIM_COST_COST_H
#define RH_SIM_COST_COST_H

#include "sim/cost/margins.h"

// A collective whose ranks all do the same: any but a permute or a ragged all-to-all.
typedef struct rh_collective_desc {
  rh_thunk_kind kind;
  rh_type type;
  rh_reduction op;
  double bytes;     // nccl-tests' size: the larger of a rank's input and output
  rh_method forced; // what the call forces, which overrides the machine
} rh_collective_desc;

// How far a message goes.
typedef enum rh_link_scope {
  RH_SCOPE_SELF,
  RH_SCOPE_DOMAIN,
  RH_SCOPE_NETWORK,
} rh_link_scope;

// A transfer takes `latency + wire_time` from when its last rank has started it.
typedef struct rh_transfer_cost {
  rh_method method;
  double latency;   // the part that a busy link does not lengthen
  double wire_time; // the part that it does
  double inflation; // bytes on the wire for each byte of payload, counted against the link rates
  double nic_time;  // how long each of its messages keeps a NIC busy, beside its bytes
  rh_margins margins;
} rh_transfer_cost;

static inline double rh_wire_share(const rh_transfer_cost *cost) {
  return cost->wire_time > 0 ? 1 / (1 + cost->latency / cost->wire_time) : 0;
}

rh_transfer_cost rh_collective_cost(const rh_machine *machine, const rh_layout *layout,
                                    const rh_collective_desc *collective);

// A send with its receive. Permutes and ragged all-to-alls are costed as their messages.
rh_transfer_cost rh_message_cost(const rh_machine *machine, rh_link_scope scope, double bytes);

// The most that all transfers together get from one direction of a NIC, in bytes a second.
double rh_nic_rate(const rh_machine *machine);

// What a host spends to enqueue one kernel, wait, call or group. `messages` counts the sends and
// receives in it, with two for each rank of an all-to-all.
double rh_launch_cost(const rh_machine *machine, uint64_t messages);

double rh_kernel_cost(const rh_machine *machine, const rh_operation *operation);

#endif

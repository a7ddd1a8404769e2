#ifndef RH_SIM_MACHINE_H
#define RH_SIM_MACHINE_H

#include "document/document.h"
#include "expression/names.h"
#include "rehearse/sim.h"
#include "sim/method.h"
#include "sim/topology.h"

// Times are in nanoseconds, and rates per second. docs/machines.md says what each figure means.
struct rh_machine {
  const char *name;
  double gpus_per_node;
  double gpus_in_use; // of a node's; 0 is all
  double launch_time;
  double gpus_per_thread;
  double flops;
  double memory_bandwidth;
  double kernel_time;
  double latency;
  double nvlink_hop_latency;
  double nvlink_bandwidth;
  double switch_reduction_bandwidth;
  double switch_reduction_latency;
  double nodes_per_domain;
  double nic_count;
  double nic_hop_latency;
  double nic_bandwidth;
  double nodes_per_leaf;
  double has_rails;
  double oversubscription;
  double measured_devices;
  double measured_nodes;
  rh_method forced;
  rh_wiring wiring;
};

// Reads a scenario's `machine`: a preset's name, a file beside the scenario, or a map whose figures
// may use `constants`. NULL is the default machine.
rh_status rh_machine_read(rh_context *context, const rh_document *document, const rh_node *node,
                          const rh_constants *constants, const rh_machine **machine);

// How a job uses a machine. A zero or NULL leaves that as the machine has it.
typedef struct rh_machine_use {
  uint32_t gpus_per_node; // fewer than a node has leaves the rest idle; more makes the node larger
  uint32_t gpus_per_thread;
  const char *algorithm;
  const char *protocol;
} rh_machine_use;

// The context owns the copy.
rh_status rh_machine_adapt(rh_context *context, const rh_machine *machine, rh_machine_use use,
                           const rh_machine **adapted);

// All its figures, as one JSON object. They are in the units of a machine file, so that it is one.
rh_status rh_machine_describe(rh_context *context, const rh_machine *machine, const char **json);

#endif

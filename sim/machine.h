#ifndef RH_SIM_MACHINE_H
#define RH_SIM_MACHINE_H

#include "document/document.h"
#include "expression/names.h"
#include "rehearse/sim.h"

// Times are in nanoseconds, and rates per second. docs/simulator.md says what each figure means.
struct rh_machine {
  const char *name;
  double gpus_per_node;
  double launch_time;
  double flops;
  double memory_bandwidth;
  double kernel_time;
  double latency;
  double nvlink_hop_latency;
  double nvlink_bandwidth;
  double switch_reduction_bandwidth;
  double switch_reduction_latency;
  double nic_count;
  double nic_hop_latency;
  double nic_bandwidth;
};

// Reads a scenario's `machine`: a preset's name, a file beside the scenario, or a map whose figures
// may use `constants`. NULL is the default machine.
rh_status rh_machine_read(rh_context *context, const rh_document *document, const rh_node *node,
                          const rh_constants *constants, const rh_machine **machine);

// All its figures, as one JSON object. They are in the units of a machine file, so that it is one.
rh_status rh_machine_describe(rh_context *context, const rh_machine *machine, const char **json);

#endif

// Makes a machine file of NCCL's topology XML: a preset, and the figures that the XML tells.
#ifndef RH_IMPORT_NCCL_TOPOLOGY_MACHINE_H
#define RH_IMPORT_NCCL_TOPOLOGY_MACHINE_H

#include "base/text.h"
#include "rehearse/sim.h"

typedef struct rh_topology_machine {
  const char *file; // YAML, with the notes as comments
  uint32_t gpus;
  RH_VECTOR(const char *) notes; // a summary, and then what the XML did not tell
} rh_topology_machine;

// All of `machine` lives in `arena`.
rh_status rh_topology_to_machine(rh_arena *arena, const char *path, const char *text, size_t size,
                                 rh_topology_machine *machine);

// From now on the context takes such a file wherever it takes a machine's.
void rh_context_accept_topologies(rh_context *context);

#endif

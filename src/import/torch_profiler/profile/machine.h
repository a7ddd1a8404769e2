// The machine that the traces ran on, as far as they show it.
#ifndef RH_IMPORT_TORCH_PROFILER_PROFILE_MACHINE_H
#define RH_IMPORT_TORCH_PROFILER_PROFILE_MACHINE_H

#include "import/torch_profiler/profile/profile.h"

typedef struct rh_traced_machine {
  const char *gpu;    // empty if no trace names it
  const char *preset; // that GPU's, or else the default one
  bool is_preset_of_gpu;
  uint32_t preset_gpus_per_node;
  uint32_t gpus_per_node; // that the job used
  bool are_nodes_assumed;
  rh_nanoseconds launch_time; // the preset's
} rh_traced_machine;

// `gpus_per_node` is what the user said, or 0.
rh_status rh_traced_machine_find(const rh_profile *profile, uint32_t gpus_per_node,
                                 rh_traced_machine *machine);

#endif

// Imports the PyTorch profiler's traces of one job. docs/profiler.md gives the method.
#ifndef RH_IMPORT_TORCH_PROFILER_TORCH_PROFILER_H
#define RH_IMPORT_TORCH_PROFILER_TORCH_PROFILER_H

#include "import/imported.h"
#include "import/torch_profiler/kineto/load.h"
#include "import/torch_profiler/profile/machine.h"
#include "import/torch_profiler/profile/measured.h"
#include "import/torch_profiler/profile/result.h"
#include "import/torch_profiler/to_scenario/programs.h"

// All of it lives in the arena that it was made in.
typedef struct rh_profile_import {
  rh_profile profile;
  rh_traced_machine machine;
  rh_programs programs;
  rh_measured_run measured;
  rh_nanoseconds exact; // the run's time by the simulator's rules, with no time rounded

  // These two come with the scenario.
  rh_imported imported;
  rh_nanoseconds replayed; // its time with `measured=1`
} rh_profile_import;

// Matches the ranks' calls, and finds what was measured. `gpus_per_node` is the user's, or 0.
rh_status rh_profile_analyse(rh_arena *arena, const rh_profile_job *job, uint32_t gpus_per_node,
                             rh_profile_import *import);

rh_status rh_profile_make_scenario(rh_profile_import *import, const char *name);

#endif

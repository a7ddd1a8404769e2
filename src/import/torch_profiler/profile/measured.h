// Sums up what the traces measured: transfers by shape, steps, and who came late.
#ifndef RH_IMPORT_TORCH_PROFILER_PROFILE_MEASURED_H
#define RH_IMPORT_TORCH_PROFILER_PROFILE_MEASURED_H

#include "import/torch_profiler/profile/profile.h"
#include "runtime/result/measured.h"

// Starts from a zeroed run.
rh_status rh_profile_measure(const rh_profile *profile, uint32_t gpus_per_node,
                             rh_measured_run *run);

#endif

// Brings the ranks' times onto one clock, on which the first launch is at 0.
#ifndef RH_IMPORT_TORCH_PROFILER_PROFILE_CLOCKS_H
#define RH_IMPORT_TORCH_PROFILER_PROFILE_CLOCKS_H

#include "import/torch_profiler/profile/groups.h"

// Ranks start a collective when they like, but end it together, so the ends show how far their
// hosts' clocks are apart. Gives the largest correction, and sets the profile's `time`.
rh_status rh_profile_align_clocks(rh_profile *profile, rh_nanoseconds *largest);

#endif

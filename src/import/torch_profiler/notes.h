// Says what an import assumed or left out.
#ifndef RH_IMPORT_TORCH_PROFILER_NOTES_H
#define RH_IMPORT_TORCH_PROFILER_NOTES_H

#include "import/torch_profiler/profile/machine.h"
#include "import/torch_profiler/to_scenario/programs.h"

// `clock_shift` is the largest correction of a clock.
rh_status rh_profile_add_notes(rh_profile *profile, const rh_programs *programs,
                               const rh_traced_machine *machine, rh_nanoseconds clock_shift);

#endif

// Writes a profile as a scenario.
#ifndef RH_IMPORT_TORCH_PROFILER_TO_SCENARIO_WRITE_SCENARIO_H
#define RH_IMPORT_TORCH_PROFILER_TO_SCENARIO_WRITE_SCENARIO_H

#include "import/torch_profiler/profile/machine.h"
#include "import/torch_profiler/to_scenario/programs.h"
#include "scenario/builder.h"

// Gives each clique the name that the scenario has for it.
void rh_profile_name_world(rh_profile *profile);

// Builds all but the name and description into a zeroed tree, with times as coarse as will still
// replay the run. `replayed` is how long they make it take.
rh_status rh_profile_write_scenario(rh_profile *profile, const rh_programs *programs,
                                    const rh_traced_machine *machine, rh_nanoseconds exact,
                                    rh_tree *tree, rh_nanoseconds *replayed);

#endif

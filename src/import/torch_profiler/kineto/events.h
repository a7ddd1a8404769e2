// Gives an event to each wait for an op that is no longer the last of its stream.
#ifndef RH_IMPORT_TORCH_PROFILER_KINETO_EVENTS_H
#define RH_IMPORT_TORCH_PROFILER_KINETO_EVENTS_H

#include "import/torch_profiler/profile/profile.h"

// An event is recorded as late as can be, just before the stream's next op, and its number is used
// again once its last wait has been issued. So the iterations of a loop use the same few.
rh_status rh_timeline_allocate_events(rh_arena *scratch, rh_profile_rank *rank);

#endif

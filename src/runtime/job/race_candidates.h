// Which buffers could race at all. Most cannot, and then looking for races costs nothing.
#ifndef RH_RUNTIME_JOB_RACE_CANDIDATES_H
#define RH_RUNTIME_JOB_RACE_CANDIDATES_H

#include "runtime/job/job.h"

// Sets `races_across` and `races_in_group` of each buffer, and `is_watched`, `is_tracked`
// and `shares_communicator` of each thunk. The dataflow must have been analysed.
rh_status rh_find_race_candidates(rh_job *job, rh_arena *scratch);

#endif

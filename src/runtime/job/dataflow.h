// Follows values from buffer to buffer through a job's thunks, to learn this of each buffer:
//
//   affects_control_flow  whether a branch, a loop or a ragged size depends on it, so that even
//                         the simulator has to hold its values
//   is_observed           whether control flow or an expectation depends on it
//   is_tracked            whether it is observed, and could hold elements that nothing wrote
//   terms                 the most values in one sum, product or average that flows into it, or 0
//   feeds_rounding        whether it is of floats, and it or a buffer that it flows into has terms
#ifndef RH_RUNTIME_JOB_DATAFLOW_H
#define RH_RUNTIME_JOB_DATAFLOW_H

#include "runtime/job/job.h"

rh_status rh_dataflow_analyze(rh_job *job, rh_arena *scratch);

#endif

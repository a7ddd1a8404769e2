// Finds which calls each of NCCL's kernels carries out, from the operators around its launch.
#ifndef RH_IMPORT_TORCH_PROFILER_KINETO_CALL_RANGES_H
#define RH_IMPORT_TORCH_PROFILER_KINETO_CALL_RANGES_H

#include "import/torch_profiler/kineto/timeline.h"

rh_status rh_timeline_find_calls(rh_rank_timeline *timeline);

// Once the calls are found, says whether an API call is part of launching a kernel of NCCL's.
bool rh_is_inside_nccl_launch(const rh_kineto_events *capture, const rh_api_event *api);

#endif

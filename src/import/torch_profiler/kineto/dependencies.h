// Finds what each op waited for on other streams, and what each sync did.
//
// Few traces name the event of a cudaStreamWaitEvent, so most edges are inferred. An edge is added
// only if the trace agrees with it: the awaited op had ended when the waiting one began.
#ifndef RH_IMPORT_TORCH_PROFILER_KINETO_DEPENDENCIES_H
#define RH_IMPORT_TORCH_PROFILER_KINETO_DEPENDENCIES_H

#include "import/torch_profiler/kineto/timeline.h"

// Sets each op's `waits`, `event`, `syncs_device` and `lead`.
rh_status rh_timeline_find_dependencies(rh_rank_timeline *timeline);

#endif

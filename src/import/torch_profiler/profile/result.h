// Makes a result of the traced run, like that of any backend.
#ifndef RH_IMPORT_TORCH_PROFILER_PROFILE_RESULT_H
#define RH_IMPORT_TORCH_PROFILER_PROFILE_RESULT_H

#include "import/torch_profiler/profile/profile.h"
#include "rehearse/job.h"
#include "rehearse/result.h"

// `job` was built from the profile's scenario. The caller destroys the result whatever happens.
rh_status rh_profile_result(const rh_profile *profile, const rh_job *job, rh_result **result);

#endif

// `import` of the PyTorch profiler's traces, and what `calibrate` shares with it.
#ifndef RH_CLI_IMPORT_TORCH_PROFILER_H
#define RH_CLI_IMPORT_TORCH_PROFILER_H

#include "cli/import/job.h"
#include "import/torch_profiler/torch_profiler.h"

#define RH_KIND_OF_PROFILES "profiler"

// For a source that could only be read whole, such as a pipe.
bool rh_is_profile_text(const rh_source *source);

// Takes one job. `source` is its file or folder, and `import` lasts only for the call.
typedef rh_status rh_profile_visitor(const void *state, const char *source,
                                     rh_profile_import *import);

// The files that are named make one job, and so does each folder, unless they prove to be several.
// A job that fails is reported, and the others go on.
rh_status rh_each_profile(const rh_claims *claims, rh_profile_visitor *visit, const void *state);

// Records each job's run, and delivers its scenario.
rh_status rh_import_profiles(const rh_claims *claims);

#endif

// Imports the PyTorch profiler's traces. Calibration reads them in the same way.
#ifndef RH_IMPORTERS_TORCH_PROFILER_H
#define RH_IMPORTERS_TORCH_PROFILER_H

#include "import/torch_profiler/torch_profiler.h"
#include "importers/importer.h"

extern const rh_importer rh_profiler_importer;

// Takes one job. `source` is its file or folder, and `import` lasts only for the call.
typedef rh_status rh_profile_visitor(const void *state, const char *source,
                                     rh_profile_import *import);

// The files that are named make one job, and so does each folder, unless they prove to be several.
// A job that fails is reported, and the others go on.
rh_status rh_each_profile(const rh_import_batch *batch, rh_profile_visitor *visit,
                          const void *state);

#endif

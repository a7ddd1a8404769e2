// `import` of NCCL's logs and of Flight Recorder dumps, and what `diagnose` shares with it.
#ifndef RH_CLI_IMPORT_TRACE_H
#define RH_CLI_IMPORT_TRACE_H

#include "cli/import/job.h"
#include "import/trace_files/load.h"

#define RH_KIND_OF_LOGS "nccl-log"
#define RH_KIND_OF_DUMPS "flight-recorder"

bool rh_is_nccl_log(const rh_source *source);

// The files that are named make one job, and so does each folder, unless they prove to be
// several.
rh_status rh_import_traces(const rh_claims *claims);

#endif

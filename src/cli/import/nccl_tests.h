// Output of nccl-tests as a kind of `import`. Each row becomes a run.
#ifndef RH_CLI_IMPORT_NCCL_TESTS_H
#define RH_CLI_IMPORT_NCCL_TESTS_H

#include "cli/import/sweep_runs.h"
#include "cli/options/nccl_tests_flags.h"

// Records all of the file or none of it, and says what was added.
rh_status rh_import_sweeps(rh_invocation *cli, const rh_sweep_file *file);

#endif

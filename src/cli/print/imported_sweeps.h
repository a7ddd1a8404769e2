// Prints what `import` made of a file of nccl-tests' output, unless it has no sweep.
#ifndef RH_CLI_PRINT_IMPORTED_SWEEPS_H
#define RH_CLI_PRINT_IMPORTED_SWEEPS_H

#include "cli/print/output.h"
#include "rehearse/tools/import.h"

rh_status rh_print_imported_sweeps(rh_arena *scratch, const rh_imported_benchmark *file);
rh_status rh_print_imported_sweeps_json(const rh_imported_benchmark *file);

#endif

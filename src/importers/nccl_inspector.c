// Imports output of NCCL's Inspector plugin, whose calls are recorded as the rows of sweeps are.
#include "importers/nccl_tests.h"

static rh_status read_file(rh_import_state *state, const rh_source *source) {
  return rh_inspector_read(&state->arena, source, &state->reporter, &state->sweeps.inspected);
}

const rh_importer rh_nccl_inspector_importer = {
    .kind = RH_KIND_OF_INSPECTED_SWEEPS,
    .description = "NCCL Inspector log",
    .records_runs = true,
    .recognise = rh_inspector_recognise,
    .read = read_file,
    .import = rh_import_sweeps,
};

// All the sweeps that an import or a calibration reads, with what the user says of them.
#ifndef RH_IMPORTERS_SWEEP_INPUT_H
#define RH_IMPORTERS_SWEEP_INPUT_H

#include "base/reporter.h"
#include "import/nccl_inspector/records.h"

#define RH_KIND_OF_SWEEPS "nccl-tests"
#define RH_KIND_OF_INSPECTED_SWEEPS "nccl-inspector"

typedef struct rh_sweep_file {
  const char *path;
  const char *kind;
  rh_nccl_tests tests;
} rh_sweep_file;

// Start with the reporter and the given shape.
typedef struct rh_sweep_input {
  rh_reporter *reporter;
  rh_sweep_shape given; // 0 where the user said nothing
  RH_VECTOR(rh_sweep_file) files;
  rh_inspector_records inspected; // until they are joined
} rh_sweep_input;

// Adds a file, and reports what was inferred. A sweep that needs a flag is reported as bad input
// and left out, so that the file may have none. Only the source's path has to last.
rh_status rh_sweep_input_add(rh_arena *arena, rh_sweep_input *input, const rh_source *source);

// Adds each job of the Inspector's records as a file, once all of them are read.
rh_status rh_sweep_input_join(rh_arena *arena, rh_sweep_input *input);

// Refuses a flag that fits no sweep. One that fits some may be meant for those alone, and the
// others are named. Profiler traces take --gpus-per-node too.
rh_status rh_sweep_input_check_flags(const rh_sweep_input *input, bool has_traces);

#endif

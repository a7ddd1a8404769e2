// Writes the thunks of a class of ranks.
#ifndef RH_IMPORT_TORCH_PROFILER_TO_SCENARIO_WRITE_THUNKS_H
#define RH_IMPORT_TORCH_PROFILER_TO_SCENARIO_WRITE_THUNKS_H

#include "import/torch_profiler/to_scenario/programs.h"
#include "trace/to_scenario/buffers.h"

// Start with `{tree, rank_count, tolerance, {tree}}`.
typedef struct rh_profile_writer {
  rh_tree *tree;
  uint32_t rank_count;
  double tolerance; // by which a time may be off, in nanoseconds
  rh_trace_buffers buffers;
  uint32_t thunk_count;
} rh_profile_writer;

// A job numbers its thunks in the order of the file, and so does this.
rh_part *rh_profile_put_thunk(rh_profile_writer *writer, rh_part *block, const char *kind);

// Leaves in each op and call its thunks, iterations and times as they were written. A stand-in's
// thunks have no times.
rh_status rh_profile_write_thunks(rh_profile_writer *writer, const rh_rank_class *class,
                                  bool is_stand_in, rh_part *block);

#endif

// What the scenario's devices run: ranks that launch the same share one list, in which what repeats
// is a loop.
#ifndef RH_IMPORT_TORCH_PROFILER_TO_SCENARIO_PROGRAMS_H
#define RH_IMPORT_TORCH_PROFILER_TO_SCENARIO_PROGRAMS_H

#include "import/torch_profiler/profile/profile.h"
#include "trace/to_scenario/cliques.h"
#include "trace/to_scenario/reroll_loops.h"

// Steps in a row that launch the same.
typedef struct rh_step_run {
  const rh_loop_node *step; // a list, whose leaves stand for ops
  uint32_t count;
  uint32_t first_number; // the profiler's, or RH_NONE
} rh_step_run;

typedef struct rh_rank_class {
  rh_profile_ranks ranks;
  rh_device_set labels;  // those ranks' numbers
  rh_device_set devices; // that run it
  RH_VECTOR(rh_step_run) steps;
} rh_rank_class;

typedef RH_VECTOR(rh_rank_class *) rh_rank_classes;

typedef struct rh_programs {
  rh_rank_classes traced;

  // Ranks that left no trace either do all that the only traced one does, each in groups of the
  // same shape, or else only make the calls of each group that they are in, on a thread for each.
  bool copies_traced_rank;
  rh_rank_classes stand_ins;
} rh_programs;

// The replay must have settled which matches are held.
rh_status rh_programs_find(const rh_profile *profile, rh_programs *programs);

#endif

// Finds the best of some layouts: those that fit in memory, fastest first, and then the others.
// The answer is that of simulating them all, whatever the number of threads.
#ifndef RH_PLANNER_RANKING_H
#define RH_PLANNER_RANKING_H

#include "cpu/cpu.h"
#include "planner/space.h"
#include "planner/trial.h"
#include "rehearse/tools/types.h"
#include "workloads/llm/memory.h"

typedef struct rh_ranking_request {
  const rh_llm_step *step;   // its layout is not used
  const rh_layouts *layouts; // valid ones, at least 1
  const rh_target *target;
  size_t top; // how many are wanted, at least 1
  rh_cpu *cpu;
  rh_listener listener; // hears of progress, from one thread at a time
} rh_ranking_request;

typedef struct rh_ranked {
  rh_llm_step step;
  rh_llm_memory memory;
  bool fits;
  rh_nanoseconds time;
  rh_trial *trial; // NULL if it was not kept, for the memory that it takes
} rh_ranked;

typedef struct rh_ranking {
  rh_arena arena;
  rh_ranked *items;
  size_t count;
  size_t simulated_layouts;
  rh_ranked smallest; // the step and memory of the layout that needs least, if none fits
} rh_ranking;

// Starts from a zeroed ranking, which the caller releases whatever happens.
rh_status rh_rank_layouts(const rh_ranking_request *request, rh_ranking *ranking);

void rh_ranking_release(rh_ranking *ranking);

#endif

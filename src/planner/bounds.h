// Lower bounds on a step's simulated time, which spare a search most of its simulations. They come
// from simulating the step's pieces alone: in the whole step a piece can only take longer, since it
// also waits for its host and shares its GPU and links.
#ifndef RH_PLANNER_BOUNDS_H
#define RH_PLANNER_BOUNDS_H

#include "planner/trial.h"
#include "workloads/llm/scenario.h"

// Orders layouts so that those whose pieces take the same times are equal.
int rh_compare_pieces(const rh_llm_layout *a, const rh_llm_layout *b);

rh_status rh_time_pieces(const rh_machine *machine, const rh_llm_step *step,
                         rh_llm_piece_times *times);

// Adds up what the busiest device must do in turn. It takes a microsecond.
rh_nanoseconds rh_bound_by_sum(const rh_llm_step *step, const rh_llm_piece_times *times);

// Simulates the step's outline, which has its pipeline's and data parallelism's transfers.
rh_status rh_bound_by_outline(const rh_machine *machine, const rh_llm_step *step,
                              const rh_llm_piece_times *times, rh_nanoseconds *bound);

#endif

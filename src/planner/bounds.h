// Lower bounds on a step's simulated time, which spare a search most of its simulations. They come
// from simulating the step's pieces alone: in the whole step a piece can only take longer, since it
// also waits for its host and shares its GPU and links.
#ifndef RH_PLANNER_BOUNDS_H
#define RH_PLANNER_BOUNDS_H

#include "planner/trial.h"
#include "workloads/llm/scenario.h"

// Layouts of one kind have the same pieces, but for recomputation.
typedef struct rh_piece_kind {
  uint32_t sizes[5];
} rh_piece_kind;

rh_piece_kind rh_piece_kind_of(const rh_llm_step *step);

// These differ where a later pipeline rank may have better links than the first.
typedef struct rh_piece_bounds {
  rh_llm_piece_times on_first_rank;
  rh_llm_piece_times on_any_rank;
} rh_piece_bounds;

// Recomputation only adds work, so the times without it are bounds for a step with it too.
rh_status rh_time_pieces(const rh_machine *machine, const rh_llm_step *step,
                         rh_piece_bounds *pieces);

// Adds up what the busiest device must do in turn. It takes a microsecond.
rh_nanoseconds rh_bound_by_sum(const rh_llm_step *step, const rh_piece_bounds *pieces);

// Simulates the step's outline, which has its pipeline's and data parallelism's transfers.
rh_status rh_bound_by_outline(const rh_machine *machine, const rh_llm_step *step,
                              const rh_piece_bounds *pieces, rh_nanoseconds *bound);

#endif

// The scenario of a training step.
#ifndef RH_WORKLOADS_LLM_SCENARIO_H
#define RH_WORKLOADS_LLM_SCENARIO_H

#include "scenario/tree.h"
#include "workloads/llm/step.h"

// Starts from a zeroed tree, whose arena the caller frees, and gives its root, to which the caller
// may add a `machine`. scenario/writer.h makes a text or a scenario of it, and reports a lack of
// memory.
rh_part *rh_llm_put_scenario(rh_tree *tree, const rh_llm_step *step);

// What a step's passes are made of.
typedef enum rh_llm_piece {
  RH_LLM_DENSE_LAYER,
  RH_LLM_MIXTURE,
  RH_LLM_EMBEDDING,
  RH_LLM_OUTPUT_LAYER,
  RH_LLM_PIECE_COUNT,
} rh_llm_piece;

// Each piece's time in the forward pass, and in the backward pass.
typedef struct rh_llm_piece_times {
  rh_nanoseconds of[RH_LLM_PIECE_COUNT][2];
} rh_llm_piece_times;

// Like rh_llm_put_scenario, but it runs each piece once, in the order of those times. A `sync`
// follows each, even one that the model lacks.
rh_part *rh_llm_put_pieces(rh_tree *tree, const rh_llm_step *step);

// The step's outline: its scenario, with one kernel of the given time in place of each piece.
rh_part *rh_llm_put_outline(rh_tree *tree, const rh_llm_step *step,
                            const rh_llm_piece_times *times);

#endif

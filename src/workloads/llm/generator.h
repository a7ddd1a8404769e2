// What the parts of a step's scenario share while they are written. Every size is an expression
// over the parameters, which parameters.c defines.
#ifndef RH_WORKLOADS_LLM_GENERATOR_H
#define RH_WORKLOADS_LLM_GENERATOR_H

#include "scenario/builder.h"
#include "workloads/llm/scenario.h"

// Where in the step the data-parallel ranks gather weights, or reduce gradients.
typedef enum rh_llm_moment {
  RH_LLM_NEVER,
  RH_LLM_AFTER_PASSES,
  RH_LLM_IN_ONE_PASS, // the first micro-batch's forward pass, or the last one's backward pass
  RH_LLM_IN_EVERY_PASS,
} rh_llm_moment;

typedef struct rh_llm_generator {
  rh_tree *tree;
  rh_part *root;
  rh_part *definitions; // the map `let`
  const rh_llm_step *step;
  const rh_llm_model *model;
  const rh_llm_framework *framework;
  rh_llm_workload workload;
  rh_llm_layout layout;
  rh_llm_stages stages;
  uint32_t expert_tp;

  const char *half; // the 16-bit type
  const char *gradient_type;
  bool is_fp8;
  bool is_pipelined;
  bool is_uneven;     // some stages have more layers than others
  bool splits_tokens; // among the tensor-parallel ranks
  bool has_window;    // that is shorter than the sequence
  bool has_dense_layers;
  bool has_mixtures;
  bool has_replicas;        // several devices train each weight
  bool has_expert_replicas; // likewise each expert
  rh_llm_sharding sharding; // what the framework makes of the layout's
  rh_llm_moment gathers;
  rh_llm_moment reduces;
  bool scatters_gradients;
  const rh_llm_piece_times *piece_times; // NULL but in an outline
} rh_llm_generator;

// Starts from a zeroed tree.
rh_llm_generator rh_llm_generator_begin(rh_tree *tree, const rh_llm_step *step);

#define RH_LLM_TEXT(g, ...) rh_tree_text((g)->tree, __VA_ARGS__)

// Appends pairs of a key and a text to a map, but for those whose text is NULL. Both must outlive
// the tree.
#define RH_LLM_PUT(g, map, ...) rh_llm_put((g), (map), (const char *const[]){__VA_ARGS__, NULL})
rh_part *rh_llm_put(const rh_llm_generator *g, rh_part *map, const char *const *pairs);

// Appends a thunk with such arguments, and gives their map.
#define RH_LLM_THUNK(g, block, kind, ...) \
  RH_LLM_PUT((g), rh_tree_put_thunk((g)->tree, (block), (kind)), __VA_ARGS__)

// The same for a thunk with `do`, and gives that list.
#define RH_LLM_BLOCK(g, block, kind, ...) \
  rh_tree_put_list((g)->tree, RH_LLM_THUNK((g), (block), (kind), __VA_ARGS__), "do")

// The list for thunks that run only if `condition` holds: `block` itself if that is NULL.
rh_part *rh_llm_put_if(const rh_llm_generator *g, rh_part *block, const char *name,
                       const char *condition);

// Gives a name to an expression over the device and the loops, unless that has been done, and
// returns the name. `comment` may be NULL.
const char *rh_llm_define(const rh_llm_generator *g, const char *name, const char *text,
                          const char *comment);

// Adds `factor * term` to a sum, which is NULL while it is empty.
void rh_llm_add(const rh_llm_generator *g, const char **sum, int64_t factor, const char *term);

// The layers of the stage with that name, and those before it.
const char *rh_llm_stage_layers(const rh_llm_generator *g, const char *stage);
const char *rh_llm_layers_before(const rh_llm_generator *g, const char *stage);

// How many layers of a kind a device holds in all its stages, or NULL if the model has none.
const char *rh_llm_held_dense_layers(const rh_llm_generator *g);
const char *rh_llm_held_mixtures(const rh_llm_generator *g);

// The sum of a figure over the device's layers.
const char *rh_llm_sum_over_layers(const rh_llm_generator *g, const char *of_dense_layer,
                                   const char *of_mixture);

// The weights that a device computes with, or its share of them among their replicas.
const char *rh_llm_held_weights(const rh_llm_generator *g, bool is_shard);

#endif

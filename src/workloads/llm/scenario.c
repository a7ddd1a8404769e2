#include "workloads/llm/scenario.h"

#include "workloads/llm/buffers.h"
#include "workloads/llm/data_parallel.h"
#include "workloads/llm/layer.h"
#include "workloads/llm/parameters.h"
#include "workloads/llm/schedule.h"

#define MESH "mesh['pp'=pp,'dp'=dp,'cp'=cp,'tp'=tp] "
#define EXPERT_MESH "mesh['pp'=pp,'dp'=expert_replicas,'ep'=ep,'tp'=expert_tp] "

// Each has an id, and so a communicator, of its own, as a process group of PyTorch has.
static void put_cliques(const rh_llm_generator *g) {
  const struct {
    bool is_used;
    const char *name;
    const char *groups;
  } cliques[] = {
      {g->layout.tp > 1, "tp", MESH "{'tp'}"},
      {g->layout.cp > 1, "cp", MESH "{'cp'}"},
      {g->is_pipelined, "pp", MESH "{'pp'}"},
      {g->layout.vpp > 1, "pp_backward", MESH "{'pp'}"},
      {g->gathers != RH_LLM_NEVER, "dp_gather", MESH "{'dp','cp'}"},
      {g->has_replicas, "dp_reduce", MESH "{'dp','cp'}"},
      {g->has_mixtures && g->layout.ep > 1, "ep", EXPERT_MESH "{'ep'}"},
      {g->has_mixtures && g->expert_tp > 1, "expert_tp", EXPERT_MESH "{'tp'}"},
      {g->has_expert_replicas && g->gathers, "expert_dp_gather", EXPERT_MESH "{'dp'}"},
      {g->has_expert_replicas, "expert_dp_reduce", EXPERT_MESH "{'dp'}"},
  };
  rh_part *map = rh_tree_put_map(g->tree, g->root, "cliques");
  size_t id = 0;
  for (size_t i = 0; i < RH_LENGTH(cliques); i++)
    if (cliques[i].is_used)
      RH_LLM_PUT(g, rh_tree_put_map(g->tree, map, cliques[i].name), "groups", cliques[i].groups,
                 "id", RH_LLM_TEXT(g, "%zu", ++id));
}

static void put_buffers(const rh_llm_generator *g) {
  const rh_llm_buffers buffers = rh_llm_buffers_of(g);
  rh_part *map = rh_tree_put_map(g->tree, g->root, "buffers");
  for (rh_llm_memory_part part = 0; part < RH_LLM_MEMORY_PART_COUNT; part++)
    for (const rh_llm_buffer *b = buffers.items; b < buffers.items + buffers.count; b++)
      if (b->part == part)
        RH_LLM_PUT(g, rh_tree_put_map(g->tree, map, b->name), "type", b->type, "count", b->count);
}

// Gives the list of thunks.
static rh_part *put_declarations(const rh_llm_generator *g) {
  rh_tree *tree = g->tree;
  const rh_llm_step *step = g->step;
  rh_tree_put(tree, g->root, "description",
              "A training step of %s with %s in %s. Sharding is %s, and recomputation %s.",
              step->model->name ? step->model->name : "a language model",
              step->framework->name.text, rh_llm_precision_names[step->workload.precision],
              rh_llm_sharding_names[step->layout.sharding],
              rh_llm_recompute_names[step->layout.recompute]);
  rh_llm_put_parameters(g);
  rh_llm_put_requirements(g);
  RH_LLM_PUT(g, g->root, "devices", "gpus");
  rh_part *assume = RH_LLM_PUT(g, rh_tree_put_map(tree, g->root, "assume"), "runtime_connect",
                               "false", "first_use_blocks_host", "false");
  assume->comment = "the job is under way";
  RH_LLM_PUT(g, rh_tree_put_map(tree, rh_tree_put_map(tree, g->root, "machine"), "long_load"),
             "applies", "true");
  put_cliques(g);
  put_buffers(g);
  RH_LLM_PUT(g, g->root, "memory", RH_LLM_MEMORY);
  return rh_tree_put_list(tree, g->root, "thunks");
}

rh_part *rh_llm_put_pieces(rh_tree *tree, const rh_llm_step *step) {
  const rh_llm_generator g = rh_llm_generator_begin(tree, step);
  const bool has_both = g.has_dense_layers && g.has_mixtures;
  rh_part *thunks = put_declarations(&g);
  for (rh_llm_piece piece = 0; piece < RH_LLM_PIECE_COUNT; piece++) {
    for (int is_backward = 0; is_backward < 2; is_backward++) {
      if (piece == RH_LLM_EMBEDDING)
        rh_llm_put_embedding(&g, thunks, is_backward);
      else if (piece == RH_LLM_OUTPUT_LAYER)
        rh_llm_put_output_layer(&g, thunks, is_backward);
      else if (piece == RH_LLM_MIXTURE ? g.has_mixtures : g.has_dense_layers)
        rh_llm_put_layer(&g, thunks, is_backward,
                         has_both ? RH_LLM_TEXT(&g, "%d", piece == RH_LLM_DENSE_LAYER) : NULL);
      rh_tree_put_thunk(tree, thunks, "sync");
    }
  }
  return g.root;
}

rh_part *rh_llm_put_scenario(rh_tree *tree, const rh_llm_step *step) {
  return rh_llm_put_outline(tree, step, NULL);
}

rh_part *rh_llm_put_outline(rh_tree *tree, const rh_llm_step *step,
                            const rh_llm_piece_times *times) {
  rh_llm_generator generator = rh_llm_generator_begin(tree, step);
  generator.piece_times = times;
  const rh_llm_generator *g = &generator;
  rh_part *thunks = put_declarations(g);
  rh_llm_put_passes(g, thunks);
  rh_llm_put_update(g, thunks);
  rh_tree_put_thunk(tree, thunks, "sync");
  RH_LLM_THUNK(g, thunks, "sleep", "name", "host", "time", "host_step_time");
  return g->root;
}

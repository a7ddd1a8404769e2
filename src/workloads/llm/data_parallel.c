#include "workloads/llm/data_parallel.h"

#include <inttypes.h>

// Calls of a kind, and the stream that they take, or NULL.
typedef struct writer {
  const rh_llm_generator *g;
  bool gathers;
  const char *stream;
} writer;

static void put_call(const writer *w, rh_part *block, const char *weights, bool is_expert,
                     const char *when) {
  const rh_llm_generator *g = w->g;
  const char *ranks = is_expert ? "expert_replicas" : "weight_replicas";
  const char *clique =
      RH_LLM_TEXT(g, "%sdp_%s", is_expert ? "expert_" : "", w->gathers ? "gather" : "reduce");
  const char *whole = w->gathers ? "weights" : "gradients";
  const char *shard = w->gathers ? "weight_shard" : "gradient_shard";
  if (g->sharding >= (w->gathers ? RH_LLM_ZERO3 : RH_LLM_ZERO2)) {
    shard = whole;
    whole = w->gathers ? "gathered_weights" : "whole_gradients";
  }
  if (!w->gathers && !g->scatters_gradients) {
    RH_LLM_THUNK(g, block, "all_reduce", "clique", clique, "in",
                 RH_LLM_TEXT(g, "%s[:%s]", whole, weights), "stream", w->stream, "when", when);
    return;
  }
  shard = RH_LLM_TEXT(g, "%s[:%s / %s]", shard, weights, ranks);
  whole = RH_LLM_TEXT(g, "%s[:%s / %s * %s]", whole, weights, ranks, ranks);
  RH_LLM_THUNK(g, block, w->gathers ? "all_gather" : "reduce_scatter", "clique", clique, "in",
               w->gathers ? shard : whole, "out", w->gathers ? whole : shard, "stream", w->stream,
               "when", when);
}

static void put_mixture_calls(const writer *w, rh_part *block, const char *when) {
  put_call(w, block, "mixture_weights", false, when);
  if (w->g->has_expert_replicas)
    put_call(w, block, "expert_weights", true, when);
}

static void put_unit_calls(const writer *w, rh_part *block, rh_llm_unit unit) {
  const rh_llm_generator *g = w->g;
  if (unit.weights || g->has_dense_layers)
    put_call(w, block, unit.weights ? unit.weights : "layer_weights", false, unit.is_dense);
  if (!unit.weights && g->has_mixtures)
    put_mixture_calls(w, block, unit.is_dense ? RH_LLM_TEXT(g, "!%s", unit.is_dense) : NULL);
}

void rh_llm_put_gather(const rh_llm_generator *g, rh_part *block, rh_llm_unit unit,
                       bool is_backward, const char *is_once) {
  if (g->gathers < (is_backward ? RH_LLM_IN_EVERY_PASS : RH_LLM_IN_ONE_PASS))
    return;
  const writer w = {g, true, g->workload.overlap.dp ? "gather" : NULL};
  block = rh_llm_put_if(g, block, NULL, g->gathers == RH_LLM_IN_ONE_PASS ? is_once : NULL);
  put_unit_calls(&w, block, unit);
  if (!w.stream)
    return;
  RH_LLM_THUNK(g, block, "wait", "for", w.stream);
  // The next gather starts with this unit's kernels, so only two units are ever held.
  RH_LLM_THUNK(g, block, "wait", "for", "main", "stream", w.stream);
}

static bool reduces_beside_passes(const rh_llm_generator *g) {
  return g->reduces >= RH_LLM_IN_ONE_PASS && g->workload.overlap.dp;
}

void rh_llm_put_reduction(const rh_llm_generator *g, rh_part *block, rh_llm_unit unit,
                          const char *is_once) {
  if (g->reduces < RH_LLM_IN_ONE_PASS)
    return;
  const writer w = {g, false, reduces_beside_passes(g) ? "reduce" : NULL};
  block = rh_llm_put_if(g, block, NULL, g->reduces == RH_LLM_IN_ONE_PASS ? is_once : NULL);
  if (w.stream)
    RH_LLM_THUNK(g, block, "wait", "for", "main", "stream", w.stream);
  put_unit_calls(&w, block, unit);
}

static void put_calls_of_all_units(const rh_llm_generator *g, rh_part *block, bool gathers) {
  const writer w = {g, gathers};
  put_call(&w, block, "embedding_weights", false, g->is_pipelined ? "pp_rank == 0" : NULL);
  if (g->has_dense_layers)
    put_call(&w, RH_LLM_BLOCK(g, block, "repeat", "times", rh_llm_held_dense_layers(g)),
             "layer_weights", false, NULL);
  if (g->has_mixtures)
    put_mixture_calls(&w, RH_LLM_BLOCK(g, block, "repeat", "times", rh_llm_held_mixtures(g)), NULL);
  if (g->is_pipelined || !g->model->has_tied_embeddings)
    put_call(&w, block, "output_weights", false, g->is_pipelined ? "pp_rank == pp - 1" : NULL);
}

// An all-reduce of two ranks exchanges half of the elements twice.
static void put_sum_of_tied_gradients(const rh_llm_generator *g, rh_part *block) {
  const char *half =
      g->sharding >= RH_LLM_ZERO2 ? "output_weights / weight_replicas / 2" : "output_weights / 2";
  rh_part *twice = RH_LLM_BLOCK(g, block, "repeat", "name", "tied embeddings", "times", "2", "when",
                                "pp_rank == 0 || pp_rank == pp - 1");
  rh_part *group = rh_tree_put_block(g->tree, twice, "group");
  RH_LLM_THUNK(g, group, "send", "clique", "pp", "in", RH_LLM_TEXT(g, "gradients[:%s]", half),
               "peer", "ranks - 1 - rank");
  RH_LLM_THUNK(g, group, "recv", "clique", "pp", "out",
               RH_LLM_TEXT(g, "gradients[%s : %s * 2]", half, half), "peer", "ranks - 1 - rank");
}

void rh_llm_put_update(const rh_llm_generator *g, rh_part *block) {
  if (reduces_beside_passes(g))
    RH_LLM_THUNK(g, block, "wait", "for", "reduce");
  if (g->reduces == RH_LLM_AFTER_PASSES)
    put_calls_of_all_units(g, block, false);
  if (g->is_pipelined && g->model->has_tied_embeddings)
    put_sum_of_tied_gradients(g, block);
  RH_LLM_THUNK(g, block, "all_reduce", "name", "gradient norm", "in", "gradient_norm");
  RH_LLM_THUNK(g, block, "compute", "name", "optimizer", "bytes",
               RH_LLM_TEXT(g, "%" PRId64 " * %s", g->framework->update_bytes,
                           rh_llm_held_weights(g, g->sharding != RH_LLM_UNSHARDED)));
  RH_LLM_THUNK(g, block, "compute", "name", "gradient buffers", "bytes",
               RH_LLM_TEXT(g, "%" PRId64 " * %s", g->framework->gradient_bytes,
                           rh_llm_held_weights(g, g->sharding >= RH_LLM_ZERO2)));
  if (g->gathers == RH_LLM_AFTER_PASSES)
    put_calls_of_all_units(g, block, true);
}

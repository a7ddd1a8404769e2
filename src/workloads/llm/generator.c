#include "workloads/llm/generator.h"

#include <inttypes.h>

static void choose_moments(rh_llm_generator *g) {
  const rh_llm_sharding sharding = g->sharding;
  const bool all_reduces_late = sharding == RH_LLM_ZERO1 && g->framework->zero1_all_reduces;
  const rh_llm_moment once =
      g->workload.overlap.dp && !all_reduces_late ? RH_LLM_IN_ONE_PASS : RH_LLM_AFTER_PASSES;
  g->gathers = sharding == RH_LLM_ZERO3 ? RH_LLM_IN_EVERY_PASS : sharding ? once : RH_LLM_NEVER;
  g->reduces = sharding >= RH_LLM_ZERO2 ? RH_LLM_IN_EVERY_PASS : once;
  g->scatters_gradients = sharding && !all_reduces_late;
}

rh_llm_generator rh_llm_generator_begin(rh_tree *tree, const rh_llm_step *step) {
  const rh_llm_layout *layout = &step->layout;
  const rh_llm_experts *experts = &step->model->experts;
  const uint32_t replicas = rh_llm_dp(step) * layout->cp;
  rh_part *root = rh_tree_begin(tree);
  rh_llm_generator g = {tree,
                        root,
                        rh_tree_put_map(tree, root, "let"),
                        step,
                        step->model,
                        step->framework,
                        step->workload,
                        *layout,
                        rh_llm_stages_of(step),
                        rh_llm_expert_tp(step)};
  g.half = step->workload.precision == RH_LLM_FP16 ? "f16" : "bf16";
  g.gradient_type = step->framework->has_f32_gradients ? "f32" : g.half;
  g.is_fp8 = step->workload.precision == RH_LLM_FP8;
  g.is_pipelined = layout->pp > 1;
  if (g.is_pipelined)
    rh_llm_define(&g, "pp_rank", "device / stage_gpus", "the device's rank in its pipeline");
  g.is_uneven = g.stages.first_layers != g.stages.last_layers ||
                g.stages.last_layers * layout->pp * layout->vpp != step->model->layers;
  g.splits_tokens = layout->tp > 1 && step->workload.sequence_parallel;
  g.has_window = step->model->window && step->model->window < step->workload.sequence;
  g.has_dense_layers = !experts->count || experts->dense_layers;
  g.has_mixtures = experts->count && experts->dense_layers < step->model->layers;
  g.has_replicas = replicas > 1;
  g.has_expert_replicas = g.has_mixtures && replicas * layout->tp > layout->ep * g.expert_tp;
  if (!g.has_replicas)
    return g;
  g.sharding = g.is_pipelined && step->framework->pipeline_keeps_weights
                   ? RH_MIN_OF(layout->sharding, RH_LLM_ZERO1)
                   : layout->sharding;
  choose_moments(&g);
  return g;
}

rh_part *rh_llm_put(const rh_llm_generator *g, rh_part *map, const char *const *pairs) {
  for (; pairs[0]; pairs += 2)
    if (pairs[1])
      rh_tree_put_kept(g->tree, map, pairs[0], pairs[1]);
  return map;
}

rh_part *rh_llm_put_if(const rh_llm_generator *g, rh_part *block, const char *name,
                       const char *condition) {
  return condition ? RH_LLM_BLOCK(g, block, "sequential", "name", name, "when", condition) : block;
}

void rh_llm_add(const rh_llm_generator *g, const char **sum, int64_t factor, const char *term) {
  if (!factor || !term)
    return;
  const char *product = factor == 1 ? term : RH_LLM_TEXT(g, "%" PRId64 " * %s", factor, term);
  *sum = *sum ? RH_LLM_TEXT(g, "%s + %s", *sum, product) : product;
}

const char *rh_llm_define(const rh_llm_generator *g, const char *name, const char *text,
                          const char *comment) {
  if (!rh_part_get(g->definitions, name))
    rh_tree_put_kept(g->tree, g->definitions, name, text)->comment = comment;
  return name;
}

const char *rh_llm_stage_layers(const rh_llm_generator *g, const char *stage) {
  if (!g->is_uneven)
    return g->is_pipelined ? "stage_layers" : "layers";
  return rh_llm_define(
      g, RH_LLM_TEXT(g, "layers_in_%s", stage),
      RH_LLM_TEXT(
          g, "%s < first_stages ? first_layers : %s < stages - 1 ? middle_layers : last_layers",
          stage, stage),
      NULL);
}

const char *rh_llm_layers_before(const rh_llm_generator *g, const char *stage) {
  if (!g->is_uneven)
    return RH_LLM_TEXT(g, "%s * stage_layers", stage);
  return rh_llm_define(
      g, RH_LLM_TEXT(g, "layers_before_%s", stage),
      RH_LLM_TEXT(g, "%s * middle_layers + min(%s, first_stages) * (first_layers - middle_layers)",
                  stage, stage),
      NULL);
}

static const char *held_layers(const rh_llm_generator *g) {
  if (!g->is_uneven)
    return g->is_pipelined ? "layers / pp" : "layers";
  if (g->layout.vpp == 1)
    return rh_llm_stage_layers(g, "pp_rank");
  return rh_llm_define(g, "held_layers",
                       "vpp * middle_layers + ceil((first_stages - pp_rank) / pp) * "
                       "(first_layers - middle_layers) + "
                       "(pp_rank == pp - 1) * (last_layers - middle_layers)",
                       "in all the device's stages");
}

const char *rh_llm_held_dense_layers(const rh_llm_generator *g) {
  if (!g->has_dense_layers || !g->has_mixtures)
    return g->has_dense_layers ? held_layers(g) : NULL;
  if (!g->is_pipelined)
    return "dense_layers";
  const char *sum = NULL;
  for (uint32_t chunk = 0;
       chunk < g->layout.vpp &&
       rh_llm_stage_at(g->step, chunk * g->layout.pp).first_layer < g->model->experts.dense_layers;
       chunk++) {
    const char *stage = chunk ? rh_llm_define(g, RH_LLM_TEXT(g, "virtual_stage_%u", chunk),
                                              RH_LLM_TEXT(g, "%u * pp + pp_rank", chunk), NULL)
                              : "pp_rank";
    const char *before = rh_llm_layers_before(g, stage);
    rh_llm_add(g, &sum, 1,
               RH_LLM_TEXT(g, "min(max(dense_layers - %s, 0), %s)", before,
                           rh_llm_stage_layers(g, stage)));
  }
  return rh_llm_define(g, "held_dense_layers", sum, NULL);
}

const char *rh_llm_held_mixtures(const rh_llm_generator *g) {
  if (!g->has_dense_layers || !g->has_mixtures)
    return g->has_mixtures ? held_layers(g) : NULL;
  const char *all = held_layers(g);
  return rh_llm_define(g, "held_mixtures",
                       RH_LLM_TEXT(g, "%s - %s", all, rh_llm_held_dense_layers(g)), NULL);
}

const char *rh_llm_sum_over_layers(const rh_llm_generator *g, const char *of_dense_layer,
                                   const char *of_mixture) {
  const char *sum = NULL;
  if (g->has_dense_layers)
    sum = RH_LLM_TEXT(g, "%s * %s", rh_llm_held_dense_layers(g), of_dense_layer);
  if (g->has_mixtures)
    rh_llm_add(g, &sum, 1, RH_LLM_TEXT(g, "%s * %s", rh_llm_held_mixtures(g), of_mixture));
  return sum;
}

const char *rh_llm_held_weights(const rh_llm_generator *g, bool is_shard) {
  const char *ends =
      g->model->has_tied_embeddings ? "embedding_weights" : "embedding_weights + output_weights";
  if (g->is_pipelined)
    ends = "(pp_rank == 0) * embedding_weights + (pp_rank == pp - 1) * output_weights";
  const char *sum = rh_llm_define(
      g, "held_weights",
      RH_LLM_TEXT(g, "%s + %s", rh_llm_sum_over_layers(g, "layer_weights", "mixture_weights"),
                  ends),
      "that the device computes with");
  if (g->has_mixtures)
    rh_llm_define(g, "held_expert_weights",
                  RH_LLM_TEXT(g, "%s * expert_weights", rh_llm_held_mixtures(g)), "besides those");
  if (!is_shard)
    return g->has_mixtures ? "(held_weights + held_expert_weights)" : sum;
  return rh_llm_define(
      g, "held_shard",
      g->has_mixtures ? "held_weights / weight_replicas + held_expert_weights / expert_replicas"
                      : "held_weights / weight_replicas",
      NULL);
}

#include "workloads/llm/buffers.h"

#include <assert.h>
#include <inttypes.h>

static void add(rh_llm_buffers *buffers, rh_llm_memory_part part, const char *name,
                const char *type, const char *count) {
  assert(buffers->count < RH_LENGTH(buffers->items));
  buffers->items[buffers->count++] = (rh_llm_buffer){part, name, type, count};
}

// The most weights that the device gathers or reduces in one call, or its shard of them.
static const char *largest_message(const rh_llm_generator *g, bool is_shard) {
  const char *most = g->is_pipelined ? "(pp_rank == 0 || pp_rank == pp - 1) * embedding_weights"
                                     : "embedding_weights";
  if (g->has_dense_layers)
    most = RH_LLM_TEXT(g, "max(%s, layer_weights)", most);
  if (g->has_mixtures)
    most = RH_LLM_TEXT(g, "max(%s, mixture_weights)", most);
  if (is_shard)
    most = RH_LLM_TEXT(g, "%s / weight_replicas", most);
  if (g->has_expert_replicas)
    most = RH_LLM_TEXT(g, "max(%s, expert_weights%s)", most, is_shard ? " / expert_replicas" : "");
  return most;
}

static void add_model_state(const rh_llm_generator *g, rh_llm_buffers *b) {
  const char *whole = rh_llm_held_weights(g, false);
  const char *shard = rh_llm_held_weights(g, g->sharding != RH_LLM_UNSHARDED);
  const int64_t copies = g->framework->bytes[RH_LLM_WEIGHT][RH_LLM_KEPT];
  add(b, RH_LLM_WEIGHTS, "weights", g->half, g->sharding >= RH_LLM_ZERO3 ? shard : whole);
  if (copies)
    add(b, RH_LLM_WEIGHTS, "weight_copies", "u8",
        RH_LLM_TEXT(g, "%" PRId64 " * %s", copies, g->sharding >= RH_LLM_ZERO3 ? shard : whole));
  add(b, RH_LLM_GRADIENTS, "gradients", g->gradient_type,
      g->sharding >= RH_LLM_ZERO2 ? shard : whole);
  add(b, RH_LLM_OPTIMIZER_STATE, "optimizer_state", "u8",
      RH_LLM_TEXT(g, "%" PRId64 " * %s", g->framework->state_bytes, shard));

  // One layer is in use while the next is gathered, or the last one reduced.
  const char *two_layers = RH_LLM_TEXT(g, "2 * %s", largest_message(g, false));
  if (g->sharding == RH_LLM_ZERO3)
    add(b, RH_LLM_WORKSPACE, "gathered_weights", g->half, two_layers);
  else if (g->gathers)
    add(b, RH_LLM_WORKSPACE, "weight_shard", g->half, largest_message(g, true));
  if (g->sharding >= RH_LLM_ZERO2)
    add(b, RH_LLM_WORKSPACE, "whole_gradients", g->gradient_type, two_layers);
  else if (g->scatters_gradients)
    add(b, RH_LLM_WORKSPACE, "gradient_shard", g->gradient_type, largest_message(g, true));
}

static const char *score_bytes(const rh_llm_generator *g) {
  return g->framework->fuses_attention
             ? NULL
             : RH_LLM_TEXT(g, "%" PRId64 " * scores",
                           g->framework->bytes[RH_LLM_SCORES][RH_LLM_KEPT]);
}

// `all` is what the layer keeps if nothing is recomputed.
static const char *kept_by_layer(const rh_llm_generator *g, const char *all) {
  if (g->layout.recompute == RH_LLM_RECOMPUTE_FULL)
    return "2 * own_tokens * hidden";
  if (rh_llm_recomputes_qkv(g->step))
    return RH_LLM_TEXT(g, "(%s - 2 * tokens * qkv_width)", all);
  if (g->layout.recompute == RH_LLM_RECOMPUTE_SELECTIVE)
    return g->framework->selects_matmuls ? RH_LLM_TEXT(g, "(%s / 2)", all) : all;
  return score_bytes(g) ? RH_LLM_TEXT(g, "(%s + %s)", all, score_bytes(g)) : all;
}

// The bytes for all micro-batches whose backward pass is still to come.
static const char *activations(const rh_llm_generator *g) {
  const char *of_one = rh_llm_sum_over_layers(g, kept_by_layer(g, "layer_kept_bytes"),
                                              kept_by_layer(g, "mixture_kept_bytes"));
  if (!g->is_pipelined)
    return of_one;
  if (g->layout.vpp == 1)
    return RH_LLM_TEXT(g, "(%s) * min(pp - pp_rank, micro_batches)", of_one);
  return RH_LLM_TEXT(g, "(%s) / vpp * min(warm_up + 1 - 2 * pp_rank, vpp * micro_batches)", of_one);
}

// The gradients in a layer's backward pass take about half of what the layer keeps, and what is
// recomputed comes on top.
static const char *running_layer(const rh_llm_generator *g) {
  const char *all = !g->has_mixtures       ? "layer_kept_bytes"
                    : !g->has_dense_layers ? "mixture_kept_bytes"
                                           : "max(layer_kept_bytes, mixture_kept_bytes)";
  const char *sum = RH_LLM_TEXT(g, "%s / 2", all);
  rh_llm_add(g, &sum, g->layout.recompute == RH_LLM_RECOMPUTE_FULL, all);
  rh_llm_add(g, &sum, g->layout.recompute != RH_LLM_RECOMPUTE_NONE, score_bytes(g));
  rh_llm_add(g, &sum, rh_llm_recomputes_qkv(g->step) ? 2 : 0, "tokens * qkv_width");
  // Sequence parallelism has two gradients of all tokens, beside the input that it gathers again.
  rh_llm_add(g, &sum, g->splits_tokens ? 4 : 0, "tokens * hidden");
  return sum;
}

static void add_tensor_parallel_messages(const rh_llm_generator *g, rh_llm_buffers *b) {
  const char *width = g->model->latent.kv_rank ? "max(hidden, latent_width)" : "hidden";
  const char *whole = RH_LLM_TEXT(g, "tokens * %s", width);
  const char *own = RH_LLM_TEXT(g, "own_tokens * %s", width);
  add(b, RH_LLM_WORKSPACE, "states", g->half, whole);
  add(b, RH_LLM_WORKSPACE, "token_losses", "f32", "tokens");
  if (g->splits_tokens)
    add(b, RH_LLM_WORKSPACE, "own_states", g->half, own);
  if (g->splits_tokens && g->is_fp8) {
    add(b, RH_LLM_WORKSPACE, "fp8_states", "f8e4m3", whole);
    add(b, RH_LLM_WORKSPACE, "own_fp8_states", "f8e4m3", own);
  }
}

static void add_messages(const rh_llm_generator *g, rh_llm_buffers *b) {
  static const char *const between_stages[] = {"sent_states", "received_states", "sent_gradients",
                                               "received_gradients"};
  if (g->layout.tp > 1)
    add_tensor_parallel_messages(g, b);
  if (g->layout.cp > 1) {
    add(b, RH_LLM_WORKSPACE, "sent_kv", g->half, "2 * tokens * kv_width");
    add(b, RH_LLM_WORKSPACE, "received_kv", g->half, "2 * tokens * kv_width");
  }
  if (g->has_mixtures) {
    add(b, RH_LLM_WORKSPACE, "routed_states", g->half, "routed_tokens * hidden");
    add(b, RH_LLM_WORKSPACE, "dispatched_states", g->half, "routed_tokens * hidden");
  }
  if (g->has_mixtures && g->splits_tokens && g->expert_tp > 1)
    add(b, RH_LLM_WORKSPACE, "expert_states", g->half, "expert_tokens * hidden");
  // Each tensor-parallel rank sends a part of the states, even if it has them all.
  for (size_t i = 0; g->is_pipelined && i < RH_LENGTH(between_stages); i++)
    add(b, RH_LLM_WORKSPACE, between_stages[i], g->half, "tokens * hidden / tp");
  add(b, RH_LLM_WORKSPACE, "gradient_norm", "f32", "1");
}

rh_llm_buffers rh_llm_buffers_of(const rh_llm_generator *g) {
  rh_llm_buffers b = {0};
  const char *logits = RH_LLM_TEXT(g, "%s%" PRId64 " * tokens * own_vocabulary",
                                   g->is_pipelined ? "(pp_rank == pp - 1) * " : "",
                                   g->framework->bytes[RH_LLM_LOSS][RH_LLM_KEPT]);
  add_model_state(g, &b);
  add(&b, RH_LLM_ACTIVATIONS, "activations", "u8", activations(g));
  add(&b, RH_LLM_LOGITS, "logits", "u8", logits);
  add(&b, RH_LLM_WORKSPACE, "running_layer", "u8", running_layer(g));
  add_messages(g, &b);
  return b;
}

#include "workloads/llm/layer.h"

#include <assert.h>
#include <inttypes.h>

// How the tensor-parallel ranks divide a weight.
typedef enum split {
  LOCAL,  // the product needs no call
  COLUMN, // each rank needs all the input, and makes a part of the output
  ROW,    // each rank has a part of the input, and the outputs are summed
} split;

// `batch` products of `m` tokens with an `n` by `k` weight.
typedef struct linear {
  const char *name;
  split split;
  const char *m, *n, *k, *batch;
  bool is_outside_layers; // so it is never in fp8, and its calls are not overlapped
} linear;

typedef struct writer {
  const rh_llm_generator *g;
  rh_part *block;
  bool is_backward;
  const char *suffix; // of the kernels' names
} writer;

static writer inside(const writer *w, rh_part *block) {
  return (writer){w->g, block, w->is_backward, w->suffix};
}

static rh_part *put_compute(const writer *w, const char *name) {
  return RH_LLM_THUNK(w->g, w->block, "compute", "name",
                      RH_LLM_TEXT(w->g, "%s%s", name, w->suffix));
}

static void put_bytes(const writer *w, const char *name, const char *bytes) {
  RH_LLM_PUT(w->g, put_compute(w, name), "bytes", bytes);
}

static const char *bytes_of(const writer *w, rh_llm_kernel kernel, const char *elements) {
  const rh_llm_use use = w->is_backward ? RH_LLM_BACKWARD : RH_LLM_FORWARD;
  return RH_LLM_TEXT(w->g, "%" PRId64 " * %s", w->g->framework->bytes[kernel][use], elements);
}

static const char *unless_bf16(const rh_llm_generator *g) {
  return g->workload.precision == RH_LLM_FP16 ? g->half : NULL;
}

static bool is_in_fp8(const rh_llm_generator *g, const linear *l) {
  return g->is_fp8 && !l->is_outside_layers;
}

static rh_part *put_product(const writer *w, const linear *l, const char *name, const char *m,
                            const char *n, const char *k) {
  const rh_llm_generator *g = w->g;
  rh_part *compute = put_compute(w, name);
  // The casts to fp8 are counted with the layer's other small kernels.
  RH_LLM_PUT(g, rh_tree_put_map(g->tree, compute, "matmul"), "m", m, "n", n, "k", k, "batch",
             l->batch, "quantize", is_in_fp8(g, l) ? "false" : NULL);
  return RH_LLM_PUT(g, compute, "type", is_in_fp8(g, l) ? "f8e4m3" : unless_bf16(g));
}

static void put_output(const writer *w, const linear *l) {
  put_product(w, l, l->name, l->m, l->n, l->k);
}

static void put_input_gradient(const writer *w, const linear *l) {
  put_product(w, l, RH_LLM_TEXT(w->g, "%s dgrad", l->name), l->m, l->k, l->n);
}

static void put_weight_gradient(const writer *w, const linear *l) {
  const rh_llm_generator *g = w->g;
  rh_part *compute = put_product(w, l, RH_LLM_TEXT(g, "%s wgrad", l->name), l->n, l->k, l->m);
  if (!g->framework->fuses_accumulation)
    return;
  const char *weights = RH_LLM_TEXT(g, "%s * %s", l->n, l->k);
  if (l->batch)
    weights = RH_LLM_TEXT(g, "%s * %s", weights, l->batch);
  // The sum is read and written, where the product alone would write 16 bits.
  RH_LLM_PUT(g, compute, "bytes",
             RH_LLM_TEXT(g, "%d * %s", g->framework->has_f32_gradients ? 6 : 2, weights));
  // In fp8 the kernel that casts the output's gradient sums that of the bias.
  const double cost = g->framework->bias_gradient_cost;
  if (g->model->has_biases && !g->is_fp8 && !l->is_outside_layers && cost > 0)
    RH_LLM_PUT(g, put_compute(w, RH_LLM_TEXT(g, "%s bgrad", l->name)), "flops",
               RH_LLM_TEXT(g, "%g * 2 * %s * %s", cost, l->m, weights), "type", unless_bf16(g));
}

static const char *states(const rh_llm_generator *g, bool is_own, bool is_fp8, const char *width) {
  const char *own = is_own ? "own_" : "";
  const char *buffer = RH_LLM_TEXT(g, "%s%sstates", own, is_fp8 ? "fp8_" : "");
  return g->model->latent.kv_rank ? RH_LLM_TEXT(g, "%s[:%stokens * %s]", buffer, own, width)
                                  : buffer;
}

// Gives every rank all tokens, which without sequence parallelism it has already.
static void put_gather(const writer *w, const char *width, bool is_fp8) {
  if (w->g->splits_tokens)
    RH_LLM_THUNK(w->g, w->block, "all_gather", "clique", "tp", "in",
                 states(w->g, true, is_fp8, width), "out", states(w->g, false, is_fp8, width));
}

static void put_sum(const writer *w, const char *width) {
  const rh_llm_generator *g = w->g;
  if (g->splits_tokens)
    RH_LLM_THUNK(g, w->block, "reduce_scatter", "clique", "tp", "in",
                 states(g, false, false, width), "out", states(g, true, false, width));
  else if (g->layout.tp > 1)
    RH_LLM_THUNK(g, w->block, "all_reduce", "clique", "tp", "in", states(g, false, false, width));
}

// Calls that are written there run beside the kernels that follow, until `put_join`.
static writer put_fork(const writer *w, const char *stream) {
  return inside(w, RH_LLM_BLOCK(w->g, w->block, "async_start", "as", stream, "stream", stream));
}

static void put_join(const writer *w, const char *stream) {
  RH_LLM_THUNK(w->g, w->block, "async_done", "for", stream);
}

typedef void product_writer(const writer *w, const linear *l);

static void put_gather_and(product_writer *put, const writer *w, const linear *l, const char *width,
                           bool overlaps) {
  overlaps &= w->g->splits_tokens;
  const writer beside = overlaps ? put_fork(w, "tp") : *w;
  put_gather(&beside, width, is_in_fp8(w->g, l));
  put(w, l);
  if (overlaps)
    put_join(w, "tp");
}

static void put_and_sum(product_writer *put, const writer *w, const linear *l, const char *width,
                        bool overlaps) {
  if (!overlaps || w->g->layout.tp == 1) {
    put(w, l);
    put_sum(w, width);
    return;
  }
  const writer beside = put_fork(w, "tp");
  put_sum(&beside, width);
  put(w, l);
  put_join(w, "tp");
}

static void put_linear(const writer *w, const linear *l) {
  const rh_llm_generator *g = w->g;
  // Overlap cuts a product into pieces along the tokens, so it needs sequence parallelism.
  const bool overlaps = g->workload.overlap.tp && g->splits_tokens && !l->is_outside_layers;
  const bool overlaps_gradients = g->workload.overlap.tp || g->framework->overlaps_weight_gradients;
  if (!w->is_backward && l->split == COLUMN) {
    put_gather_and(put_output, w, l, l->k, overlaps);
  } else if (!w->is_backward && l->split == ROW) {
    put_and_sum(put_output, w, l, l->n, overlaps);
  } else if (!w->is_backward) {
    put_output(w, l);
  } else if (l->split == COLUMN) {
    // The input was not kept whole, so it is gathered again for the weight's gradient.
    put_gather_and(put_input_gradient, w, l, l->k, overlaps_gradients);
    put_and_sum(put_weight_gradient, w, l, l->k, overlaps_gradients);
  } else if (l->split == ROW) {
    put_gather_and(put_input_gradient, w, l, l->n, overlaps);
    put_weight_gradient(w, l);
  } else {
    put_input_gradient(w, l);
    put_weight_gradient(w, l);
  }
}

static void put_linears(const writer *w, const linear *linears, size_t count) {
  for (size_t i = 0; i < count; i++)
    put_linear(w, &linears[w->is_backward ? count - 1 - i : i]);
}

static const char *value_size(const rh_llm_generator *g) {
  return g->model->latent.kv_rank ? "value_size" : NULL;
}

static void put_unfused_attention(const writer *w) {
  const char *batch = "micro_batch * own_heads";
  const char *values = value_size(w->g) ? value_size(w->g) : "head_size";
  const linear products[] = {{"scores", LOCAL, "length", "length", "head_size", batch, true},
                             {"values", LOCAL, "length", values, "length", batch, true}};
  for (size_t i = 0; i < RH_LENGTH(products); i++) {
    const linear *l = &products[w->is_backward ? 1 - i : i];
    if (w->is_backward) {
      put_input_gradient(w, l);
      put_product(w, l, RH_LLM_TEXT(w->g, "%s wgrad", l->name), l->n, l->k, l->m);
    } else {
      put_output(w, l);
    }
    if (i == 0)
      put_bytes(w, w->is_backward ? "softmax backward" : "softmax",
                bytes_of(w, RH_LLM_SCORES, "scores / cp"));
  }
}

// Of a ring's hops only the first is causal, and each later one has half of the keys to attend to.
static void put_attention_kernel(const writer *w, bool is_in_ring) {
  const rh_llm_generator *g = w->g;
  const double efficiency = g->framework->attention_efficiency *
                            (g->model->has_dropout ? g->framework->dropout_efficiency : 1);
  if (!g->framework->fuses_attention) {
    put_unfused_attention(w);
    return;
  }
  const char *keys = is_in_ring ? "hop == 0 ? length : length / 2" : NULL;
  const char *is_causal = is_in_ring ? "hop == 0" : "true";
  if (g->has_window) {
    keys = "ceil(attended_keys / cp)";
    is_causal = NULL;
  }
  rh_part *compute = put_compute(w, w->is_backward ? "attention backward" : "attention");
  RH_LLM_PUT(g, rh_tree_put_map(g->tree, compute, "attention"), "batch", "micro_batch", "length",
             "length", "kv_length", keys, "heads", "own_heads", "kv_heads", "own_kv_heads",
             "head_size", "head_size", "value_size", value_size(g), "causal", is_causal, "backward",
             w->is_backward ? "true" : NULL, "portable",
             g->framework->has_portable_attention ? "true" : NULL, "efficiency",
             efficiency < 1 ? RH_LLM_TEXT(g, "%g", efficiency) : NULL);
  RH_LLM_PUT(g, compute, "type", unless_bf16(g));
}

// Keys and values go round the ring beside the kernels, and in the backward pass so do their
// gradients.
static void put_attention_core(const writer *w) {
  const rh_llm_generator *g = w->g;
  if (g->layout.cp == 1) {
    put_attention_kernel(w, false);
    return;
  }
  const char *part = w->is_backward ? "" : "[:tokens * kv_width]";
  const writer hop = inside(w, RH_LLM_BLOCK(g, w->block, "repeat", "times", "cp", "as", "hop"));
  RH_LLM_THUNK(g, put_fork(&hop, "cp").block, "permute", "clique", "cp", "in",
               RH_LLM_TEXT(g, "sent_kv%s", part), "out", RH_LLM_TEXT(g, "received_kv%s", part),
               "to", "(rank + 1) % ranks", "when", w->is_backward ? NULL : "hop < cp - 1");
  put_attention_kernel(&hop, true);
  put_join(&hop, "cp");
  put_bytes(w, "sum of hops",
            w->is_backward ? "6 * cp * tokens * qkv_width" : "6 * cp * tokens * out_width");
}

static const linear projection = {"projection", ROW, "tokens", "hidden", "out_width"};

static void put_qkv_from_latents(const writer *w) {
  const linear linears[] = {
      {"q", COLUMN, "tokens", "q_width", w->g->model->latent.q_rank ? "q_rank" : "hidden"},
      {"kv", COLUMN, "tokens", "kv_up_width", "kv_rank"}};
  put_linears(w, linears, RH_LENGTH(linears));
}

static void put_qkv(const writer *w) {
  const linear latent = {"latent", LOCAL, "own_tokens", "latent_width", "hidden"};
  if (!w->g->model->latent.kv_rank) {
    put_linear(w, &(linear){"qkv", COLUMN, "tokens", "qkv_width", "hidden"});
  } else if (w->is_backward) {
    put_qkv_from_latents(w);
    put_linear(w, &latent);
  } else {
    put_linear(w, &latent);
    put_qkv_from_latents(w);
  }
}

static void put_attention(const writer *w) {
  if (w->is_backward) {
    put_linear(w, &projection);
    put_attention_core(w);
    put_qkv(w);
  } else {
    put_qkv(w);
    put_attention_core(w);
    put_linear(w, &projection);
  }
}

// With a `batch` it is a device's routed experts, whose calls the caller writes.
static void put_mlp(const writer *w, const char *name, const char *tokens, const char *width,
                    const char *batch) {
  const rh_llm_generator *g = w->g;
  const char *up_width = g->model->is_gated ? RH_LLM_TEXT(g, "2 * %s", width) : width;
  const linear linears[] = {
      {RH_LLM_TEXT(g, "%s up", name), batch ? LOCAL : COLUMN, tokens, up_width, "hidden", batch},
      {RH_LLM_TEXT(g, "%s down", name), batch ? LOCAL : ROW, tokens, "hidden", width, batch}};
  put_linears(w, linears, RH_LENGTH(linears));
}

// The backward pass has the same calls in the same order.
static void put_routed_experts(const writer *w) {
  const rh_llm_generator *g = w->g;
  if (g->layout.ep > 1)
    RH_LLM_THUNK(g, w->block, "all_to_all", "name", "dispatch", "clique", "ep", "in",
                 "routed_states", "out", "dispatched_states");
  if (g->splits_tokens && g->expert_tp > 1)
    RH_LLM_THUNK(g, w->block, "all_gather", "clique", "expert_tp", "in", "dispatched_states", "out",
                 "expert_states");
  put_mlp(w, "experts", "expert_rows", "expert_width", "own_experts");
  if (g->splits_tokens && g->expert_tp > 1)
    RH_LLM_THUNK(g, w->block, "reduce_scatter", "clique", "expert_tp", "in", "expert_states", "out",
                 "dispatched_states");
  else if (g->expert_tp > 1)
    RH_LLM_THUNK(g, w->block, "all_reduce", "clique", "expert_tp", "in", "dispatched_states");
  if (g->layout.ep > 1)
    RH_LLM_THUNK(g, w->block, "all_to_all", "name", "combine", "clique", "ep", "in",
                 "dispatched_states", "out", "routed_states");
}

// One kernel stands for all the layer's norms, activations, casts and copies.
static void put_elementwise(const writer *w, const char *kind) {
  put_bytes(w, w->is_backward ? "elementwise backward" : "elementwise",
            RH_LLM_TEXT(w->g, "%s_%s_bytes", kind, w->is_backward ? "backward" : "forward"));
}

static void put_dense_mlp(const writer *w) {
  put_mlp(w, "mlp", "tokens", "mlp_width", NULL);
  put_elementwise(w, "layer");
}

static void put_mixture(const writer *w) {
  put_linear(w, &(linear){"router", LOCAL, "own_tokens", "experts", "hidden", NULL, true});
  RH_LLM_PUT(w->g, put_compute(w, "routing"), "time",
             "(host_routing_time + own_experts * host_expert_time) / 2");
  if (w->g->model->experts.shared_ffn)
    put_mlp(w, "shared experts", "tokens", "shared_width", NULL);
  put_routed_experts(w);
  put_elementwise(w, "mixture");
}

typedef void part_writer(const writer *w);

static void put_by_kind(const writer *w, const char *is_dense, part_writer *dense,
                        part_writer *mixture) {
  const rh_llm_generator *g = w->g;
  assert(!is_dense == (g->has_dense_layers != g->has_mixtures));
  if (!is_dense) {
    (g->has_mixtures ? mixture : dense)(w);
    return;
  }
  const writer if_dense = inside(w, rh_llm_put_if(g, w->block, "dense", is_dense));
  dense(&if_dense);
  const writer if_mixture =
      inside(w, rh_llm_put_if(g, w->block, "mixture", RH_LLM_TEXT(g, "!%s", is_dense)));
  mixture(&if_mixture);
}

static void put_half_of_dense_mlp(const writer *w) {
  put_output(w, &(linear){"mlp up", LOCAL, "tokens", "mlp_width", "hidden"});
  put_elementwise(w, "layer");
}

static void put_half_of_mixture(const writer *w) {
  put_output(
      w, &(linear){"experts up", LOCAL, "expert_rows", "expert_width", "hidden", "own_experts"});
  put_elementwise(w, "mixture");
}

static void put_recomputation(const rh_llm_generator *g, rh_part *block, const char *is_dense) {
  const writer w = {g, block, false, " again"};
  if (g->layout.recompute == RH_LLM_RECOMPUTE_FULL) {
    put_attention(&w);
    put_by_kind(&w, is_dense, put_dense_mlp, put_mixture);
  } else if (g->framework->selects_matmuls) {
    put_output(&w, &projection);
    put_by_kind(&w, is_dense, put_half_of_dense_mlp, put_half_of_mixture);
  } else if (rh_llm_recomputes_qkv(g->step)) {
    put_qkv_from_latents(&w);
  } else {
    put_attention_core(&w);
  }
}

static const char *time_of(const writer *w, rh_llm_piece piece) {
  return RH_LLM_TEXT(w->g, "%" PRId64 "ns", w->g->piece_times->of[piece][w->is_backward]);
}

// In an outline this writes the one kernel that stands for the piece, and returns true.
static bool put_outlined(const writer *w, rh_llm_piece piece, const char *is_dense) {
  if (!w->g->piece_times)
    return false;
  const char *time = time_of(w, piece);
  if (is_dense)
    time = RH_LLM_TEXT(w->g, "%s ? %s : %s", is_dense, time_of(w, RH_LLM_DENSE_LAYER), time);
  RH_LLM_THUNK(w->g, w->block, "compute", "time", time);
  return true;
}

void rh_llm_put_layer(const rh_llm_generator *g, rh_part *block, bool is_backward,
                      const char *is_dense) {
  const writer w = {g, block, is_backward, ""};
  if (put_outlined(&w, g->has_mixtures ? RH_LLM_MIXTURE : RH_LLM_DENSE_LAYER, is_dense))
    return;
  if (!is_backward)
    put_attention(&w);
  else if (g->layout.recompute)
    put_recomputation(g, block, is_dense);
  put_by_kind(&w, is_dense, put_dense_mlp, put_mixture);
  if (is_backward)
    put_attention(&w);
}

void rh_llm_put_embedding(const rh_llm_generator *g, rh_part *block, bool is_backward) {
  const writer w = {g, block, is_backward, ""};
  if (put_outlined(&w, RH_LLM_EMBEDDING, NULL))
    return;
  if (!is_backward) {
    put_bytes(&w, "embedding", "4 * tokens * hidden");
    put_sum(&w, "hidden");
    return;
  }
  put_gather(&w, "hidden", false);
  // The gradient is dense: it is cleared, and then added to the sum.
  put_bytes(&w, "embedding backward",
            RH_LLM_TEXT(g, "4 * tokens * hidden + %d * embedding_weights",
                        g->framework->has_f32_gradients ? 12 : 8));
}

void rh_llm_put_output_layer(const rh_llm_generator *g, rh_part *block, bool is_backward) {
  const writer w = {g, block, is_backward, ""};
  if (put_outlined(&w, RH_LLM_OUTPUT_LAYER, NULL))
    return;
  const linear output = {"output", COLUMN, "tokens", "own_vocabulary", "hidden", NULL, true};
  const char *bytes = bytes_of(&w, RH_LLM_LOSS, "tokens * own_vocabulary");
  if (is_backward) {
    rh_llm_add(g, &bytes, g->framework->bytes[RH_LLM_WEIGHT][RH_LLM_BACKWARD], "output_weights");
    put_bytes(&w, "loss backward", bytes);
    put_linear(&w, &output);
    return;
  }
  put_linear(&w, &output);
  put_bytes(&w, "loss", bytes);
  // The ranks agree on each token's largest logit, that of its label, and their sum.
  if (g->layout.tp > 1)
    RH_LLM_THUNK(g, RH_LLM_BLOCK(g, block, "repeat", "times", "3"), "all_reduce", "clique", "tp",
                 "in", "token_losses");
}

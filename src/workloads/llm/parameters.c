#include "workloads/llm/parameters.h"

#include <inttypes.h>

// A rank's part of the vocabulary is padded to a multiple of this, as matrix products need.
#define VOCABULARY_MULTIPLE "64"

typedef struct writer {
  const rh_llm_generator *g;
  rh_part *map;
} writer;

// `comment` may be NULL.
static void put(const writer *w, const char *name, const char *text, const char *comment) {
  rh_tree_put_kept(w->g->tree, w->map, name, text ? text : "0")->comment = comment;
}

static void put_number(const writer *w, const char *name, uint32_t value, const char *comment) {
  put(w, name, RH_LLM_TEXT(w->g, "%u", value), comment);
}

static void put_model(const writer *w) {
  const rh_llm_model *m = w->g->model;
  put_number(w, "layers", m->layers, "the model");
  put_number(w, "hidden", m->hidden, NULL);
  if (w->g->has_dense_layers)
    put_number(w, "ffn", m->ffn, NULL);
  put_number(w, "heads", m->heads, NULL);
  put_number(w, "kv_heads", m->kv_heads, NULL);
  put_number(w, "head_size", m->head_size, NULL);
  put_number(w, "vocabulary", m->vocabulary, NULL);
  if (m->learned_positions)
    put_number(w, "positions", m->learned_positions, NULL);
  if (w->g->has_window)
    put_number(w, "window", m->window, NULL);
  if (m->latent.kv_rank) {
    put_number(w, "q_rank", m->latent.q_rank, NULL);
    put_number(w, "kv_rank", m->latent.kv_rank, NULL);
    put_number(w, "rope_size", m->latent.rope_size, NULL);
    put_number(w, "value_size", m->latent.value_size, NULL);
  }
  if (!w->g->has_mixtures)
    return;
  put_number(w, "experts", m->experts.count, NULL);
  put_number(w, "top_k", m->experts.top_k, NULL);
  put_number(w, "expert_ffn", m->experts.ffn, NULL);
  if (m->experts.shared_ffn)
    put_number(w, "shared_ffn", m->experts.shared_ffn, NULL);
  if (m->experts.dense_layers)
    put_number(w, "dense_layers", m->experts.dense_layers, NULL);
}

static void put_stages(const writer *w) {
  const rh_llm_generator *g = w->g;
  put(w, "stages", "pp * vpp", NULL);
  put(w, "stage_gpus", "gpus / pp", NULL);
  put(w, "warm_up", g->layout.vpp > 1 ? "2 * (pp - 1) + (vpp - 1) * pp" : "pp - 1",
      "forward passes by which the first rank is ahead of its backward passes");
  if (!g->is_uneven) {
    put(w, "stage_layers", "layers / stages", NULL);
    return;
  }
  put_number(w, "first_stages", g->stages.first_stages, NULL);
  put_number(w, "first_layers", g->stages.first_layers, "in each of those stages");
  put_number(w, "middle_layers", g->stages.middle_layers, "in each further one, up to the last");
  put_number(w, "last_layers", g->stages.last_layers, NULL);
}

static void put_layout(const writer *w) {
  const rh_llm_generator *g = w->g;
  put_number(w, "gpus", g->workload.devices, "the workload");
  put_number(w, "sequence", g->workload.sequence, NULL);
  put_number(w, "global_batch", g->workload.global_batch, NULL);
  put_number(w, "micro_batch", g->layout.micro_batch, "the layout");
  put_number(w, "tp", g->layout.tp, NULL);
  put_number(w, "cp", g->layout.cp, NULL);
  put_number(w, "pp", g->layout.pp, NULL);
  if (g->is_pipelined)
    put_number(w, "vpp", g->layout.vpp, NULL);
  if (g->has_mixtures) {
    put_number(w, "ep", g->layout.ep, NULL);
    put(w, "expert_tp", g->expert_tp == g->layout.tp ? "tp" : RH_LLM_TEXT(g, "%u", g->expert_tp),
        "ranks that divide one expert");
  }
  put(w, "dp", "gpus / (tp * cp * pp)", NULL);
  put(w, "micro_batches", "global_batch / max(dp * micro_batch, 1)", NULL);
  put(w, "weight_replicas", "dp * cp", "devices that train the same weights");
  if (g->has_mixtures)
    put(w, "expert_replicas", "weight_replicas * tp / (ep * expert_tp)", NULL);
  if (g->is_pipelined)
    put_stages(w);
}

static void put_shapes(const writer *w) {
  const rh_llm_generator *g = w->g;
  const bool is_latent = g->model->latent.kv_rank != 0;
  put(w, "length", "sequence / cp", "what one device has of a micro-batch");
  put(w, "tokens", "micro_batch * length", NULL);
  put(w, "own_tokens", g->splits_tokens ? "tokens / tp" : "tokens", "outside attention and MLP");
  if (g->has_window)
    put(w, "attended_keys", "window - window * window / (2 * sequence)", "by a query, on average");
  put(w, "own_heads", "heads / tp", NULL);
  put(w, "own_kv_heads", "ceil(kv_heads / tp)", NULL);
  put(w, "q_width", "own_heads * head_size", NULL);
  put(w, "kv_width",
      is_latent ? "own_kv_heads * (head_size + value_size)" : "2 * own_kv_heads * head_size", NULL);
  put(w, "qkv_width", "q_width + kv_width", NULL);
  put(w, "out_width", is_latent ? "own_heads * value_size" : "q_width", NULL);
  if (is_latent) {
    put(w, "latent_width", "q_rank + kv_rank + rope_size", NULL);
    put(w, "kv_up_width", "kv_width - own_kv_heads * rope_size", NULL);
  }
  if (g->has_dense_layers)
    put(w, "mlp_width", "ffn / tp", NULL);
  put(w, "own_vocabulary",
      "ceil(vocabulary / (" VOCABULARY_MULTIPLE " * tp)) * " VOCABULARY_MULTIPLE, NULL);
  if (!g->has_mixtures)
    return;
  put(w, "own_experts", "experts / ep", NULL);
  put(w, "expert_width", "expert_ffn / expert_tp", NULL);
  if (g->model->experts.shared_ffn)
    put(w, "shared_width", "shared_ffn / tp", NULL);
  put(w, "routed_tokens", "ceil(own_tokens * top_k / ep) * ep", "routing is taken to be even");
  put(w, "expert_tokens", g->splits_tokens ? "routed_tokens * expert_tp" : "routed_tokens",
      "at all the device's experts");
  put(w, "expert_rows", "ceil(expert_tokens / (16 * own_experts)) * 16", "at one, with padding");
}

static void put_weights(const writer *w) {
  const rh_llm_generator *g = w->g;
  const rh_llm_model *m = g->model;
  const int matrices = m->is_gated ? 3 : 2;
  const char *attention = "hidden * (qkv_width + out_width + 2)";
  if (m->latent.kv_rank)
    attention = RH_LLM_TEXT(
        g, "hidden * (latent_width + out_width + 2) + %s * q_width + kv_rank * kv_up_width",
        m->latent.q_rank ? "q_rank" : "hidden");
  put(w, "attention_weights", attention, "with the layer's norms");
  if (g->has_dense_layers)
    put(w, "layer_weights", RH_LLM_TEXT(g, "attention_weights + %d * hidden * mlp_width", matrices),
        NULL);
  if (g->has_mixtures) {
    const char *sum = "attention_weights + hidden * experts";
    rh_llm_add(g, &sum, m->experts.shared_ffn ? matrices : 0, "hidden * shared_width");
    put(w, "mixture_weights", sum, "a layer with experts, but for the routed ones");
    put(w, "expert_weights", RH_LLM_TEXT(g, "own_experts * %d * hidden * expert_width", matrices),
        NULL);
  }
  put(w, "output_weights", "own_vocabulary * hidden", NULL);
  put(w, "embedding_weights",
      m->learned_positions ? "output_weights + positions * hidden" : "output_weights", NULL);
}

typedef struct tally {
  const rh_llm_generator *g;
  rh_llm_use use;
  const char *sum;
} tally;

static int64_t bytes_of(const tally *t, rh_llm_kernel kernel) {
  return t->g->framework->bytes[kernel][t->use];
}

// What is added for each element of a linear layer's input. In fp8 that is kept in a byte less.
static int64_t bytes_of_input(const tally *t) {
  if (!t->g->is_fp8 || t->use == RH_LLM_BACKWARD)
    return 0;
  return bytes_of(t, RH_LLM_FP8_CAST) - (t->use == RH_LLM_KEPT);
}

static int64_t bytes_of_output(const tally *t) {
  return (t->g->model->has_biases ? bytes_of(t, RH_LLM_BIAS) : 0) +
         (t->g->is_fp8 && t->use == RH_LLM_BACKWARD ? bytes_of(t, RH_LLM_FP8_CAST) : 0);
}

static void add(tally *t, int64_t bytes, const char *elements) {
  rh_llm_add(t->g, &t->sum, RH_MAX_OF(bytes, 0), elements);
}

// All of a layer but the inside of its MLP.
static void add_attention(tally *t) {
  const rh_llm_model *m = t->g->model;
  const int64_t kept = t->use == RH_LLM_KEPT ? 2 : 0;
  const int64_t of_state = bytes_of(t, RH_LLM_NORM) + bytes_of(t, RH_LLM_RESIDUAL) +
                           (m->has_dropout ? bytes_of(t, RH_LLM_DROPOUT) : 0) + bytes_of_input(t) +
                           bytes_of_output(t);
  const int64_t of_qk = (m->is_rotary ? bytes_of(t, RH_LLM_ROTARY) : 0) +
                        (m->has_qk_norm ? bytes_of(t, RH_LLM_NORM) - kept : 0);
  add(t, 2 * of_state, "own_tokens * hidden");
  add(t, bytes_of(t, RH_LLM_QKV_COPIES) + bytes_of_output(t) + kept, "tokens * qkv_width");
  add(t, of_qk, "tokens * (q_width + own_kv_heads * head_size)");
  // Attention keeps its output in 16 bits, even if the next product keeps it in fp8 too.
  add(t, kept ? kept + t->g->is_fp8 : bytes_of_input(t), "tokens * out_width");
  if (m->latent.kv_rank)
    add(t, bytes_of(t, RH_LLM_NORM), "own_tokens * latent_width");
}

static void add_mlp(tally *t, const char *elements) {
  const bool is_gated = t->g->model->is_gated;
  add(t,
      bytes_of(t, is_gated ? RH_LLM_GATED_ACTIVATION : RH_LLM_ACTIVATION) + bytes_of_input(t) +
          (is_gated ? 2 : 1) * bytes_of_output(t),
      elements);
}

static const char *layer_bytes(const rh_llm_generator *g, rh_llm_use use, bool is_mixture) {
  tally t = {g, use};
  add_attention(&t);
  if (is_mixture) {
    add(&t, bytes_of(&t, RH_LLM_ROUTING), "routed_tokens * hidden");
    add(&t, bytes_of_input(&t) + bytes_of_output(&t), "expert_tokens * hidden");
    add_mlp(&t, "expert_tokens * expert_width");
  }
  if (!is_mixture || g->model->experts.shared_ffn)
    add_mlp(&t, is_mixture ? "tokens * shared_width" : "tokens * mlp_width");
  if (use != RH_LLM_KEPT)
    add(&t, bytes_of(&t, RH_LLM_WEIGHT),
        is_mixture ? "(mixture_weights + expert_weights)" : "layer_weights");
  return t.sum;
}

static void put_bytes(const writer *w) {
  static const char *const names[][RH_LLM_USE_COUNT] = {
      {"layer_forward_bytes", "layer_backward_bytes", "layer_kept_bytes"},
      {"mixture_forward_bytes", "mixture_backward_bytes", "mixture_kept_bytes"}};
  static const char *const comments[] = {"moved by norms, activations and the like", NULL,
                                         "for the backward pass, if nothing is recomputed"};
  const rh_llm_generator *g = w->g;
  for (int is_mixture = !g->has_dense_layers; is_mixture <= g->has_mixtures; is_mixture++)
    for (rh_llm_use use = 0; use < RH_LLM_USE_COUNT; use++)
      put(w, names[is_mixture][use], layer_bytes(g, use, is_mixture), comments[use]);
  if (!g->framework->fuses_attention)
    put(w, "scores", "tokens * own_heads * sequence", NULL);
}

static const char *time_text(const rh_llm_generator *g, rh_nanoseconds time) {
  return time % 1000 ? RH_LLM_TEXT(g, "%" PRId64 "ns", time)
                     : RH_LLM_TEXT(g, "%" PRId64 "us", time / 1000);
}

const rh_part *rh_llm_put_parameters(const rh_llm_generator *g) {
  const writer w = {g, rh_tree_put_map(g->tree, g->root, "params")};
  put_model(&w);
  put_layout(&w);
  put(&w, "host_layer_time", time_text(g, g->framework->layer_time),
      "to launch a layer's forward and backward pass");
  if (g->has_mixtures) {
    put(&w, "host_routing_time", time_text(g, g->framework->routing_time),
        "that the GPU loses in them while its host routes tokens");
    put(&w, "host_expert_time", time_text(g, g->framework->expert_time),
        "and for each of its experts");
  }
  put(&w, "host_step_time", time_text(g, g->framework->step_time), NULL);
  put(&w, "runtime_bytes", RH_LLM_TEXT(g, "%.0f", g->framework->runtime_bytes),
      "CUDA's and NCCL's own memory");
  put(&w, "fragmentation", RH_LLM_TEXT(g, "%g", g->framework->fragmentation), "the allocator's");
  put_shapes(&w);
  put_weights(&w);
  put_bytes(&w);
  return w.map;
}

void rh_llm_put_requirements(const rh_llm_generator *g) {
  const rh_llm_layout *l = &g->layout;
  const bool has_both = g->has_dense_layers && g->has_mixtures;
  const struct {
    bool applies;
    const char *text;
  } requirements[] = {
      // These also refuse a derived size that was set to contradict the others.
      {true, "gpus == tp * cp * pp * dp"},
      {true, "weight_replicas == dp * cp"},
      {g->is_pipelined, "stages == pp * vpp && gpus == pp * stage_gpus"},
      {g->has_mixtures, "gpus == expert_tp * ep * pp * expert_replicas"},
      {true, "global_batch == micro_batches * micro_batch * dp"},
      {true, "heads % tp == 0"},
      {g->has_dense_layers, "ffn % tp == 0"},
      {g->splits_tokens, "length % tp == 0"},
      {g->has_window, "window <= sequence"},
      {l->cp > 1, "sequence % (2 * cp) == 0"},
      {g->has_mixtures, "experts % ep == 0 && expert_ffn % expert_tp == 0"},
      {g->has_mixtures && !g->splits_tokens, "expert_tp == tp"},
      {has_both, RH_LLM_TEXT(g, "dense_layers <= min(layers, %u)", g->model->experts.dense_layers)},
      {g->is_pipelined && !g->is_uneven, "layers % stages == 0"},
      {g->is_uneven, "first_stages < stages"},
      {g->is_uneven, "layers == first_stages * first_layers + (stages - 1 - first_stages) * "
                     "middle_layers + last_layers"},
      {l->vpp > 1, "micro_batches % pp == 0"},
      // A kind of parallelism that the layout does not use has no thunks.
      {l->tp == 1, "tp == 1"},
      {l->cp == 1, "cp == 1"},
      {true, g->is_pipelined ? "pp > 1" : "pp == 1"},
      {g->is_pipelined, l->vpp > 1 ? "vpp > 1" : "vpp == 1"},
      {g->has_mixtures && l->ep == 1, "ep == 1"},
      {g->has_mixtures && g->expert_tp == 1, "expert_tp == 1"},
      {!g->has_replicas, "weight_replicas == 1"},
      {g->has_mixtures && !g->has_expert_replicas, "expert_replicas == 1"},
  };
  rh_part *list = rh_tree_put_list(g->tree, g->root, "require");
  for (size_t i = 0; i < RH_LENGTH(requirements); i++)
    if (requirements[i].applies)
      rh_tree_put_kept(g->tree, list, "", requirements[i].text);
}

#include "workloads/llm/model.h"

#include "base/arena.h"

#define MOST_LAYERS 4096
#define WIDEST (1u << 22)
#define MOST_PARAMETERS 1e14

// The weights of the matrices, in doubles so that the check cannot overflow.
static double attention_weights(const rh_llm_model *m) {
  const rh_llm_latent_attention *l = &m->latent;
  const double hidden = m->hidden;
  const double queries = (double)m->heads * m->head_size;
  if (!l->kv_rank)
    return 2 * hidden * (queries + (double)m->kv_heads * m->head_size);
  const double values = (double)m->heads * l->value_size;
  const double keys = (double)m->heads * (m->head_size - l->rope_size);
  return (l->q_rank ? l->q_rank * (hidden + queries) : hidden * queries) +
         hidden * (l->kv_rank + l->rope_size) + l->kv_rank * (keys + values) + values * hidden;
}

// Those of all layers, where each mixture counts with `experts` of its routed experts.
static double layer_weights(const rh_llm_model *m, uint32_t experts) {
  const rh_llm_experts *e = &m->experts;
  const double mixtures = e->count ? m->layers - e->dense_layers : 0;
  const double widths =
      (m->layers - mixtures) * m->ffn + mixtures * ((double)experts * e->ffn + e->shared_ffn);
  return m->layers * attention_weights(m) +
         m->hidden * ((m->is_gated ? 3 : 2) * widths + mixtures * e->count);
}

static double parameters(const rh_llm_model *m, uint32_t experts) {
  const double hidden = m->hidden;
  const double norms = (2.0 * m->layers + 1) * hidden;
  const double projected = (m->heads + 2.0 * m->kv_heads) * m->head_size;
  const double biases = m->layers * (projected + (m->is_gated ? 2.0 : 1) * m->ffn + 2 * hidden);
  const double rows = (m->has_tied_embeddings ? 1.0 : 2) * m->vocabulary + m->learned_positions;
  return layer_weights(m, experts) + rows * hidden + norms + (m->has_biases ? biases + norms : 0);
}

static rh_status check_sizes(const rh_llm_model *m) {
  const rh_llm_experts *e = &m->experts;
  const bool is_latent = m->latent.kv_rank != 0;
  const struct {
    const char *what;
    uint32_t value;
    bool is_needed;
    uint32_t most;
  } sizes[] = {
      {"number of layers", m->layers, true, MOST_LAYERS},
      {"hidden size", m->hidden, true, WIDEST},
      {"MLP's width", m->ffn, !e->count || e->dense_layers, WIDEST},
      {"number of heads", m->heads, true, 4096},
      {"number of key-value heads", m->kv_heads, true, m->heads},
      {"head size", m->head_size, true, 4096},
      {"vocabulary", m->vocabulary, true, WIDEST},
      {"number of learned positions", m->learned_positions, false, 4 * WIDEST},
      {"number of experts", e->count, false, 65536},
      {"number of experts for a token", e->top_k, e->count != 0, RH_MIN_OF(e->count, 256)},
      {"experts' width", e->ffn, e->count != 0, e->count ? WIDEST : 0},
      {"shared experts' width", e->shared_ffn, false, e->count ? WIDEST : 0},
      {"number of dense first layers", e->dense_layers, false, m->layers},
      {"rank of keys and values", m->latent.kv_rank, false, WIDEST},
      {"rank of queries", m->latent.q_rank, false, is_latent ? WIDEST : 0},
      {"rotated part of a head", m->latent.rope_size, false, m->head_size},
      {"head size of values", m->latent.value_size, is_latent, 4096},
  };
  for (size_t i = 0; i < RH_LENGTH(sizes); i++)
    if (sizes[i].value < sizes[i].is_needed || sizes[i].value > sizes[i].most)
      return RH_FAIL(RH_INVALID_ARGUMENT, "the %s is %u, but must be from %d to %u", sizes[i].what,
                     sizes[i].value, sizes[i].is_needed, sizes[i].most);
  return RH_OK;
}

rh_status rh_llm_model_check(const rh_llm_model *model) {
  RH_TRY(check_sizes(model));
  if (model->heads % model->kv_heads)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%u key-value heads do not divide %u heads",
                   model->kv_heads, model->heads);
  const double count = parameters(model, model->experts.count);
  if (count > MOST_PARAMETERS)
    return RH_FAIL(RH_INVALID_ARGUMENT, "the model has %.3g parameters, and the limit is %.0e",
                   count, MOST_PARAMETERS);
  return RH_OK;
}

uint64_t rh_llm_parameter_count(const rh_llm_model *model) {
  return (uint64_t)parameters(model, model->experts.count);
}

uint64_t rh_llm_active_parameter_count(const rh_llm_model *model) {
  return (uint64_t)parameters(model, model->experts.top_k);
}

double rh_llm_attended_keys(const rh_llm_model *model, uint32_t sequence) {
  const double window = model->window ? RH_MIN_OF(model->window, sequence) : sequence;
  return window - window * window / (2.0 * sequence);
}

double rh_llm_model_flops(const rh_llm_model *model, uint32_t sequence) {
  const double weights =
      layer_weights(model, model->experts.top_k) + (double)model->vocabulary * model->hidden;
  const uint32_t value_size = model->latent.kv_rank ? model->latent.value_size : model->head_size;
  const double attention = (double)model->layers * model->heads * (model->head_size + value_size) *
                           rh_llm_attended_keys(model, sequence);
  // A multiply-add is two flops, and the backward pass has two for each of the forward pass.
  return 6 * (weights + attention) * sequence;
}

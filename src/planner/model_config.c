// Keys and defaults are those of the configuration classes in Hugging Face's transformers 4.57.
#include "planner/model_config.h"

#include <limits.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/suggest.h"
#include "expression/expression.h"
#include "planner/presets.h"
#include "yaml/fields.h"
#include "yaml/json.h"

// What a class takes where a file leaves a size out, as a nested `text_config` often does.
typedef struct default_sizes {
  uint32_t layers;
  uint32_t hidden;
  uint32_t ffn;
  uint32_t heads;
  uint32_t vocabulary;
} default_sizes;

// Reading goes on after a failure, of which the first is kept.
typedef struct reader {
  const rh_document *document;
  const rh_node *map;
  default_sizes defaults;
  rh_status status;
} reader;

static void note(reader *r, rh_status status) {
  if (rh_failed(r->status))
    rh_status_free(status);
  else
    r->status = status;
}

// A null counts as absent.
static const rh_node *find(reader *r, const rh_node *map, const char *key, rh_node_form form) {
  const rh_node *node = rh_node_get(map, key);
  if (!node || node->form == RH_NULL)
    return NULL;
  note(r, rh_node_expect(r->document, node, form, rh_format("'%s'", key).text));
  return node->form == form ? node : NULL;
}

static uint32_t whole_of(reader *r, const rh_node *node, const char *key, int64_t least) {
  const rh_short_string what = rh_format("'%s'", key);
  int64_t value = 0;
  if (node->form != RH_SCALAR || !*node->text ||
      node->text[strspn(node->text, "0123456789.eE+-_ ")]) {
    note(r, RH_FAIL_NODE(r->document, node, "%s must be a whole number", what.text));
    return (uint32_t)least;
  }
  const rh_status status =
      rh_read_whole(NULL, node->text, (rh_integer_range){what.text, least, INT32_MAX}, &value);
  note(r, rh_document_locate(r->document, node, status));
  return (uint32_t)(rh_failed(status) ? least : value);
}

static uint32_t count_or(reader *r, const rh_node *map, const char *key, uint32_t otherwise) {
  const rh_node *node = find(r, map, key, RH_SCALAR);
  return node ? whole_of(r, node, key, 0) : otherwise;
}

// `alias` is another name that transformers takes for the key, or NULL. The size is at least 1.
static uint32_t size_of(reader *r, const char *key, const char *alias, uint32_t otherwise) {
  if (alias && find(r, r->map, alias, RH_SCALAR))
    key = alias;
  const rh_node *node = rh_node_get(r->map, key);
  return node ? whole_of(r, node, key, 1) : otherwise;
}

static bool flag_or(reader *r, const rh_node *map, const char *key, bool otherwise) {
  const rh_node *node = find(r, map, key, RH_SCALAR);
  if (!node)
    return otherwise;
  const bool is_true = strcasecmp(node->text, "true") == 0 || strcmp(node->text, "1") == 0;
  if (!is_true && strcasecmp(node->text, "false") != 0 && strcmp(node->text, "0") != 0)
    note(r, RH_FAIL_NODE(r->document, node, "'%s' must be true or false", key));
  return is_true;
}

static bool text_is(reader *r, const rh_node *map, const char *key, const char *text) {
  const rh_node *node = find(r, map, key, RH_SCALAR);
  return node && strcmp(node->text, text) == 0;
}

// An absent key gives the class's own default, and a null gives every head its own keys.
static uint32_t kv_heads_or(reader *r, const rh_llm_model *m, uint32_t otherwise) {
  const char *key = "num_key_value_heads";
  return count_or(r, r->map, key, rh_node_get(r->map, key) ? m->heads : otherwise);
}

static void read_llama(reader *r, rh_llm_model *m) {
  m->layers = size_of(r, "num_hidden_layers", NULL, r->defaults.layers);
  m->hidden = size_of(r, "hidden_size", NULL, r->defaults.hidden);
  m->ffn = size_of(r, "intermediate_size", NULL, r->defaults.ffn);
  m->heads = size_of(r, "num_attention_heads", NULL, r->defaults.heads);
  m->kv_heads = kv_heads_or(r, m, m->heads);
  m->head_size = count_or(r, r->map, "head_dim", m->hidden / m->heads);
  m->vocabulary = size_of(r, "vocab_size", NULL, r->defaults.vocabulary);
  m->is_rotary = m->is_gated = true;
  m->has_tied_embeddings = flag_or(r, r->map, "tie_word_embeddings", false);
  m->has_biases = flag_or(r, r->map, "mlp_bias", false);
}

static void read_mistral(reader *r, rh_llm_model *m) {
  read_llama(r, m);
  m->kv_heads = kv_heads_or(r, m, 8);
  m->window =
      count_or(r, r->map, "sliding_window", rh_node_get(r->map, "sliding_window") ? 0 : 4096);
}

static void read_mixtral(reader *r, rh_llm_model *m) {
  read_mistral(r, m);
  m->window = count_or(r, r->map, "sliding_window", 0);
  m->experts.count = size_of(r, "num_local_experts", "num_experts", 8);
  m->experts.top_k = count_or(r, r->map, "num_experts_per_tok", 2);
  m->experts.ffn = m->ffn;
}

static void read_nemotron(reader *r, rh_llm_model *m) {
  read_llama(r, m);
  m->is_gated = false;
}

static void read_qwen2(reader *r, rh_llm_model *m) {
  read_llama(r, m);
  m->kv_heads = kv_heads_or(r, m, 32);
}

static void read_qwen3(reader *r, rh_llm_model *m) {
  read_qwen2(r, m);
  m->head_size = count_or(r, r->map, "head_dim", 128);
  m->has_qk_norm = true;
}

// The step takes the dense layers to be the first ones, wherever they are.
static uint32_t count_dense_layers(reader *r, uint32_t layers) {
  const rh_node *listed = find(r, r->map, "mlp_only_layers", RH_LIST);
  const rh_node *stride = find(r, r->map, "decoder_sparse_step", RH_SCALAR);
  const uint32_t step = stride ? whole_of(r, stride, "decoder_sparse_step", 1) : 1;
  uint32_t mixtures = layers / step;
  for (size_t i = 0; listed && i < listed->count; i++) {
    const uint32_t layer = whole_of(r, listed->items[i], "mlp_only_layers", 0);
    mixtures -= mixtures && layer < layers && (layer + 1) % step == 0;
  }
  return layers - mixtures;
}

static void read_qwen3_moe(reader *r, rh_llm_model *m) {
  read_llama(r, m);
  m->kv_heads = kv_heads_or(r, m, 4);
  m->has_qk_norm = true;
  m->experts.count = size_of(r, "num_experts", "num_local_experts", 128);
  m->experts.top_k = count_or(r, r->map, "num_experts_per_tok", 8);
  m->experts.ffn = size_of(r, "moe_intermediate_size", NULL, 768);
  m->experts.dense_layers = count_dense_layers(r, m->layers);
}

static void read_deepseek_v3(reader *r, rh_llm_model *m) {
  read_llama(r, m);
  m->experts.count = size_of(r, "n_routed_experts", "num_local_experts", 256);
  m->experts.top_k = count_or(r, r->map, "num_experts_per_tok", 8);
  m->experts.ffn = size_of(r, "moe_intermediate_size", NULL, 2048);
  const uint64_t shared = (uint64_t)count_or(r, r->map, "n_shared_experts", 1) * m->experts.ffn;
  m->experts.shared_ffn = (uint32_t)RH_MIN_OF(shared, UINT32_MAX);
  const uint32_t dense_layers = count_or(r, r->map, "first_k_dense_replace", 3);
  m->experts.dense_layers = RH_MIN_OF(dense_layers, m->layers);
  m->latent.kv_rank = size_of(r, "kv_lora_rank", NULL, 512);
  m->latent.q_rank =
      count_or(r, r->map, "q_lora_rank", rh_node_get(r->map, "q_lora_rank") ? 0 : 1536);
  m->latent.rope_size = count_or(r, r->map, "qk_rope_head_dim", 64);
  m->latent.value_size = count_or(r, r->map, "v_head_dim", 128);
  m->head_size = count_or(r, r->map, "qk_nope_head_dim", 128) + m->latent.rope_size;
}

// In GPT-2 and MPT the heads divide the hidden size among them.
static void share_hidden_among_heads(reader *r, rh_llm_model *m) {
  m->kv_heads = m->heads;
  m->head_size = m->hidden / m->heads;
  if (m->hidden % m->heads)
    note(r, RH_FAIL_NODE(r->document, r->map, "%u heads do not divide the hidden size of %u",
                         m->heads, m->hidden));
}

static uint32_t widened(uint32_t hidden, double ratio) {
  return (uint32_t)fmin(hidden * ratio, UINT32_MAX);
}

static double amount_or(reader *r, const char *key, double otherwise) {
  const rh_node *node = find(r, r->map, key, RH_SCALAR);
  double amount = otherwise;
  const rh_status status =
      node ? rh_read_amount(NULL, node->text, rh_format("'%s'", key).text, &amount) : RH_OK;
  if (!rh_failed(status))
    return amount;
  note(r, rh_document_locate(r->document, node, status));
  return 0;
}

static void read_gpt2(reader *r, rh_llm_model *m) {
  m->layers = size_of(r, "n_layer", "num_hidden_layers", r->defaults.layers);
  m->hidden = size_of(r, "n_embd", "hidden_size", r->defaults.hidden);
  m->heads = size_of(r, "n_head", "num_attention_heads", r->defaults.heads);
  share_hidden_among_heads(r, m);
  m->ffn = count_or(r, r->map, "n_inner", widened(m->hidden, 4));
  m->vocabulary = size_of(r, "vocab_size", NULL, r->defaults.vocabulary);
  m->learned_positions =
      count_or(r, r->map, "max_position_embeddings", count_or(r, r->map, "n_positions", 1024));
  m->has_tied_embeddings = flag_or(r, r->map, "tie_word_embeddings", true);
  m->has_biases = true;
  m->has_dropout = amount_or(r, "attn_pdrop", 0.1) > 0;
}

// llm-foundry, which trains these models, writes more keys than transformers reads.
static void read_mpt(reader *r, rh_llm_model *m) {
  const rh_node *attention = find(r, r->map, "attn_config", RH_MAP);
  const rh_node *mlp = find(r, r->map, "ffn_config", RH_MAP);
  const double ratio = amount_or(r, "expansion_ratio", 4);
  m->layers = size_of(r, "n_layers", "num_hidden_layers", r->defaults.layers);
  m->hidden = size_of(r, "d_model", "hidden_size", r->defaults.hidden);
  m->heads = size_of(r, "n_heads", "num_attention_heads", r->defaults.heads);
  share_hidden_among_heads(r, m);
  if (text_is(r, attention, "attn_type", "multiquery_attention"))
    m->kv_heads = 1;
  if (text_is(r, attention, "attn_type", "grouped_query_attention"))
    m->kv_heads = count_or(r, attention, "kv_n_heads", m->heads);
  m->ffn = count_or(r, mlp, "ffn_hidden_size", widened(m->hidden, ratio));
  m->is_gated = text_is(r, mlp, "ffn_type", "mptglu");
  m->vocabulary = size_of(r, "vocab_size", NULL, r->defaults.vocabulary);
  m->is_rotary = flag_or(r, attention, "rope", false);
  if (!m->is_rotary && !flag_or(r, attention, "alibi", true) &&
      flag_or(r, r->map, "learned_pos_emb", true))
    m->learned_positions = count_or(r, r->map, "max_seq_len", 2048);
  m->has_tied_embeddings = flag_or(r, r->map, "tie_word_embeddings", true);
  m->has_biases = !flag_or(r, r->map, "no_bias", true);
  m->has_qk_norm = flag_or(r, attention, "qk_ln", false);
}

static const struct model_type {
  const char *name;
  void (*read)(reader *r, rh_llm_model *m);
  default_sizes defaults;
} model_types[] = {
    {"llama", read_llama, {32, 4096, 11008, 32, 32000}},
    {"mistral", read_mistral, {32, 4096, 14336, 32, 32000}},
    {"qwen2", read_qwen2, {32, 4096, 22016, 32, 151936}},
    {"qwen3", read_qwen3, {32, 4096, 22016, 32, 151936}},
    {"gpt2", read_gpt2, {12, 768, 0, 12, 50257}},
    {"mpt", read_mpt, {24, 2048, 0, 16, 50368}},
    {"nemotron", read_nemotron, {32, 6144, 24576, 48, 256000}},
    {"mixtral", read_mixtral, {32, 4096, 14336, 32, 32000}},
    {"qwen3_moe", read_qwen3_moe, {24, 2048, 6144, 32, 151936}},
    {"deepseek_v3", read_deepseek_v3, {61, 7168, 18432, 128, 129280}},
};

// A model that also takes images or sound holds its language model under a key.
static const rh_node *find_language_model(const rh_node *root) {
  const rh_node *nested = root->form == RH_MAP ? rh_node_get(root, "text_config") : NULL;
  return nested && nested->form == RH_MAP && rh_node_get(nested, "model_type") ? nested : root;
}

static rh_status find_type(const rh_document *config, const rh_node *map,
                           const struct model_type **type) {
  const char *name = NULL;
  if (map->form == RH_MAP)
    RH_TRY(rh_node_get_text(config, map, "model_type", &name));
  if (!name)
    return RH_FAIL_NODE(config, map, "this is no Hugging Face config.json: it has no 'model_type'");
  rh_short_string known = {""};
  for (*type = model_types; *type < model_types + RH_LENGTH(model_types); ++*type) {
    if (strcasecmp(name, (*type)->name) == 0)
      return RH_OK;
    rh_join(&known, ", ", (*type)->name);
  }
  return RH_FAIL_NODE(config, rh_node_get(map, "model_type"),
                      "unknown model_type '%s'; there are %s", rh_format("%s", name).text,
                      known.text);
}

rh_status rh_model_config_read(const rh_document *config, rh_llm_model *model) {
  const rh_node *map = find_language_model(config->root);
  const struct model_type *type;
  RH_TRY(find_type(config, map, &type));
  reader r = {config, map, type->defaults, RH_OK};
  *model = (rh_llm_model){type->name};
  type->read(&r, model);
  RH_TRY(r.status);
  return rh_document_locate(config, map, rh_llm_model_check(model));
}

// A config.json is named after its folder, and any other file after itself.
static rh_status name_after_file(rh_arena *arena, const char *path, rh_llm_model *model) {
  char whole[PATH_MAX];
  rh_short_string name = rh_format("%s", basename(path));
  if (strcmp(name.text, "config.json") == 0) {
    const rh_short_string folder = rh_format("%.*s.", rh_folder_length(path), path);
    name = rh_format("%s", realpath(folder.text, whole) ? basename(whole) : "");
  } else if (strrchr(name.text, '.')) {
    *strrchr(name.text, '.') = '\0';
  }
  return *name.text ? rh_arena_copy_string(arena, name.text, &model->name) : RH_OK;
}

static rh_status refuse_name(const char *name) {
  rh_suggester suggester = {.word = name};
  for (const rh_llm_model *preset = rh_model_presets; preset->name; preset++)
    rh_suggester_offer(&suggester, preset->name);
  return RH_FAIL(RH_INVALID_ARGUMENT, "the model '%s' is no file and no preset; %s", name,
                 rh_suggester_hint(&suggester).text);
}

rh_status rh_model_load(rh_arena *arena, const char *name, rh_llm_model *model, const char **path) {
  const rh_llm_model *preset = rh_model_preset(name);
  *path = NULL;
  if (preset) {
    *model = *preset;
    return RH_OK;
  }
  if (access(name, F_OK) != 0)
    return refuse_name(name);
  rh_string_builder file = {.arena = arena};
  rh_append(&file, "%s", name);
  if (rh_is_folder(name))
    rh_append(&file, "%sconfig.json", *basename(name) ? "/" : "");
  RH_TRY(rh_string_finish(&file, path));
  rh_document config = {0};
  rh_status status = rh_document_read_json(&config, *path);
  if (!rh_failed(status))
    status = rh_model_config_read(&config, model);
  rh_arena_free(&config.arena);
  return rh_failed(status) ? status : name_after_file(arena, *path, model);
}

// Presets and config.json files, against the sizes that the models' makers publish.
#include <math.h>

#include "planner/model_config.h"
#include "planner/presets.h"
#include "support/shell.h"
#include "yaml/json.h"

static void assert_near(const char *name, uint64_t count, double published, double tolerance) {
  require(fabs((double)count / published - 1) <= tolerance, "%s has %llu parameters, not %.0f",
          name, (unsigned long long)count, published);
}

// Exact counts are those of the released weights, of which a few small norms are left out here.
// GPT-3's paper rounds its own.
static void presets_have_the_published_parameter_counts(void **state) {
  static const struct {
    const char *name;
    double count;
    double tolerance;
  } published[] = {
      {"llama3-1b", 1235814400, 0},
      {"llama3-3b", 3212749824, 0},
      {"llama3-8b", 8030261248, 0},
      {"llama3-70b", 70553706496, 0},
      {"llama3-405b", 405853388800, 0},
      {"mixtral-8x7b", 46702792704, 0},
      {"mixtral-8x22b", 140620634112, 0},
      {"qwen3-0.6b", 596049920, 2e-5},
      {"qwen3-1.7b", 1720574976, 1e-5},
      {"qwen3-4b", 4022468096, 1e-5},
      {"qwen3-8b", 8190735360, 1e-5},
      {"qwen3-14b", 14768307200, 1e-5},
      {"qwen3-32b", 32762123264, 1e-5},
      {"qwen3-30b-a3b", 30532122624, 1e-5},
      {"qwen3-235b-a22b", 235093634560, 1e-5},
      {"deepseek-v3", 671e9, 1e-3},
      {"gpt3-125m", 125e6, 0.02},
      {"gpt3-350m", 350e6, 0.02},
      {"gpt3-760m", 760e6, 0.02},
      {"gpt3-1.3b", 1.3e9, 0.02},
      {"gpt3-2.7b", 2.7e9, 0.02},
      {"gpt3-6.7b", 6.7e9, 0.02},
      {"gpt3-13b", 13e9, 0.02},
      {"gpt3-175b", 175e9, 0.01},
  };
  for (size_t i = 0; i < RH_LENGTH(published); i++) {
    const rh_llm_model *model = rh_model_preset(published[i].name);
    assert_ptr_equal(model, &rh_model_presets[i]);
    assert_ok(rh_llm_model_check(model));
    assert_near(model->name, rh_llm_parameter_count(model), published[i].count,
                published[i].tolerance);
  }
  assert_null(rh_model_presets[RH_LENGTH(published)].name);
  assert_near("Mixtral", rh_llm_active_parameter_count(rh_model_preset("Mixtral-8x7B")), 12.9e9,
              0.01);
  assert_near("DeepSeek", rh_llm_active_parameter_count(rh_model_preset("deepseek-v3")), 37e9,
              0.02);
}

// The text has ' for ".
static rh_status read_config(const char *text, rh_llm_model *model) {
  rh_document config = {0};
  char *json = rh_arena_copy_text(&config.arena, text, strlen(text));
  for (char *at = json; (at = strchr(at, '\''));)
    *at = '"';
  rh_status status = rh_document_parse_json(&config, "config.json", json, strlen(json));
  if (!rh_failed(status))
    status = rh_model_config_read(&config, model);
  rh_arena_free(&config.arena);
  return status;
}

static rh_llm_model model_of(const char *text) {
  rh_llm_model model = {0};
  assert_ok(read_config(text, &model));
  return model;
}

#define SHAPE(type, layers, hidden, ffn, heads, vocabulary)                              \
  "{'model_type': '" type "', 'num_hidden_layers': " #layers ", 'hidden_size': " #hidden \
  ", 'intermediate_size': " #ffn ", 'num_attention_heads': " #heads ", 'vocab_size': " #vocabulary

static void each_model_type_gives_its_published_count(void **state) {
  static const struct {
    const char *text;
    double count;
  } configs[] = {
      {SHAPE("llama", 32, 4096, 11008, 32, 32000) "}", 6738415616},
      {SHAPE("llama", 16, 2048, 8192, 32, 128256) ", 'num_key_value_heads': 8,"
                                                  " 'tie_word_embeddings': true}",
       1235814400},
      {SHAPE("mistral", 32, 4096, 14336, 32, 32000) "}", 7241732096},
      {SHAPE("mistral", 40, 5120, 14336, 32, 131072) ", 'head_dim': 128}", 12247782400},
      {SHAPE("qwen2", 28, 3584, 18944, 28, 152064) ", 'num_key_value_heads': 4}", 7615616512},
      {SHAPE("qwen3", 64, 5120, 25600, 64, 151936) ", 'num_key_value_heads': 8}", 32762123264},
      {SHAPE("nemotron", 32, 3072, 9216, 24, 256000) ", 'num_key_value_heads': 8}", 4190509056},
      {SHAPE("mixtral", 32, 4096, 14336, 32, 32000) ", 'num_local_experts': 8}", 46702792704},
      {SHAPE("qwen3_moe", 48, 2048, 6144, 32, 151936) ", 'head_dim': 128, 'num_experts': 128,"
                                                      " 'moe_intermediate_size': 768}",
       30532122624},
      {SHAPE("deepseek_v3", 61, 7168, 18432, 128, 129280) ", 'n_routed_experts': 256,"
                                                          " 'moe_intermediate_size': 2048}",
       671026404352},
      {"{'model_type': 'gpt2', 'n_layer': 12, 'n_embd': 768, 'n_head': 12, 'n_inner': null,"
       " 'vocab_size': 50257}",
       124439808},
      {"{'model_type': 'mpt', 'n_layers': 32, 'd_model': 4096, 'n_heads': 32, 'vocab_size': 50432,"
       " 'learned_pos_emb': true, 'attn_config': {'alibi': true}}",
       6649286656},
  };
  for (size_t i = 0; i < RH_LENGTH(configs); i++) {
    const rh_llm_model model = model_of(configs[i].text);
    assert_near(configs[i].text, rh_llm_parameter_count(&model), configs[i].count, 1e-4);
  }
}

#define SMALL(type) SHAPE(type, 8, 1024, 4096, 16, 1000)
#define SMALL_MPT \
  "{'model_type': 'mpt', 'n_layers': 2, 'd_model': 64, 'n_heads': 4, 'vocab_size': 9"

static void null_and_absent_keys_mean_what_they_do_in_transformers(void **state) {
  assert_int_equal(model_of(SMALL("mistral") "}").kv_heads, 8);
  assert_int_equal(model_of(SMALL("mistral") ", 'num_key_value_heads': null}").kv_heads, 16);
  assert_int_equal(model_of(SMALL("mistral") "}").window, 4096);
  assert_int_equal(model_of(SMALL("mistral") ", 'sliding_window': null}").window, 0);
  assert_int_equal(model_of(SMALL("mixtral") ", 'num_local_experts': 4}").window, 0);
  assert_int_equal(model_of(SMALL("llama") ", 'sliding_window': 512}").window, 0);
  assert_int_equal(model_of(SMALL("deepseek_v3") ", 'n_routed_experts': 8, 'q_lora_rank': null,"
                                                 " 'moe_intermediate_size': 64}")
                       .latent.q_rank,
                   0);
  assert_int_equal(
      model_of(SMALL("qwen3_moe") ", 'num_experts': 8, 'moe_intermediate_size': 64,"
                                  " 'decoder_sparse_step': 2, 'mlp_only_layers': [0, 1]}")
          .experts.dense_layers,
      5);
  assert_int_equal(model_of(SMALL_MPT ", 'attn_config': {'alibi': false}}").learned_positions,
                   2048);
  assert_int_equal(model_of(SMALL_MPT ", 'expansion_ratio': 2.5}").ffn, 160);
  assert_int_equal(
      model_of(SMALL_MPT ", 'attn_config': {'attn_type': 'multiquery_attention'}}").kv_heads, 1);
}

// The counts are those of transformers' classes without arguments.
static void sizes_that_are_left_out_take_the_defaults(void **state) {
  static const struct {
    const char *text;
    double count;
  } configs[] = {
      {"{'model_type': 'llama'}", 6738415616},
      {"{'model_type': 'mistral'}", 7241732096},
      {"{'model_type': 'mixtral'}", 46702792704},
      {"{'model_type': 'gpt2'}", 124439808},
      {"{'model_type': 'deepseek_v3'}", 671026404352},
      {"{'model_type': 'qwen3_moe', 'num_hidden_layers': 48, 'head_dim': 128}", 30532122624},
      {"{'model_type': 'llava', 'vocab_size': 5, 'text_config': {'model_type': 'llama', "
       "'hidden_size': 5120,"
       " 'intermediate_size': 13824, 'num_attention_heads': 40, 'num_hidden_layers': 40}}",
       13015864320},
  };
  for (size_t i = 0; i < RH_LENGTH(configs); i++) {
    const rh_llm_model model = model_of(configs[i].text);
    assert_near(configs[i].text, rh_llm_parameter_count(&model), configs[i].count, 1e-4);
  }
}

static void whatever_python_reads_as_json_is_read(void **state) {
  static const char *const configs[] = {
      SMALL("llama") ", 'a': '\\ud83e\\udd99 \\udd99 \\u0000 \x7f \xc2\x85 \xef\xbf\xbf'}",
      SMALL("llama") ", '\xe2\x80\xa8'\n:\t[NaN, -Infinity, -1e-05, [], {}], '<<': 1}",
      "\xef\xbb\xbf\t" SHAPE("llama", 2, 1024, 4096, 16, 1000) ", 'num_hidden_layers': 8}\r\n",
  };
  for (size_t i = 0; i < RH_LENGTH(configs); i++)
    assert_int_equal(model_of(configs[i]).layers, 8);
}

static void a_bad_config_is_refused_with_its_place(void **state) {
  static const char *const rows[][2] = {
      {"[1]", "config.json:1:1: this is no Hugging Face config.json"},
      {"{\n 'model_type': 'bert'}",
       "config.json:2:16: unknown model_type 'bert'; there are llama,"},
      {"{'model_type': 'gpt2', 'n_embd': null}", "1:34: 'n_embd' must be a whole number"},
      {"{'model_type': 'llava', 'text_config': {'model_type': 'gemma'}}",
       "1:55: unknown model_type 'gemma'"},
      {"", "1:1: this is not valid JSON: expected a value, but the file ends"},
      {"{'é': 1,\r\n}", "2:1: this is not valid JSON: expected a key"},
      {"{'é': 1 'b': 2}", "1:9: this is not valid JSON: expected ',' or '}'"},
      {"{'a': 'b\n}", "1:9: this is not valid JSON: expected a closing quote"},
      {"{'a': '\\u12'}", "1:8: this is not valid JSON: expected an escape"},
      {"{'a': '\xe9'}", "1:8: this is not valid JSON: expected UTF-8"},
      {"{} {}", "1:4: this is not valid JSON: expected the end"},
      {"{'model_type': '\\ud83e\\udd99\\u00e9\\ud83e\\/'}", "model_type '🦙é\xef\xbf\xbd/'"},
      {SMALL("llama") ",\n'head_dim': 'auto'}",
       "config.json:2:13: 'head_dim' must be a whole number"},
      {SMALL("llama") ", 'head_dim': 1.5}", "'head_dim' is 1.5, not a whole number"},
      {SMALL("llama") ", 'head_dim': [64]}", "'head_dim' is a list"},
      {SMALL("llama") ", 'tie_word_embeddings': 'maybe'}", "must be true or false"},
      {SMALL("llama") ", 'num_key_value_heads': 5}", "5 key-value heads do not divide 16 heads"},
      {SHAPE("llama", 8, 1024, 4096, 0, 1000) "}", "'num_attention_heads' is 0"},
      {SHAPE("llama", 1e12, 1024, 4096, 8, 1000) "}", "'num_hidden_layers' is 1000000000000"},
  };
  for (size_t i = 0; i < RH_LENGTH(rows); i++)
    assert_fails(read_config(rows[i][0], &(rh_llm_model){0}), RH_INVALID_ARGUMENT, rows[i][1]);
}

static void a_model_is_named_after_its_folder_or_file(void **state) {
  shell_expecting(0, "mkdir Tiny-1.5B");
  write_file("Tiny-1.5B/config.json", "{\"model_type\": \"llama\", \"a\": \"\\ud83e\\udd99\"}");
  shell_expecting(0, "echo '{\"model_type\": \"llama\"}' | iconv -t UTF-16 > other.json");
  static const char *const rows[][2] = {{"Tiny-1.5B", "Tiny-1.5B"},
                                        {"Tiny-1.5B/", "Tiny-1.5B"},
                                        {"./Tiny-1.5B/config.json", "Tiny-1.5B"},
                                        {"other.json", "other"},
                                        {"LLaMA3-8B", "llama3-8b"}};
  rh_arena arena = {0};
  rh_llm_model model;
  const char *path;
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    assert_ok(rh_model_load(&arena, rows[i][0], &model, &path));
    assert_string_equal(model.name, rows[i][1]);
  }
  assert_fails(rh_model_load(&arena, "llama3-71b", &model, &path), RH_INVALID_ARGUMENT,
               "did you mean 'llama3-");
  assert_fails(rh_model_load(&arena, ".", &model, &path), RH_INVALID_ARGUMENT,
               "./config.json: No such");
  rh_arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(presets_have_the_published_parameter_counts),
      cmocka_unit_test(each_model_type_gives_its_published_count),
      cmocka_unit_test(null_and_absent_keys_mean_what_they_do_in_transformers),
      cmocka_unit_test(sizes_that_are_left_out_take_the_defaults),
      cmocka_unit_test(whatever_python_reads_as_json_is_read),
      cmocka_unit_test(a_bad_config_is_refused_with_its_place),
      shell_test(a_model_is_named_after_its_folder_or_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// The shapes are those of each model's config.json. GPT-3's are from table 2.1 of arXiv 2005.14165,
// with heads that divide the hidden size where the table's do not.
#include "planner/presets.h"

#include <strings.h>

// A row starts with the name, layers, hidden size, MLP's width, heads, key-value heads and head
// size.
#define LLAMA3 .vocabulary = 128256, .is_rotary = true, .is_gated = true
#define MIXTRAL .is_rotary = true, .is_gated = true
#define QWEN3 .vocabulary = 151936, .is_rotary = true, .is_gated = true, .has_qk_norm = true
#define TIED .has_tied_embeddings = true
#define GPT3 \
  .vocabulary = 50257, .learned_positions = 2048, .has_biases = true, .has_dropout = true, TIED

const rh_llm_model rh_model_presets[] = {
    {"llama3-1b", 16, 2048, 8192, 32, 8, 64, LLAMA3, TIED},
    {"llama3-3b", 28, 3072, 8192, 24, 8, 128, LLAMA3, TIED},
    {"llama3-8b", 32, 4096, 14336, 32, 8, 128, LLAMA3},
    {"llama3-70b", 80, 8192, 28672, 64, 8, 128, LLAMA3},
    {"llama3-405b", 126, 16384, 53248, 128, 8, 128, LLAMA3},
    {"mixtral-8x7b", 32, 4096, 14336, 32, 8, 128, 32000, MIXTRAL, .experts = {8, 2, 14336}},
    {"mixtral-8x22b", 56, 6144, 16384, 48, 8, 128, 32000, MIXTRAL, .experts = {8, 2, 16384}},
    {"qwen3-0.6b", 28, 1024, 3072, 16, 8, 128, QWEN3, TIED},
    {"qwen3-1.7b", 28, 2048, 6144, 16, 8, 128, QWEN3, TIED},
    {"qwen3-4b", 36, 2560, 9728, 32, 8, 128, QWEN3, TIED},
    {"qwen3-8b", 36, 4096, 12288, 32, 8, 128, QWEN3},
    {"qwen3-14b", 40, 5120, 17408, 40, 8, 128, QWEN3},
    {"qwen3-32b", 64, 5120, 25600, 64, 8, 128, QWEN3},
    {"qwen3-30b-a3b", 48, 2048, 6144, 32, 4, 128, QWEN3, .experts = {128, 8, 768}},
    {"qwen3-235b-a22b", 94, 4096, 12288, 64, 4, 128, QWEN3, .experts = {128, 8, 1536}},
    {"deepseek-v3", 61, 7168, 18432, 128, 128, 192, 129280, .is_rotary = true, .is_gated = true,
     .experts = {256, 8, 2048, .shared_ffn = 2048, .dense_layers = 3},
     .latent = {.kv_rank = 512, .q_rank = 1536, .rope_size = 64, .value_size = 128}},
    {"gpt3-125m", 12, 768, 3072, 12, 12, 64, GPT3},
    {"gpt3-350m", 24, 1024, 4096, 16, 16, 64, GPT3},
    {"gpt3-760m", 24, 1536, 6144, 16, 16, 96, GPT3},
    {"gpt3-1.3b", 24, 2048, 8192, 16, 16, 128, GPT3},
    {"gpt3-2.7b", 32, 2560, 10240, 32, 32, 80, GPT3},
    {"gpt3-6.7b", 32, 4096, 16384, 32, 32, 128, GPT3},
    {"gpt3-13b", 40, 5120, 20480, 40, 40, 128, GPT3},
    {"gpt3-175b", 96, 12288, 49152, 96, 96, 128, GPT3},
    {0},
};

const rh_llm_model *rh_model_preset(const char *name) {
  for (const rh_llm_model *preset = rh_model_presets; preset->name; preset++)
    if (strcasecmp(preset->name, name) == 0)
      return preset;
  return NULL;
}

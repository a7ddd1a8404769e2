#include "steps_data.h"

#include "import/archive.h"

#define MOST_FIELDS 40

typedef struct row {
  char *names[MOST_FIELDS];
  char *fields[MOST_FIELDS];
} row;

// Leaves `step->group` NULL to skip the row.
typedef rh_status row_reader(const row *r, published_step *step);

// Only the last field, a note, has commas of its own, and what follows the first is not needed.
static void split(char *line, char **fields) {
  for (size_t i = 0; i < MOST_FIELDS; i++)
    fields[i] = strsep(&line, ",");
}

static const char *text_of(const row *r, const char *name) {
  for (size_t i = 0; i < MOST_FIELDS && r->names[i] && r->fields[i]; i++)
    if (strcmp(r->names[i], name) == 0)
      return r->fields[i];
  return "";
}

static bool has(const row *r, const char *name, const char *part) {
  return strstr(text_of(r, name), part) != NULL;
}

static uint32_t count_of(const row *r, const char *name) {
  return (uint32_t)strtoul(text_of(r, name), NULL, 10);
}

static rh_status read_table(rh_arena *arena, const char *folder, const char *name, row_reader *read,
                            published_steps *all) {
  rh_string_builder text = {.arena = arena};
  const char *path;
  rh_source source;
  row r;
  rh_append(&text, "%s/steps/%s", folder, name);
  RH_TRY(rh_string_finish(&text, &path));
  RH_TRY(rh_source_read(arena, path, &source));
  char *rest = rh_arena_copy_text(arena, source.text, source.size);
  RH_TRY(rh_allocated(rest));
  split(strsep(&rest, "\r\n"), r.names);
  for (char *line; (line = strsep(&rest, "\r\n"));) {
    published_step step = {0};
    if (!*line)
      continue;
    split(line, r.fields);
    RH_TRY(read(&r, &step));
    if (step.group)
      RH_TRY(RH_PUSH(arena, *all, step));
  }
  return RH_OK;
}

static void read_common(const row *r, published_step *s) {
  s->model = (rh_llm_model){text_of(r, "model"),
                            count_of(r, "layers"),
                            count_of(r, "hidden"),
                            count_of(r, "ffn"),
                            count_of(r, "heads"),
                            count_of(r, "kv_heads"),
                            .vocabulary = count_of(r, "vocab")};
  s->model.head_size = s->model.hidden / RH_MAX_OF(s->model.heads, 1);
  s->workload = (rh_llm_workload){count_of(r, "gpus"), count_of(r, "seq_len"),
                                  count_of(r, "global_batch"), .overlap = s->framework.overlap,
                                  .sequence_parallel = s->framework.sequence_parallel};
  s->layout = (rh_llm_layout){count_of(r, "tp"),          count_of(r, "pp"), 1, 1, 1,
                              count_of(r, "micro_batch"), RH_LLM_ZERO1};
  for (rh_llm_sharding i = 0; i < RH_LLM_SHARDING_COUNT; i++)
    if (has(r, "sharding", rh_llm_sharding_names[i]))
      s->layout.sharding = i;
  s->seconds = strtod(text_of(r, "step_s"), NULL);
}

// What the columns leave out is in the models' own configurations.
static void complete_model(const row *r, rh_llm_model *m) {
  const bool is_gpt = !count_of(r, "gated");
  m->is_gated = m->is_rotary = !is_gpt;
  m->has_tied_embeddings = is_gpt;
  m->has_biases = is_gpt;
  m->has_dropout = is_gpt && !has(r, "model", "mpt");
  m->learned_positions = is_gpt ? count_of(r, "seq_len") : 0;
  m->experts =
      (rh_llm_experts){count_of(r, "experts"), count_of(r, "topk"), count_of(r, "moe_ffn")};
  m->has_qk_norm = has(r, "model", "qwen3");
  if (m->has_qk_norm || has(r, "model", "gpt-oss"))
    m->head_size = m->has_qk_norm ? 128 : 64;
  if (!has(r, "model", "deepseek") && !has(r, "model", "kimi"))
    return;
  m->head_size = 192;
  m->latent = (rh_llm_latent_attention){512, 1536, 64, 128};
  m->experts.shared_ffn = (has(r, "model", "v2") ? 2 : 1) * m->experts.ffn;
  m->experts.dense_layers = has(r, "model", "deepseek-v3") ? 3 : 1;
}

static const char *machine_of(const row *r) {
  static const char *const machines[][3] = {
      {"A100-40GB", "",
       "preset: a100\ngpu: {memory_bandwidth: 1555GB, memory: 40GiB}\nnic: {count: 4, bandwidth: "
       "50GB}"},
      {"A100-80GB", "RoCE", "preset: a100\nnic: {count: 4, bandwidth: 50GB}"},
      {"A100-80GB", "", "preset: a100"},
      {"H100-96GB", "",
       "preset: h100\ngpu: {memory_bandwidth: 2400GB, memory: 96GiB, sustained_clock: 0.62}"},
      {"H100", "", "preset: h100"},
      {"H200", "", "preset: h200"},
      {"B200", "", "preset: b200"},
      {"GB200", "", "preset: gb200"},
  };
  for (size_t i = 0; i < RH_LENGTH(machines); i++)
    if (rh_starts_with(text_of(r, "gpu"), machines[i][0]) && has(r, "network", machines[i][1]))
      return machines[i][2];
  return NULL;
}

// MaxText is JAX, for which there is no framework, and Megatron Bridge does not say how its experts
// ran.
static bool is_fitted(const row *r) {
  return !has(r, "framework", "MaxText") && !(has(r, "set", "bridge") && count_of(r, "experts"));
}

static rh_status read_step(const row *r, published_step *s) {
  // A set, its framework, and its groups for dense models and for mixtures.
  static const char *const sets[][4] = {
      {"dgxc", "megatron", "dgxc"},
      {"megatron-2022", "megatron-2022", "Megatron-LM"},
      {"megatron-2024", "megatron", "Megatron-LM"},
      {"megatron-bridge", "megatron", "Megatron Bridge", "Megatron Bridge, experts"},
      {"llm-foundry", "composer", "llm-foundry"},
      {"simumax", "megatron", "SimuMax", "SimuMax, experts"},
      {"torchtitan", "torchtitan", "torchtitan"},
  };
  size_t set = 0;
  while (set < RH_LENGTH(sets) && !has(r, "set", sets[set][0]))
    set++;
  s->machine = machine_of(r);
  if (set == RH_LENGTH(sets) || !s->machine || has(r, "precision", "fp4"))
    return RH_OK;
  RH_TRY(rh_llm_framework_load(sets[set][1], &s->framework));
  read_common(r, s);
  complete_model(r, &s->model);
  s->source = text_of(r, "set");
  s->group = s->seconds > 0 ? sets[set][s->model.experts.count ? 3 : 2] : NULL;
  s->layout.vpp = count_of(r, "vpp");
  s->layout.cp = count_of(r, "cp");
  s->layout.ep = count_of(r, "ep");
  if (strcmp(text_of(r, "sharding"), "fsdp") == 0)
    s->layout.sharding = RH_LLM_ZERO3;
  s->is_recompute_known = *text_of(r, "recompute");
  for (rh_llm_recompute i = 0; i < RH_LLM_RECOMPUTE_COUNT; i++)
    if (has(r, "recompute", rh_llm_recompute_names[i]))
      s->layout.recompute = i;
  for (rh_llm_precision i = 0; i < RH_LLM_PRECISION_COUNT; i++)
    if (has(r, "precision", rh_llm_precision_names[i]))
      s->workload.precision = i;
  if (*text_of(r, "seq_parallel"))
    s->workload.sequence_parallel = count_of(r, "seq_parallel");
  if (has(r, "notes", "no overlap"))
    s->workload.overlap = (rh_llm_overlap){0};
  s->workload.overlap.tp |= has(r, "notes", "asyncTP");
  s->is_fitted = is_fitted(r);
  return rh_llm_model_check(&s->model);
}

static rh_status read_playbook_run(const row *r, published_step *s) {
  RH_TRY(rh_llm_framework_load("nanotron", &s->framework));
  read_common(r, s);
  s->model.is_gated = s->model.is_rotary = s->model.has_tied_embeddings = true;
  s->source = "playbook";
  s->group = has(r, "status", "disagrees") ? NULL : "Playbook";
  s->is_fitted = true;
  s->machine = "preset: h100";
  s->is_recompute_known = true;
  s->memory = s->seconds > 0 ? strtod(text_of(r, "memory_gb"), NULL) * 0x1p30 : 0;
  return rh_llm_model_check(&s->model);
}

rh_status read_steps(rh_arena *arena, const char *folder, published_steps *all) {
  return read_table(arena, folder, "steps.csv", read_step, all);
}

rh_status read_playbook(rh_arena *arena, const char *folder, published_steps *all) {
  return read_table(arena, folder, "playbook.csv", read_playbook_run, all);
}

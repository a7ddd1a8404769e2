// What must hold for the scenario of any valid layout, on seeded small models.
#include <math.h>

#include "rehearse/search.h"
#include "runtime/job/thunk.h"
#include "scenario/writer.h"
#include "support/rehearsal.h"
#include "workloads/llm/memory.h"
#include "workloads/llm/scenario.h"

typedef struct trial {
  uint64_t state;
  rh_llm_model model;
  rh_llm_framework framework;
  rh_llm_step step;
  rh_tree tree;
  const char *text;
} trial;

#define EXPECT(t, condition) require(condition, "%s\nfails: %s", (t)->text, #condition)

static uint32_t below(trial *t, uint32_t limit) {
  return (uint32_t)(rh_mix(++t->state) % limit);
}

static void draw_model(trial *t) {
  rh_llm_model *m = &t->model;
  *m = (rh_llm_model){"small", 1 + below(t, 9), 32, 48, 4, 4, 8, 256};
  m->kv_heads >>= below(t, 3);
  m->learned_positions = below(t, 2) * 64;
  m->window = below(t, 4) ? 0 : 32;
  m->is_rotary = below(t, 2);
  m->is_gated = below(t, 2);
  m->has_tied_embeddings = below(t, 2);
  m->has_biases = below(t, 2);
  m->has_dropout = below(t, 2);
  m->has_qk_norm = below(t, 2);
  if (below(t, 2)) {
    m->experts = (rh_llm_experts){4, 1 + below(t, 2), 16};
    m->experts.shared_ffn = below(t, 2) * 8;
    m->experts.dense_layers = below(t, 2) ? below(t, m->layers + 1) : 0;
  }
  if (!below(t, 3)) {
    m->latent = (rh_llm_latent_attention){8, below(t, 2) * 40, 4, 4};
    m->kv_heads = m->heads;
  }
  assert_ok(rh_llm_model_check(m));
}

static void draw_layout(trial *t) {
  rh_llm_layout *l = &t->step.layout;
  rh_llm_workload *w = &t->step.workload;
  const uint32_t dp = 1 + below(t, 4);
  l->tp = 1U << below(t, 3);
  l->pp = 1 + below(t, 4);
  l->vpp = 1 + below(t, 3);
  l->cp = 1 + below(t, 2);
  l->ep = 1U << below(t, 3);
  l->micro_batch = 1 + below(t, 2);
  l->sharding = below(t, RH_LLM_SHARDING_COUNT);
  l->recompute = below(t, RH_LLM_RECOMPUTE_COUNT);
  *w = (rh_llm_workload){l->tp * l->pp * l->cp * dp, 64, dp * l->micro_batch * (1 + below(t, 8))};
  w->precision = below(t, RH_LLM_PRECISION_COUNT);
  w->overlap.tp = below(t, 2);
  w->overlap.dp = below(t, 2);
  w->sequence_parallel = below(t, 2);
}

// Draws again until the layout is valid, with the same wish for a pipeline and for interleaving.
static void draw(trial *t, uint64_t seed) {
  *t = (trial){seed << 32, .step = {&t->model, &t->framework}};
  uint32_t frameworks = 0;
  while (rh_llm_frameworks[frameworks].name)
    frameworks++;
  require(frameworks, "no framework is built in");
  assert_ok(rh_llm_framework_load(rh_llm_frameworks[seed % frameworks].name, &t->framework));
  do {
    draw_model(t);
    draw_layout(t);
  } while (!rh_llm_step_is_valid(&t->step, NULL) || t->step.workload.devices > 32 ||
           (seed % 3 == 0 && t->step.layout.vpp == 1));
  rh_llm_put_scenario(&t->tree, &t->step);
  assert_ok(rh_tree_write(&t->tree, &t->tree.arena, &t->text));
}

static void for_seeds(uint64_t count, void (*check)(const trial *t)) {
  for (uint64_t seed = 0; seed < count / SLOWDOWN; seed++) {
    trial t;
    draw(&t, seed);
    check(&t);
    rh_arena_free(&t.tree.arena);
  }
}

static rehearsal pass_on(const trial *t, const char *backend) {
  rehearsal run = rehearse(backend, t->text, NULL);
  const rh_result *r = run.result;
  require(r->passed, "%s\non %s: %s", t->text, backend,
          r->findings.count ? r->findings.items[0].message : r->message);
  return run;
}

static void check_search(const trial *t) {
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  rh_search *search;
  rehearsal run = pass_on(t, "mock");
  rehearsal_free(&run);
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_parse("step.yaml", t->text, strlen(t->text), &scenario));
  assert_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  assert_ok(rh_search_job(job, &(rh_search_options){.most_schedules = 100}, &search));
  require(!search->warning_count, "%s\n%s", t->text,
          search->warnings[0].result->findings.items[0].message);
  EXPECT(t, search->verdict == RH_CLEAN && search->are_warnings_exhaustive);
  rh_search_destroy(search);
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
}

static void every_scenario_runs_on_the_mock_and_is_clean(void **state) {
  for_seeds(60, check_search);
}

static double flops_of(const rh_kernel_shape *shape) {
  const rh_matmul *p = &shape->matmul;
  const rh_attention *a = &shape->attention;
  if (shape->kind == RH_SHAPE_MATMUL)
    return 2.0 * (double)(p->m * p->n * p->k * p->batch);
  if (shape->kind == RH_SHAPE_NONE)
    return 0;
  return (a->is_backward ? 2 : 1) * (a->is_causal ? 1 : 2) *
         (double)(a->batch * a->heads * a->length * a->kv_length * (a->head_size + a->value_size));
}

// Nothing is computed twice, masked, or shaped by the hop of a ring.
static bool has_only_model_flops(const trial *t) {
  const rh_llm_layout *l = &t->step.layout;
  const bool has_whole_products = t->model.experts.count || t->model.latent.kv_rank;
  return t->framework.fuses_attention && l->cp == 1 && l->tp <= t->model.kv_heads &&
         (l->tp == 1 || t->step.workload.sequence_parallel || !has_whole_products);
}

static void check_work(const trial *t, const rh_result *result) {
  const rh_llm_layout *l = &t->step.layout;
  const uint64_t passes =
      (uint64_t)rh_llm_micro_batches(&t->step) * (t->step.workload.devices / l->pp);
  const uint32_t dense = t->model.experts.count ? t->model.experts.dense_layers : t->model.layers;
  const struct {
    const char *name;
    uint32_t layers;
  } kernels[] = {{"embedding", 1},    {"projection", t->model.layers},
                 {"mlp up", dense},   {"mlp up wgrad", dense},
                 {"output wgrad", 1}, {"experts down dgrad", t->model.layers - dense},
                 {"loss backward", 1}};
  uint64_t calls[RH_LENGTH(kernels)] = {0};
  double flops = 0;
  for (size_t i = 0; i < result->thunks.count; i++) {
    const rh_thunk_total *total = &result->thunks.items[i];
    const char *name = total->calls ? total->thunk->info.name : NULL;
    for (size_t k = 0; name && k < RH_LENGTH(kernels); k++)
      calls[k] += strcmp(name, kernels[k].name) == 0 ? total->calls : 0;
    if (name && total->thunk->shape && !strstr(name, " again"))
      flops += (double)total->calls * flops_of(total->thunk->shape);
  }
  for (size_t k = 0; k < RH_LENGTH(kernels); k++)
    EXPECT(t, calls[k] == passes * kernels[k].layers);
  const double model_flops = rh_llm_model_flops(&t->model, 64) * t->step.workload.global_batch;
  EXPECT(t, !has_only_model_flops(t) || fabs(flops / model_flops - 1) < 1e-9);
}

static void check_simulation(const trial *t) {
  rh_llm_memory memory;
  uint64_t parts = 0;
  rehearsal run = pass_on(t, "sim");
  assert_ok(rh_llm_peak_memory(&t->step, &memory));
  for (size_t i = 0; i < RH_LLM_MEMORY_PART_COUNT; i++)
    parts += memory.parts[i];
  EXPECT(t, run.result->answers->most_memory == (double)memory.total && parts == memory.total);
  check_work(t, run.result);
  // Within a node, only the ranks of a pipeline differ.
  const uint32_t devices = t->step.workload.devices;
  EXPECT(t, devices > 8 || run.result->classes == t->step.layout.pp);
  rehearsal_free(&run);
}

static void every_scenario_has_the_models_work_and_its_peak_memory(void **state) {
  for_seeds(300, check_simulation);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_scenario_runs_on_the_mock_and_is_clean),
      cmocka_unit_test(every_scenario_has_the_models_work_and_its_peak_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

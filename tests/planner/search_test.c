// The search's bounds and its answer, against simulating every layout.
#include "base/draw.h"
#include "planner/bounds.h"
#include "planner/ranking.h"
#include "support/check.h"

static const rh_llm_model models[] = {
    {"dense", 6, 4096, 12288, 24, 8, 128, 32000, .is_rotary = true, .is_gated = true},
    {"tied", 5, 1536, 6144, 12, 12, 128, 50257, .learned_positions = 6144,
     .has_tied_embeddings = true, .has_biases = true},
    {"mixed", 4, 2048, 6144, 8, 8, 192, 32000, .is_rotary = true, .is_gated = true,
     .experts = {8, 2, 1536, .shared_ffn = 1536, .dense_layers = 1},
     .latent = {.kv_rank = 512, .rope_size = 64, .value_size = 128}},
};

typedef struct problem {
  rh_arena arena;
  rh_llm_framework framework;
  rh_space space;
  rh_layouts layouts;
  rh_target target;
} problem;

static void open_problem(problem *p, const rh_llm_model *model, const char *framework,
                         const char *machine, rh_llm_workload workload) {
  assert_ok(rh_llm_framework_load(framework, &p->framework));
  assert_ok(rh_target_open(&p->target, machine));
  p->space.step = (rh_llm_step){model, &p->framework, workload};
  assert_ok(rh_space_list(&p->arena, &p->space, &p->layouts));
}

static void close_problem(problem *p) {
  rh_target_close(&p->target);
  rh_arena_free(&p->arena);
}

static void check_bounds(const problem *p, rh_llm_layout layout) {
  rh_llm_step step = p->space.step;
  rh_piece_bounds times;
  rh_nanoseconds by_outline = 0;
  rh_trial *trial = NULL;
  step.layout = layout;
  assert_ok(rh_time_pieces(p->target.machine, &step, &times));
  assert_ok(rh_bound_by_outline(p->target.machine, &step, &times, &by_outline));
  rh_tree tree = {0};
  rh_llm_put_scenario(&tree, &step);
  assert_ok(rh_trial_of_tree(&tree, p->target.machine, &trial));
  const rh_nanoseconds by_sum = rh_bound_by_sum(&step, &times);
  const rh_nanoseconds time = rh_result_time(trial->result);
  rh_llm_step plain = step;
  plain.layout.recompute = RH_LLM_RECOMPUTE_NONE;
  assert_ok(rh_time_pieces(p->target.machine, &plain, &times));
  assert_true(rh_bound_by_sum(&step, &times) <= time);
  require(by_sum > 0 && by_sum <= time && by_outline <= time,
          "%s with %s on %u x %s, %s: the time is %lld, and the bounds are %lld and %lld",
          step.model->name, p->framework.name.text, step.workload.devices, p->target.machine->name,
          rh_format_layout(&layout).text, (long long)time, (long long)by_sum,
          (long long)by_outline);
  rh_trial_destroy(trial);
}

#define PICK(seed, array) (array)[draw(seed) % RH_LENGTH(array)]

static void no_bound_is_above_the_simulated_time(void **state) {
  static const char *const machines[] = {"h100", "a100", "b200", "gb200", "l40s", "v100"};
  static const uint32_t device_counts[] = {4, 8, 12, 16, 24, 32};
  size_t frameworks = 1;
  while (rh_llm_frameworks[frameworks].name)
    frameworks++;
  uint64_t seed = 1;
  for (int round = 0; round < 60 / SLOWDOWN; round++) {
    problem p = {0};
    const uint64_t bits = draw(&seed);
    const uint32_t devices = PICK(&seed, device_counts);
    const char *machine = PICK(&seed, machines);
    const char *framework = rh_llm_frameworks[draw(&seed) % frameworks].name;
    open_problem(&p, &PICK(&seed, models), framework, machine,
                 (rh_llm_workload){devices,
                                   bits & 1 ? 6144 : 1536,
                                   devices * (bits & 2 ? 2 : 1),
                                   bits & 4 ? RH_LLM_BF16 : RH_LLM_FP8,
                                   {bits & 8, bits & 16},
                                   bits & 32});
    rh_machine uneven = *p.target.machine;
    rh_link_override link = {{RH_LINK_NVLINK, 1}, .factor = bits & 64 ? 3 : 0.5};
    uneven.overrides.links.items = &link;
    uneven.overrides.links.count = bits % 5 == 0;
    p.target.machine = &uneven;
    for (int i = 0; i < 4; i++)
      check_bounds(&p, p.layouts.items[draw(&seed) % p.layouts.count]);
    close_problem(&p);
  }
}

static rh_ranking rank(const problem *p, size_t top, uint32_t threads) {
  rh_ranking ranking = {0};
  rh_cpu *cpu;
  assert_ok(rh_cpu_create((rh_cpu_options){threads}, &cpu));
  assert_ok(rh_rank_layouts(
      &(rh_ranking_request){&p->space.step, &p->layouts, &p->target, top, cpu}, &ranking));
  rh_cpu_destroy(cpu);
  return ranking;
}

static void assert_starts_with(const rh_ranking *all, rh_ranking best, size_t top) {
  assert_int_equal(best.count, top);
  for (size_t i = 0; i < top; i++) {
    assert_string_equal(rh_format_layout(&best.items[i].step.layout).text,
                        rh_format_layout(&all->items[i].step.layout).text);
    assert_int_equal(best.items[i].time, all->items[i].time);
  }
  rh_ranking_release(&best);
}

// The memory is so small that only some layouts fit.
static void the_pruned_search_finds_what_the_exhaustive_one_does(void **state) {
  problem p = {0};
  assert_ok(RH_PUSH(&p.arena, p.space.given[RH_AXIS_MICRO_BATCH], 1));
  assert_ok(RH_PUSH(&p.arena, p.space.given[RH_AXIS_CP], 1));
  open_problem(&p, &models[0], NULL, NULL,
               (rh_llm_workload){16, 4096, 16, RH_LLM_BF16, {true, true}, true});
  rh_machine machine = *p.target.machine;
  machine.memory = 8e9;
  p.target.machine = &machine;
  rh_ranking all = rank(&p, p.layouts.count, 2);
  assert_int_equal(all.simulated_layouts, p.layouts.count);
  size_t fitting = 0;
  for (size_t i = 0; i < all.count; i++) {
    fitting += all.items[i].fits;
    assert_int_equal(all.items[i].fits, all.items[i].memory.total <= 8000000000);
    assert_true(i == 0 || (all.items[i - 1].fits == all.items[i].fits
                               ? all.items[i - 1].time <= all.items[i].time
                               : all.items[i - 1].fits));
  }
  assert_in_range(fitting, 11, all.count - 4);
  const rh_ranking best = rank(&p, 10, 1);
  assert_in_range(best.simulated_layouts, 10, all.count / 3);
  assert_starts_with(&all, best, 10);
  assert_starts_with(&all, rank(&p, 1, 7), 1);
  assert_starts_with(&all, rank(&p, fitting + 3, 3), fitting + 3);
  rh_ranking_release(&all);
  close_problem(&p);
}

// Of 128 GPUs in domains of 72, some of the experts' groups would cross the network.
static void groups_do_not_straddle_nvlink_domains(void **state) {
  static const rh_llm_model model = {
      "experts", 2, 4096, 0, 32, 8, 128, 1024, .experts = {64, 8, 512}};
  rh_nanoseconds times[2];
  problem p = {0};
  open_problem(&p, &model, NULL, "gb200", (rh_llm_workload){128, 8192, 256});
  p.space.step.layout = (rh_llm_layout){1, 2, 1, 1, 64, 1};
  for (size_t i = 0; i < RH_LENGTH(times); i++) {
    rh_trial *trial = NULL;
    assert_ok(rh_trial_of_step(&p.target, &p.space.step, &trial));
    assert_int_equal(trial->machine->nodes_per_domain, i ? 16 : 18);
    times[i] = rh_result_time(trial->result);
    rh_trial_destroy(trial);
    rh_target_place(&p.target, 128);
  }
  assert_true(times[1] < times[0] / 2);
  close_problem(&p);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(groups_do_not_straddle_nvlink_domains),
      cmocka_unit_test(no_bound_is_above_the_simulated_time),
      cmocka_unit_test(the_pruned_search_finds_what_the_exhaustive_one_does),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

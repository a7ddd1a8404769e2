// Models, frameworks and layouts, against figures that are known.
#include <math.h>
#include <stdio.h>

#include "scenario/writer.h"
#include "support/rehearsal.h"
#include "workloads/llm/memory.h"
#include "workloads/llm/scenario.h"

static const rh_llm_model llama = {
    "llama", 32, 4096, 14336, 32, 8, 128, 128256, .is_rotary = true, .is_gated = true};
static const rh_llm_model deepseek = {"deepseek",
                                      61,
                                      7168,
                                      18432,
                                      128,
                                      128,
                                      192,
                                      129280,
                                      .is_rotary = true,
                                      .is_gated = true,
                                      .experts = {256, 8, 2048, 2048, 3},
                                      .latent = {512, 1536, 64, 128}};
static const rh_llm_model gpt3 = {"gpt3",
                                  96,
                                  12288,
                                  49152,
                                  96,
                                  96,
                                  128,
                                  51200,
                                  2048,
                                  .has_tied_embeddings = true,
                                  .has_biases = true};

static rh_llm_framework framework;

static rh_llm_step step_of(const rh_llm_model *model, const char *name, uint32_t devices,
                           uint32_t batch, rh_llm_layout layout) {
  assert_ok(rh_llm_framework_load(name, &framework));
  return (rh_llm_step){
      model,
      &framework,
      {devices, 2048, batch, RH_LLM_BF16, framework.overlap, framework.sequence_parallel},
      layout};
}

static void assert_near(double value, double expected, double tolerance) {
  require(fabs(value / expected - 1) <= tolerance, "%g is not within %g of %g", value, tolerance,
          expected);
}

static const char *text_of(rh_tree *tree, const rh_llm_step *step) {
  const char *text;
  assert_true(rh_llm_step_is_valid(step, NULL));
  rh_llm_put_scenario(tree, step);
  assert_ok(rh_tree_write(tree, &tree->arena, &text));
  return text;
}

static double time_of(const rh_llm_step *step) {
  rh_tree tree = {0};
  rehearsal run = rehearse("sim", text_of(&tree, step), NULL);
  assert_int_equal(run.result->outcome, RH_OUTCOME_COMPLETED);
  assert_int_equal(run.result->classes, step->layout.pp);
  const double time = (double)rh_result_time(run.result);
  rehearsal_free(&run);
  rh_arena_free(&tree.arena);
  return time;
}

static double bytes_of(const rh_llm_step *step, rh_llm_memory_part part) {
  rh_llm_memory memory;
  assert_ok(rh_llm_peak_memory(step, &memory));
  return (double)memory.parts[part];
}

static void parameters_are_those_published(void **state) {
  assert_int_equal(rh_llm_parameter_count(&llama), 8030261248);
  assert_near((double)rh_llm_parameter_count(&deepseek), 671e9, 0.001);
  assert_near((double)rh_llm_active_parameter_count(&deepseek), 37.5e9, 0.01);
  assert_near((double)rh_llm_parameter_count(&gpt3), 174.6e9, 0.001);
}

static void an_impossible_model_is_refused(void **state) {
  rh_llm_model model = llama;
  model.kv_heads = 5;
  assert_fails(rh_llm_model_check(&model), RH_INVALID_ARGUMENT, "5 key-value heads do not divide");
  model = deepseek;
  model.experts.top_k = 300;
  assert_fails(rh_llm_model_check(&model), RH_INVALID_ARGUMENT, "for a token is 300");
}

static void an_invalid_layout_has_a_reason(void **state) {
  const struct {
    rh_llm_layout layout;
    const char *reason;
  } cases[] = {
      {{3, 1, 1, 1, 1, 1}, "does not divide 64 devices"},
      {{1, 1, 1, 1, 1, 4}, "the global batch of 128"},
      {{64, 1, 1, 1, 1, 1}, "tp 64 does not divide 32 heads"},
      {{1, 1, 2, 1, 1, 1}, "needs a pp above 1"},
      {{1, 8, 8, 1, 1, 1}, "too many stages"},
      {{1, 8, 2, 1, 1, 4}, "must divide the 4 micro-batches"},
      {{1, 1, 1, 1, 2, 1}, "needs a model with experts"},
      {{1, 1, 1, 0, 1, 1}, "at least 1"},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++) {
    const rh_llm_step step = step_of(&llama, NULL, 64, 128, cases[i].layout);
    rh_short_string reason;
    assert_false(rh_llm_step_is_valid(&step, &reason));
    assert_contains(reason.text, cases[i].reason);
  }
}

static void the_ends_of_a_pipeline_have_fewer_layers(void **state) {
  rh_llm_model model = llama;
  model.layers = 126;
  rh_llm_step step = step_of(&model, NULL, 8, 8, (rh_llm_layout){1, 8, 8, 1, 1, 1});
  for (uint32_t i = 0; i < 64; i++)
    assert_int_equal(rh_llm_stage_at(&step, i).layers, i % 63 ? 2 : 1);
  // Its output layer is worth 2.4 others.
  step = step_of(&llama, "nanotron", 2, 8, (rh_llm_layout){1, 2, 1, 1, 1, 1});
  assert_int_equal(rh_llm_stage_at(&step, 1).first_layer, 18);
}

static void each_stage_of_zero_shards_one_more_part(void **state) {
  const double bytes[] = {
      [RH_LLM_WEIGHTS] = 2, [RH_LLM_GRADIENTS] = 2, [RH_LLM_OPTIMIZER_STATE] = 12};
  for (rh_llm_sharding zero = 0; zero < RH_LLM_SHARDING_COUNT; zero++) {
    const rh_llm_step step = step_of(&llama, NULL, 16, 16, (rh_llm_layout){2, 1, 1, 1, 1, 1, zero});
    for (rh_llm_memory_part part = 0; part <= RH_LLM_OPTIMIZER_STATE; part++)
      assert_near(bytes_of(&step, part),
                  bytes[part] * 8.03e9 / 2 / ((int)part + (int)zero > 2 ? 8 : 1), 0.001);
  }
}

// Table 2 and section 4.2.3 of Korthikanti et al., "Reducing Activation Recomputation".
static void activations_are_those_of_the_paper(void **state) {
  const double elements = 96.0 * 2048 * 12288;
  const double scores = 5.0 * 96 * 2048 / 12288;
  rh_llm_step step = step_of(&gpt3, "megatron-2022", 64, 64, (rh_llm_layout){8, 8, 1, 1, 1, 1});
  assert_near(bytes_of(&step, RH_LLM_ACTIVATIONS), elements * (34 + scores) / 8, 1e-9);
  step.layout.recompute = RH_LLM_RECOMPUTE_SELECTIVE;
  assert_near(bytes_of(&step, RH_LLM_ACTIVATIONS), elements * 34 / 8, 1e-9);
  step.workload.sequence_parallel = false;
  step.layout.vpp = 3;
  assert_near(bytes_of(&step, RH_LLM_ACTIVATIONS), elements * (10 + 24.0 / 8) * (1 + 7.0 / 24),
              1e-6);
  step.layout = (rh_llm_layout){8, 8, 1, 1, 1, 1, .recompute = RH_LLM_RECOMPUTE_FULL};
  assert_near(bytes_of(&step, RH_LLM_ACTIVATIONS), elements * 2, 1e-9);
}

static void a_pipelines_bubble_shrinks_with_virtual_stages(void **state) {
  rh_llm_model model = gpt3;
  model.layers = 16;
  model.vocabulary = 64;
  for (uint32_t vpp = 1; vpp <= 4; vpp *= 2) {
    rh_llm_step step = step_of(&model, NULL, 4, 8, (rh_llm_layout){1, 4, vpp, 1, 1, 1});
    framework.update_bytes = framework.gradient_bytes = framework.step_time = 0;
    const double of_eight = time_of(&step);
    step.workload.global_batch = 16;
    assert_near(of_eight / (time_of(&step) - of_eight), 1 + 3.0 / vpp / 8, 0.02);
  }
}

static void overlap_and_fp8_save_time_and_recomputation_costs_it(void **state) {
  for (rh_llm_sharding zero = 0; zero < RH_LLM_SHARDING_COUNT; zero++) {
    rh_llm_step step = step_of(&llama, NULL, 32, 32, (rh_llm_layout){2, 1, 1, 1, 1, 2, zero});
    const double plain = time_of(&step);
    step.workload.precision = RH_LLM_FP8;
    assert_true(time_of(&step) < plain);
    step.workload.precision = RH_LLM_BF16;
    step.workload.overlap.tp = false;
    const double without_tp = time_of(&step);
    step.workload.overlap.dp = false;
    const double without_any = time_of(&step);
    step.layout.recompute = RH_LLM_RECOMPUTE_FULL;
    assert_true(plain < without_tp && without_tp < without_any && without_any < time_of(&step));
  }
}

static void a_bias_slows_only_fused_weight_gradients_in_16_bits(void **state) {
  rh_llm_model model = gpt3;
  model.layers = 1;
  for (int bits = 0; bits < 8; bits++) {
    model.has_biases = !(bits & 1);
    rh_llm_step step =
        step_of(&model, bits & 2 ? "composer" : NULL, 1, 1, (rh_llm_layout){1, 1, 1, 1, 1, 1});
    step.workload.precision = bits & 4 ? RH_LLM_FP8 : RH_LLM_BF16;
    framework.bias_gradient_cost = 0;
    const double plain = time_of(&step);
    framework.bias_gradient_cost = 1;
    const double added = time_of(&step) - plain;
    // An H100 sustains about 650 TFLOP/s.
    if (bits)
      assert_true(added == 0);
    else
      assert_near(added, 2.0 * 2048 * 12 * 12288 * 12288 / 650e3, 0.15);
  }
}

static void experts_take_tensor_parallel_ranks_last(void **state) {
  const uint32_t ep_and_expert_tp[][2] = {{2, 4}, {16, 4}, {32, 2}, {64, 1}, {128, 0}};
  rh_llm_step step = step_of(&deepseek, NULL, 128, 16, (rh_llm_layout){4, 2, 1, 1, 16, 1});
  const double weights = bytes_of(&step, RH_LLM_WEIGHTS);
  for (size_t i = 0; i < RH_LENGTH(ep_and_expert_tp); i++) {
    step.layout.ep = ep_and_expert_tp[i][0];
    assert_int_equal(rh_llm_expert_tp(&step), ep_and_expert_tp[i][1]);
    assert_int_equal(rh_llm_step_is_valid(&step, NULL), step.layout.ep <= 64);
  }
  step.layout.ep = 64;
  assert_true(bytes_of(&step, RH_LLM_WEIGHTS) == weights);
  step.workload.sequence_parallel = false;
  assert_false(rh_llm_step_is_valid(&step, NULL));
}

static void selective_recomputation_frees_latent_attentions_inputs(void **state) {
  rh_llm_model model = deepseek;
  model.layers = 4;
  rh_llm_step step = step_of(&model, NULL, 1, 1, (rh_llm_layout){1, 1, 1, 1, 1, 1});
  const double kept = bytes_of(&step, RH_LLM_ACTIVATIONS);
  const double plain = time_of(&step);
  step.layout.recompute = RH_LLM_RECOMPUTE_SELECTIVE;
  assert_near(kept - bytes_of(&step, RH_LLM_ACTIVATIONS), 4.0 * 2048 * 128 * 512 * 2, 1e-9);
  assert_near(time_of(&step) - plain, 4.0 * 2 * 2048 * (1536 * 24576 + 512 * 32768) / 550e3, 0.2);
  rh_tree tree = {0};
  const char *text = text_of(&tree, &step);
  assert_true(strstr(text, "kv again") && !strstr(text, "attention again"));
  rh_arena_free(&tree.arena);
}

static void each_of_a_devices_experts_costs_its_host_time(void **state) {
  rh_llm_model model = deepseek;
  model.layers = 4;
  const rh_llm_step step = step_of(&model, NULL, 8, 8, (rh_llm_layout){1, 1, 1, 1, 8, 1});
  const double plain = time_of(&step);
  framework.expert_time += 1000000;
  assert_near(time_of(&step) - plain, 32 * 1e6, 0.05);
}

static void a_slow_host_sets_the_pace(void **state) {
  const rh_llm_step step = step_of(&llama, NULL, 8, 4, (rh_llm_layout){8, 1, 1, 1, 1, 1});
  framework.layer_time = 100000000;
  assert_near(time_of(&step), 4 * 32 * 1e8, 0.01);
}

static double time_of_product(const char *long_load, const char *type) {
  const rh_short_string machine =
      rh_format("machine: {gpu: {boost_time: 0us}, long_load: %s}", long_load);
  char text[400];
  snprintf(text, sizeof text,
           "scenario: 1\ndevices: 1\n%s\nthunks: [compute: {flops: 1e15, type: %s}]", machine.text,
           type);
  rehearsal run = rehearse("sim", text, NULL);
  const double time = (double)rh_result_time(run.result);
  rehearsal_free(&run);
  return time;
}

static void a_long_load_slows_each_type_by_its_factor(void **state) {
  const char *loaded = "{applies: true, slowdown: 2, f8_slowdown: 3}";
  assert_near(time_of_product(loaded, "bf16") / time_of_product("{slowdown: 2}", "bf16"), 2, 0.01);
  assert_near(time_of_product(loaded, "f8e4m3") / time_of_product("{}", "f8e4m3"), 3, 0.01);
}

static void the_text_does_not_grow_with_the_job(void **state) {
  rh_tree trees[2] = {0};
  const rh_llm_layout layout = {2, 4, 2, 2, 4, 1, RH_LLM_ZERO1};
  const rh_llm_step small = step_of(&deepseek, NULL, 64, 16, layout);
  const rh_llm_step large = step_of(&deepseek, NULL, 65536, 65536, layout);
  assert_int_equal(strlen(text_of(&trees[1], &large)), strlen(text_of(&trees[0], &small)) + 6);
  rh_arena_free(&trees[0].arena);
  rh_arena_free(&trees[1].arena);
}

static rh_status read_framework(const char *text) {
  rh_document document = {0};
  assert_ok(rh_document_parse(&document, "f.yaml", text, strlen(text)));
  const rh_status status = rh_llm_framework_read(&document, &framework);
  rh_arena_free(&document.arena);
  return status;
}

static void a_framework_file_gives_what_differs_from_its_preset(void **state) {
  assert_ok(read_framework("framework: 1\npreset: nanotron\nbytes: {loss: [1, 2, 3]}"));
  assert_int_equal(framework.bytes[RH_LLM_LOSS][RH_LLM_KEPT], 3);
  assert_true(framework.zero1_all_reduces && framework.fuses_attention);
  const char *const refused[][2] = {
      {"host: {}", "needs the key 'framework'"},
      {"framework: 2", "1:12: 'framework' is the format's version"},
      {"framework: 1\npreset: megatorn", "2:9: unknown preset 'megatorn'; did you mean 'megatron'"},
      {"framework: 1\nhost: {layer_tim: 1ms}", "did you mean 'layer_time'"},
      {"framework: 1\nbytes: {loss: 4}", "2:15: 'loss' is a list of three"},
      {"framework: 1\nattention: {fused: 1}", "'fused' is true or false"},
      {"framework: 1\nattention: {efficiency: 55}", "from 0.01 to 1"},
  };
  for (size_t i = 0; i < RH_LENGTH(refused); i++)
    assert_fails(read_framework(refused[i][0]), RH_INVALID_ARGUMENT, refused[i][1]);
  assert_fails(rh_llm_framework_load("deepspeed", &framework), RH_NOT_FOUND, "torchtitan");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(parameters_are_those_published),
      cmocka_unit_test(an_impossible_model_is_refused),
      cmocka_unit_test(an_invalid_layout_has_a_reason),
      cmocka_unit_test(the_ends_of_a_pipeline_have_fewer_layers),
      cmocka_unit_test(each_stage_of_zero_shards_one_more_part),
      cmocka_unit_test(activations_are_those_of_the_paper),
      cmocka_unit_test(a_pipelines_bubble_shrinks_with_virtual_stages),
      cmocka_unit_test(overlap_and_fp8_save_time_and_recomputation_costs_it),
      cmocka_unit_test(a_bias_slows_only_fused_weight_gradients_in_16_bits),
      cmocka_unit_test(experts_take_tensor_parallel_ranks_last),
      cmocka_unit_test(selective_recomputation_frees_latent_attentions_inputs),
      cmocka_unit_test(each_of_a_devices_experts_costs_its_host_time),
      cmocka_unit_test(a_slow_host_sets_the_pace),
      cmocka_unit_test(a_long_load_slows_each_type_by_its_factor),
      cmocka_unit_test(the_text_does_not_grow_with_the_job),
      cmocka_unit_test(a_framework_file_gives_what_differs_from_its_preset),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

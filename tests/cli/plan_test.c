// `plan`, as a user calls it.
#include <math.h>

#include "store/json.h"
#include "support/database.h"
#include "support/json_match.h"
#include "support/shell.h"

#define PLAN "rehearse plan --model llama3-1b --devices 16 --sequence 2048 --global-batch 32 "
#define PINNED "--cp 1 --micro-batch 1 --sharding zero1 --recompute none "
#define ONE PLAN PINNED "--tp 2 --pp 2 --vpp 2 "

static const json_t *first_of(reply printed) {
  return json_array_get(json_lines(printed), 0);
}

static void layouts_come_fastest_first_and_are_recorded(void **state) {
  const json_t *rows = json_lines(shell_expecting(0, PLAN PINNED "--vpp 1 --top 3 --tag t --json"));
  assert_int_equal(json_array_size(rows), 3);
  for (size_t i = 0; i < 3; i++) {
    const json_t *row = json_array_get(rows, i);
    const double time = rh_row_number(row, "time_us");
    assert_true(i == 0 || time >= rh_row_number(json_array_get(rows, i - 1), "time_us"));
    assert_true(rh_row_number(row, "time_low_us") < time &&
                time < rh_row_number(row, "time_high_us"));
    assert_int_equal(
        rh_row_integer(row, "tp") * rh_row_integer(row, "pp") * rh_row_integer(row, "dp"), 16);
    assert_true(fabs(rh_row_number(row, "tokens_per_second") * time / 1e6 - 32 * 2048) < 0.01);
    // Six flops a parameter and token, and 5.4% more for attention.
    const double flops = 6 * 1.2358e9 * 1.054 * rh_row_number(row, "tokens_per_second");
    assert_true(fabs(rh_row_number(row, "mfu") * 16 * 989e12 / flops - 1) < 0.005);
    const json_t *run =
        first_of(shell_expecting(0, "rehearse show %s --json", rh_row_text(row, "run")));
    assert_true(rh_row_number(run, "time_us") == time);
    assert_true(rh_row_number(run, "memory_bytes") == rh_row_number(row, "memory_bytes"));
  }
  assert_answer("SELECT count(*), tag FROM latest_runs JOIN layouts ON run_id = id", "3,t");
  assert_string_equal(rh_row_text(first_of(shell_expecting(0, "rehearse show --json")), "run"),
                      rh_row_text(json_array_get(rows, 0), "run"));
  shell_expecting(0, "rehearse merge results/rehearse.db --db all.db");
  assert_contains(
      shell_expecting(0, "rehearse query --db all.db --csv 'SELECT count(*) FROM layouts'").out,
      "3");
}

static void the_written_scenario_gives_the_same_time_without_the_machine_file(void **state) {
  write_file("slow.yaml", "machine: 1\npreset: a100\nnic: {bandwidth: 5GB}\n");
  static const char *const machines[] = {"slow.yaml", "b200"};
  for (size_t i = 0; i < RH_LENGTH(machines); i++) {
    const json_t *row =
        first_of(shell_expecting(0, ONE "--machine %s -o step.yaml --json", machines[i]));
    const json_t *run = first_of(
        shell_expecting(0, "rm -f slow.yaml; rehearse run step.yaml --backend sim --json"));
    assert_true(rh_row_number(run, "time_us") == rh_row_number(row, "time_us"));
    assert_true(rh_row_number(run, "time_high_us") == rh_row_number(row, "time_high_us"));
    assert_contains(rh_row_text(json_object_get(run, "machine"), "name"), i ? "b200" : "a100");
  }
}

static void another_machine_replaces_the_file_that_was_copied_in(void **state) {
  write_file("slow.yaml", "gpu: {flops: 1e14}\nnvlink: {bandwidth: 50GB}\n");
  assert_contains(shell_expecting(0, ONE "--machine slow.yaml -o step.yaml && cat step.yaml").out,
                  "\n    gpu: {flops: 1e14}\n");
  static const char *const machines[] = {"h100", "b200", "slow.yaml"};
  for (size_t i = 0; i < RH_LENGTH(machines); i++) {
    const json_t *row = first_of(shell_expecting(0, ONE "--machine %s --json", machines[i]));
    const json_t *run = first_of(shell_expecting(
        0, "rehearse run step.yaml --backend sim --json --machine %s", machines[i]));
    assert_true(rh_row_number(run, "time_us") == rh_row_number(row, "time_us"));
  }
}

static void what_does_not_fit_comes_last_and_alone_exits_1(void **state) {
  const char *large =
      "rehearse plan --model llama3-8b --devices 8 --sequence 2048 --global-batch 8 "
      "--tp 1 --pp 1 --cp 1 --recompute none";
  assert_lines(shell_expecting(0, "%s --sharding none,zero3 --json", large),
               "{'sharding': 'zero3', 'fits': true}, {'sharding': 'none', 'fits': false}");
  const reply none = shell_expecting(1, "%s --sharding none", large);
  assert_contains(none.err, "no layout fits in 79.65 GiB; the smallest needs ");
  assert_contains(none.out, "GiB  no  ");
}

static void the_text_says_where_time_and_memory_go(void **state) {
  const char *out = shell_expecting(0, ONE).out;
  static const char *const parts[] = {
      "llama3-1b (1.24B parameters) on 16 x h100",
      ", likely ",
      "% compute, ",
      "critical path:\n",
      "\n  activations ",
      "CUDA_DEVICE_MAX_CONNECTIONS=1:\n  --tensor-model-parallel-size 2"};
  for (size_t i = 0; i < RH_LENGTH(parts); i++)
    assert_contains(out, parts[i]);
  assert_contains(shell_expecting(0, "rehearse runs").out,
                  "micro_batch=1 sharding=zero1 recompute=none");
}

static const char *flags_of(const char *options) {
  return rh_row_text(first_of(shell_expecting(0, PLAN "--micro-batch 1 --json %s", options)),
                     "megatron_flags");
}

static void the_flags_follow_megatrons_rules(void **state) {
  assert_string_equal(
      flags_of("--tp 2 --pp 2 --vpp 2 --cp 2 --sharding zero1 --recompute selective"),
      "--tensor-model-parallel-size 2 --pipeline-model-parallel-size 2 "
      "--num-virtual-stages-per-pipeline-rank 2 --context-parallel-size 2 --micro-batch-size 1 "
      "--global-batch-size 32 --seq-length 2048 --sequence-parallel --tp-comm-overlap "
      "--use-distributed-optimizer --overlap-grad-reduce --overlap-param-gather "
      "--recompute-granularity selective --bf16 --grad-reduce-in-bf16");
  // 16 layers go to 6 stages as 2, 3, 3, 3, 3 and 2.
  assert_string_equal(
      flags_of("--tp 2 --pp 2 --vpp 3 --cp 1 --sharding none --recompute full "
               "--sequence-parallel off --precision fp8"),
      "--tensor-model-parallel-size 2 --pipeline-model-parallel-size 2 "
      "--pipeline-model-parallel-layout 'Et*2|(t*3|)*4,t*2L' --micro-batch-size 1 "
      "--global-batch-size 32 --seq-length 2048 --overlap-grad-reduce --recompute-granularity full "
      "--recompute-method uniform --recompute-num-layers 1 --bf16 --fp8-format hybrid "
      "--grad-reduce-in-bf16");
  assert_contains(
      flags_of("--tp 1 --pp 1 --cp 1 --sharding zero3 --recompute none --overlap none"),
      "2048 --use-distributed-optimizer --use-megatron-fsdp --data-parallel-sharding-strategy "
      "optim_grads_params --ckpt-format fsdp_dtensor --bf16");
  assert_contains(
      shell_expecting(
          0, "rehearse plan --model mixtral-8x7b --devices 64 --sequence 1024 "
             "--global-batch 16 --tp 2 --pp 4 --vpp 1 --ep 8 --sequence-parallel off " PINNED)
          .out,
      "Megatron-LM cannot run it: it needs sequence parallelism");
  assert_contains(
      shell_expecting(0, "rehearse plan --model mixtral-8x7b --devices 32 --sequence 1024 "
                         "--global-batch 16 --tp 2 --pp 4 --vpp 1 --ep 8 -o folded.yaml " PINNED)
          .out,
      "--expert-tensor-parallel-size 1 ");
  assert_contains(shell_expecting(2, "rehearse run folded.yaml --backend sim --set dp=2").err,
                  "gpus == tp * cp * pp * dp");
  // Only the sharded layout fits, so it comes first.
  const char *out =
      shell_expecting(0,
                      "rehearse plan --model qwen3-14b --devices 8 --sequence 128 --global-batch 4 "
                      "--tp 1 --pp 2 --vpp 1 --cp 1 --recompute none --sharding none,zero2")
          .out;
  assert_contains(
      out,
      "cannot run it: it has zero2 and zero3 only without a pipeline\nrow 2 in Megatron-LM:\n");
  write_file("wide.yaml", "framework: 1\nbackward: {f32_gradients: true}\n");
  assert_contains(flags_of("--tp 1 --pp 1 --cp 1 --precision fp16 --framework wide.yaml --top 1"),
                  "--fp16 --accumulate-allreduce-grads-in-fp32");
}

static void the_search_keeps_to_what_the_framework_can_launch(void **state) {
  const char *open = PLAN "--tp 2 --pp 2 --vpp 1 --cp 1 --micro-batch 1 --recompute none --json";
  const json_t *rows = json_lines(shell_expecting(0, "%s", open));
  assert_int_equal(json_array_size(rows), 2);
  for (size_t i = 0; i < 2; i++)
    assert_non_null(rh_row_text(json_array_get(rows, i), "megatron_flags"));
  assert_int_equal(
      json_array_size(json_lines(shell_expecting(0, "%s --framework torchtitan", open))), 4);
}

static void bad_input_names_its_cause_and_records_nothing(void **state) {
  static const char *const rows[][2] = {
      {"rehearse plan --devices 8 --sequence 128", "plan needs --model, --global-batch;"},
      {PLAN "--tp 3", "no layout is valid: tp 3 x cp 1 x pp 1 does not divide 16 devices"},
      {PLAN "--ep 2", "ep 2 needs a model with experts"},
      {PLAN "--pp 1 --vpp 2", "vpp 2 needs a pp above 1"},
      {PLAN "--micro-batch 5", "micro-batch 5 does not divide the global batch of 32"},
      {"rehearse plan --model llama3-3b --devices 64 --sequence 128 --global-batch 1 --tp 16",
       "tp 16 does not divide 24 heads"},
      {PLAN "--tp 2,0", "--tp 0: it is 0"},
      {PLAN "--sharding zero4", "unknown value of --sharding 'zero4'"},
      {PLAN "--overlap none,tp", "both none and tp"},
      {"rehearse calibrate x --machine h100 -o -", "take standard output"},
      {PLAN "-o -", "take standard output; name a file"},
      {"rehearse plan --model llama3-8b --devices 64 --sequence 8192 --global-batch 4194304",
       "the batch counts sequences"},
      {PLAN "--top 0", "--top 0"},
      {PLAN "--machine a100 --precision fp8", "a100 has no faster rate"},
      {PLAN "--machine h101", "h101"},
      {PLAN "--framework megatorn", "megatron"},
      {PLAN "-o missing/step.yaml", "missing/step.yaml"},
  };
  for (size_t i = 0; i < RH_LENGTH(rows); i++)
    assert_contains(shell_expecting(2, "%s", rows[i][0]).err, rows[i][1]);
  shell_expecting(0, "test ! -e results");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(layouts_come_fastest_first_and_are_recorded),
      shell_test(the_written_scenario_gives_the_same_time_without_the_machine_file),
      shell_test(another_machine_replaces_the_file_that_was_copied_in),
      shell_test(what_does_not_fit_comes_last_and_alone_exits_1),
      shell_test(the_text_says_where_time_and_memory_go),
      shell_test(the_flags_follow_megatrons_rules),
      shell_test(the_search_keeps_to_what_the_framework_can_launch),
      shell_test(bad_input_names_its_cause_and_records_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

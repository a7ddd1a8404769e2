// What the nccl backend asks of NCCL and of the machine, and when it refuses a job.
#include "real/nccl/driver.h"
#include "real/on_backends.h"
#include "real/samples.h"
#include "support/json_match.h"
#include "workers/worker_layout.h"

#define REDUCE_AND_GATHER(keys)                      \
  SCENARIO_ON(2, "thunks:\n"                         \
                 "  - all_reduce: {in: x" keys "}\n" \
                 "  - all_gather: {in: \"x[0:1]\", out: y}\n")

static const rh_nccl_features current = {22809, 9, true};

typedef struct question {
  const char *scenario;
  rh_nccl_features features;
  rh_method preferred;
  bool has_nodes;
} question;

static rh_status ask(question q, rh_nccl_settings *settings) {
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_parse("s", q.scenario, strlen(q.scenario), &scenario));
  assert_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  rh_status status = rh_nccl_check_kernels(&q.features, job);
  if (!rh_failed(status))
    status = rh_nccl_choose_settings(&q.features, job, q.preferred, !q.has_nodes, settings);
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
  return status;
}

static void assert_settings(question q, const char *algorithms, const char *protocols) {
  rh_nccl_settings settings;
  assert_ok(ask(q, &settings));
  assert_string_equal(settings.algorithms.text, algorithms);
  assert_string_equal(settings.protocols.text, protocols);
}

static void assert_refused(question q, const char *cause) {
  assert_fails(ask(q, &(rh_nccl_settings){0}), RH_UNAVAILABLE, cause);
}

static void an_option_is_forced_only_on_what_can_use_it(void **state) {
  const char *both = REDUCE_AND_GATHER("");
  assert_settings((question){both, current}, "", "");
  assert_settings((question){both, current, {RH_TREE, RH_LL}}, "allreduce:tree",
                  "allreduce:ll;allgather:ll");
  assert_settings((question){both, current, {RH_NVLS_TREE}}, "allreduce:nvls;allgather:nvls", "");
  assert_settings((question){both, current, {RH_NVLS, RH_LL}, .has_nodes = true},
                  "allreduce:nvlstree", "allreduce:simple;allgather:ll");
  assert_settings((question){REDUCE_AND_GATHER(", op: prod"), current, {RH_NVLS}}, "allgather:nvls",
                  "");
  assert_settings((question){both, {22304, 9, true}, {RH_TREE, RH_LL}}, "tree", "ll");
}

static void a_thunks_method_is_forced_or_refused(void **state) {
  const char *tree = REDUCE_AND_GATHER(", algorithm: tree");
  assert_settings((question){tree, current, {RH_RING}}, "allreduce:tree;allgather:ring", "");
  assert_refused((question){tree, {22304, 9, true}}, "takes NCCL 2.24 or later");
  assert_refused((question){REDUCE_AND_GATHER(", algorithm: nvls, op: prod"), current},
                 "cannot take the prod of");
  assert_refused(
      (question){REDUCE_AND_GATHER(", protocol: ll") "  - all_reduce: {in: y}\n", current},
      "protocol ll, but all_reduce on world (line 7) takes NCCL's own choice");
}

static void a_build_without_kernels_names_the_thunk_that_needs_one(void **state) {
  const rh_nccl_features bare = {22809, 8, false};
  assert_settings((question){REDUCE_AND_GATHER("") "  - copy: {in: x, out: y}\n", bare}, "", "");
  assert_refused((question){SCENARIO_ON(2, "thunks: [compute: {time: 1us}]"), bare},
                 "compute (line 4) needs a CUDA kernel");
  assert_refused((question){SCENARIO_ON(2, "thunks: [fill: {out: x, value: 1}]"), bare}, "fill");
  assert_refused((question){SCENARIO_ON(2, "thunks: [combine: {in: x, out: y}]"), bare}, "combine");
  assert_refused((question){"{scenario: 1, devices: 2, buffers: {x: {type: f8e4m3, count: 1}},"
                            " thunks: [all_reduce: {in: x}]}",
                            bare},
                 "all_reduce");
}

static void the_settings_reach_nccl(void **state) {
  write_file("s.yaml", REDUCE_AND_GATHER(", protocol: ll128") "assume: {runtime_connect: false}\n");
  assert_lines(
      shell_expecting(0, "rehearse run s.yaml --backend lookalike --algorithm tree --json"),
      "{'versions': {'settings': {'NCCL_ALGO': 'allreduce:tree', "
      "'NCCL_PROTO': 'allreduce:ll128', 'NCCL_RUNTIME_CONNECT': '0'}}}");
  assert_contains(shell_expecting(0, "rehearse run s.yaml --backend mock,mpi").err,
                  "skipped on mpi");
}

static void a_refused_job_is_not_recorded(void **state) {
  write_file("s.yaml", REDUCE_AND_GATHER(", algorithm: tree") "  - all_reduce: {in: x}\n");
  const reply printed = shell_expecting(4, "rehearse run s.yaml --backend lookalike");
  assert_contains(printed.err, "only one method for each kind of collective");
  assert_string_equal(printed.out, "");
}

static void two_workers_cannot_take_one_gpu(void **state) {
  rh_arena arena = {0};
  rh_map owners = {0};
  rh_message *claims[3];
  for (uint32_t worker = 0; worker < RH_LENGTH(claims); worker++)
    claims[worker] = rh_message_create(
        RH_MESSAGE_GPUS, worker, &(rh_gpu_uuid){{[15] = (char)(worker % 2)}}, sizeof(rh_gpu_uuid));
  assert_ok(rh_claim_gpus(&owners, &arena, claims[0]));
  assert_ok(rh_claim_gpus(&owners, &arena, claims[1]));
  assert_fails(rh_claim_gpus(&owners, &arena, claims[2]), RH_UNAVAILABLE,
               "workers 0 and 2 would share a GPU");
  for (size_t i = 0; i < RH_LENGTH(claims); i++)
    free(claims[i]);
  rh_arena_free(&arena);
}

// The stand-ins have one call, so the error names the runtime that was taken.
static void a_driver_too_old_for_cuda_13_gets_cuda_12(void **state) {
  static const char run[] = "VERSION=%d LD_LIBRARY_PATH=$PWD rehearse run s.yaml --backend nccl";
  write_file("s.yaml", SUM);
  write_file("stub.c",
             "#include <stdlib.h>\n"
             "int cudaDriverGetVersion(int *v) { *v = atoi(getenv(\"VERSION\")); return 0; }\n");
  shell_expecting(0,
                  "cc -shared -fPIC stub.c -o libnccl.so.2 && cp libnccl.so.2 libcudart.so.12 && "
                  "cp libnccl.so.2 libcudart.so.13");
  assert_contains(shell_expecting(4, run, 12080).err, "libcudart.so.12: undefined symbol");
  assert_contains(shell_expecting(4, run, 13000).err, "libcudart.so.13: undefined symbol");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_option_is_forced_only_on_what_can_use_it),
      cmocka_unit_test(a_thunks_method_is_forced_or_refused),
      cmocka_unit_test(a_build_without_kernels_names_the_thunk_that_needs_one),
      shell_test(the_settings_reach_nccl),
      shell_test(a_refused_job_is_not_recorded),
      cmocka_unit_test(two_workers_cannot_take_one_gpu),
      shell_test(a_driver_too_old_for_cuda_13_gets_cuda_12),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

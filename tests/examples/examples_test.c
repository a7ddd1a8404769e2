// The files of scenarios/ are tests too: each pins its own values, at any size.
#include "support/shell.h"

// Exit status 0 says that every run met its `expect`, and that mock and sim agree.
static void assert_examples_pass(const char *files, const char *options) {
  const reply printed =
      shell_expecting(0, "rehearse run $SOURCE/scenarios/%s --backend mock,sim %s", files, options);
  assert_contains(printed.out, "AGREE");
}

static void all_pass_as_they_are(void **state) {
  assert_examples_pass("", "");
}

static void all_pass_at_other_sizes_and_seeds(void **state) {
  assert_examples_pass("", "--set gpus=2 --seed 1");
  assert_examples_pass("", "--set gpus=12 --seed 2");
}

static void other_parameters_are_pinned_too(void **state) {
  assert_examples_pass("data-parallel.yaml",
                       "--set gpus=1,3 --set steps=5 --set layers=1 --set count=7");
  assert_examples_pass("tensor-parallel.yaml",
                       "--set gpus=6 --set tp=1,3,6 --set layers=3 --set count=5");
  assert_examples_pass("pipeline-1f1b.yaml",
                       "--set gpus=1,5 --set microbatches=1,4,5,6 --set count=3");
  assert_examples_pass("fully-sharded.yaml", "--set gpus=3 --set layers=1,5 --set shard=3");
  assert_examples_pass("expert-parallel.yaml", "--set gpus=1,7 --set tokens=1");
  assert_examples_pass("replica-and-partition-ids.yaml", "--set gpus=6 --set shards=1,3,6");
  assert_examples_pass("split-cliques.yaml", "--set gpus=6 --set width=1,2,6 --set count=3");
  assert_examples_pass("shared-clique.yaml", "--set gpus=3 --set steps=40 --seed 3");
}

static void the_pipeline_runs_on_512_stages(void **state) {
  assert_examples_pass("pipeline-1f1b.yaml", "--set gpus=512 --set microbatches=2 --set count=1");
}

// As its comment promises.
static void the_pipeline_hangs_without_its_groups(void **state) {
  shell_expecting(
      0, "sed 's/- group:/- sequential:/' $SOURCE/scenarios/pipeline-1f1b.yaml >apart.yaml");
  assert_contains(shell_expecting(1, "rehearse run apart.yaml 2>&1").out, "deadlock: wait cycle");
}

static void the_hang_blames_device_131(void **state) {
  assert_contains(
      shell_expecting(0, "rehearse run $SOURCE/scenarios/hang.yaml --set gpus=512 2>&1").out,
      "device 131 never arrived for all_reduce on world (line 13, step = 3)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(all_pass_as_they_are),
      shell_test(all_pass_at_other_sizes_and_seeds),
      shell_test(other_parameters_are_pinned_too),
      shell_test(the_pipeline_runs_on_512_stages),
      shell_test(the_pipeline_hangs_without_its_groups),
      shell_test(the_hang_blames_device_131),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

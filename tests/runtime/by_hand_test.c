// The runtime's parts used directly, as by a program that has a scheduler of its own.
#include "rehearse/rehearse.h"
#include "support/check.h"

enum {
  DEVICES = 2
};

typedef struct bench {
  rh_context *context;
  rh_program *program;
  rh_backend *mock;
  rh_cluster *cluster;
  rh_executor_spec specs[DEVICES];
} bench;

// Two devices in processes of their own, and a program that sums `x`.
static bench open_bench(void) {
  bench b;
  rh_assignment assignment;
  rh_job *job;
  assert_ok(rh_context_create(&b.context));
  assert_ok(rh_assignment_create(b.context, DEVICES, 1, NULL, &assignment));
  assert_ok(rh_job_create(b.context, &job));
  assert_ok(rh_job_set_devices(job, &assignment));
  assert_ok(
      rh_job_add_buffer(job, &(rh_buffer_spec){"x", RH_I32, "1", {.expression = "device + 1"}}));
  assert_ok(rh_job_add_program(job, &(rh_program_spec){.name = "main"}, &b.program));
  assert_ok(rh_block_add(rh_program_block(b.program),
                         &(rh_thunk_spec){RH_THUNK_ALL_REDUCE, .in = "x"}, NULL));
  assert_ok(rh_mock_create(b.context, &b.mock));
  assert_ok(rh_cluster_create(job, b.mock, NULL, &b.cluster));
  for (int32_t d = 0; d < DEVICES; d++) {
    assert_ok(rh_cluster_executor_spec(b.cluster, (rh_device_id){d}, &b.specs[d]));
    b.specs[d].program = b.program;
  }
  return b;
}

static void close_bench(bench *b) {
  rh_cluster_destroy(b->cluster);
  rh_backend_destroy(b->mock);
  rh_context_destroy(b->context);
}

static rh_outcome run_specs(bench *b) {
  rh_executor *executor;
  for (int d = 0; d < DEVICES; d++)
    assert_ok(rh_executor_create(&b->specs[d], &executor));
  return rh_cluster_drive(b->cluster);
}

static void without_a_map_of_ordinals_every_device_is_local(void **state) {
  bench b = open_bench();
  const void *contents;
  uint64_t count;
  for (int d = 0; d < DEVICES; d++) {
    b.specs[d].options.global_device_ids = NULL;
    b.specs[d].process = b.specs[0].process;
  }
  assert_int_equal(run_specs(&b), RH_OUTCOME_COMPLETED);
  assert_ok(rh_cluster_read(b.cluster, "x", (rh_device_id){1}, &contents, &count));
  assert_int_equal(*(const int32_t *)contents, 3);
  assert_fails(rh_cluster_executor_spec(b.cluster, (rh_device_id){DEVICES}, b.specs), RH_NOT_FOUND,
               "no device 2");
  close_bench(&b);
}

static void a_clique_across_processes_needs_the_id_callback(void **state) {
  bench b = open_bench();
  assert_int_equal(run_specs(&b), RH_OUTCOME_ERROR);
  assert_int_equal(rh_cluster_result(b.cluster)->code, RH_INTERNAL);
  assert_contains(rh_cluster_result(b.cluster)->message, "needs a clique id callback");
  close_bench(&b);
}

static void a_creation_is_done_once_every_rank_has_called(void **state) {
  bench b = open_bench();
  rh_collectives *collectives;
  rh_clique_id id;
  rh_clique_plan plan = {.key.local_count = 1, .ids = {&id, 1}};
  rh_clique_rank ranks[DEVICES];
  rh_completion *done[DEVICES];
  assert_ok(rh_registry_find(b.context, "mock", NULL, &collectives));
  assert_ok(rh_collectives_create_clique_id(collectives, &id));
  assert_ok(
      rh_device_list_intern(b.context, (rh_device_id[]){{0}, {1}}, DEVICES, &plan.key.devices));
  for (int32_t d = 0; d < DEVICES; d++) {
    ranks[d] = (rh_clique_rank){b.specs[d].device, .rank = {d}};
    plan.ranks = &ranks[d];
    assert_ok(rh_completion_create(b.context, &done[d]));
    assert_ok(rh_collectives_create(collectives, &plan, done[d]));
    assert_int_equal(rh_completion_is_done(done[0]), d == DEVICES - 1);
  }
  assert_ok(rh_completion_status(done[0]));
  assert_int_equal(ranks[1].communicator->rank.value, 1);
  close_bench(&b);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(without_a_map_of_ordinals_every_device_is_local),
      cmocka_unit_test(a_clique_across_processes_needs_the_id_callback),
      cmocka_unit_test(a_creation_is_done_once_every_rank_has_called),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

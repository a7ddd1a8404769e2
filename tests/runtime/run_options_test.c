// XLA's GpuExecutableRunOptions, and the cluster that runs with them.
#include "spy.h"

static spy the_spy;

static rh_status give_two_ids(void *calls, const rh_clique_key *key, rh_clique_ids *ids) {
  static const rh_clique_id two[] = {{{42}}, {{43}}};
  ++*(int *)calls;
  *ids = (rh_clique_ids){two, RH_LENGTH(two)};
  return RH_OK;
}

static void each_process_asks_for_ids_once_per_creation_and_never_for_a_split(void **state) {
  int calls = 0;
  use_devices(4, 2);
  add_clique("pairs", "{{0,2},{1,3}}");
  plant(&the_spy);
  the_spy.options.clique_id_callback = (rh_clique_id_callback){give_two_ids, &calls};
  rh_program *creates = SUMS_OVER("world");
  rh_program *splits = SUMS_OVER("world", "pairs");
  run(creates, &the_spy.options);
  assert_int_equal(the_spy.id_count, 2);
  assert_int_equal(the_spy.id_byte, 42);
  run(splits, &the_spy.options);
  assert_int_equal(the_spy.id_count, 0);
  assert_int_equal(calls, 2);
}

static rh_status give_no_ids(void *state, const rh_clique_key *key, rh_clique_ids *ids) {
  return RH_FAIL(RH_UNAVAILABLE, "the store is down");
}

static void a_failure_of_the_callback_ends_the_run(void **state) {
  use_devices(2, 2);
  assert_run_fails(SUMS_OVER("world"), &(rh_run_options){.clique_id_callback = {give_no_ids}},
                   RH_UNAVAILABLE, "the store is down");
}

static void without_a_callback_only_a_local_clique_gets_an_id(void **state) {
  use_devices(4, 2);
  add_clique("local", "{{0,1},{2,3}}");
  plant(&the_spy);
  the_spy.table.initialize_topology = NULL;
  rh_program *local = SUMS_OVER("local");
  rh_program *spanning = SUMS_OVER("world");
  run(local, &the_spy.options);
  assert_int_equal(the_spy.id_count, 1);
  assert_run_fails(spanning, &the_spy.options, RH_INTERNAL, "needs a clique id callback");
}

static void collectives_are_chosen_by_pointer_then_name_then_priority(void **state) {
  use_devices(2, 1);
  plant(&the_spy);
  assert_ok(rh_registry_add(stage.context, "mock", "spy", INT32_MAX, &the_spy.collectives));
  rh_program *program = SUMS_OVER("world");
  run(program, &(rh_run_options){.collectives = mock_collectives(), .collectives_name = "spy"});
  run(program, &(rh_run_options){.collectives_name = "mock"});
  assert_cliques_made(the_spy, 0, "");
  run(program, NULL);
  assert_cliques_made(the_spy, 0, "create [0,1]");
  assert_run_fails(program, &(rh_run_options){.collectives_name = "gloo"}, RH_INTERNAL, "gloo");
}

// Both programs write `x`. The quick one starts second, and ends last only if it has to wait.
static void an_exclusive_run_shares_its_gpu_with_no_other(void **state) {
  const rh_run_options exclusive = {.exclusive_lock = true};
  use_devices(1, 1);
  rh_program *slow = add_program((rh_program_spec){0});
  ADD_THUNK(slow, RH_THUNK_SLEEP, .time = "1ms");
  ADD_THUNK(slow, RH_THUNK_FILL, .out = "x", .value = {"1"});
  ADD_THUNK(slow, RH_THUNK_SYNC);
  rh_program *quick = add_program((rh_program_spec){0});
  ADD_THUNK(quick, RH_THUNK_FILL, .out = "x", .value = {"2"});
  start(slow, &exclusive);
  run(quick, NULL);
  assert_int_equal(x_on(0), 2);
  start(slow, NULL);
  run(quick, NULL);
  assert_int_equal(x_on(0), 1);
  start(slow, NULL);
  run(quick, &exclusive);
  assert_int_equal(x_on(0), 2);
}

static void skipping_collectives_acquires_nothing_and_runs_the_rest(void **state) {
  use_devices(2, 2);
  plant(&the_spy);
  the_spy.options.skip_collectives = true;
  rh_program *program = SUMS_OVER("world");
  ADD_THUNK(program, RH_THUNK_ACQUIRE);
  ADD_THUNK(program, RH_THUNK_COMBINE, .in = "x", .out = "x");
  run(program, &the_spy.options);
  assert_cliques_made(the_spy, 0, "");
  assert_true(has_no_clique(cliques_of(program, 0)));
  assert_int_equal(x_on(0), 2);
  assert_int_equal(x_on(1), 4);
}

static void a_program_has_an_executor_only_where_it_runs(void **state) {
  use_devices(2, 2);
  rh_program *program = add_program((rh_program_spec){.where = "device == 1"});
  run(program, NULL);
  assert_non_null(rh_cluster_executor(stage.cluster, program, DEVICE(1)));
  assert_null(rh_cluster_executor(stage.cluster, program, DEVICE(0)));
  assert_null(rh_cluster_executor(stage.cluster, program, DEVICE(2)));
}

static void a_cluster_knows_no_program_of_another_job(void **state) {
  use_devices(1, 1);
  run(SUMS_OVER("world"), NULL);
  assert_ok(rh_job_create(stage.context, &stage.job));
  use_devices(1, 1);
  rh_program *foreign = SUMS_OVER("world");
  assert_null(rh_cluster_executor(stage.cluster, foreign, DEVICE(0)));
  assert_run_fails(foreign, NULL, RH_INVALID_ARGUMENT, "another job");
}

static void an_endless_loop_ends_at_the_step_limit(void **state) {
  use_devices(1, 1);
  stage.options.limits.steps = 100;
  rh_program *program = add_program((rh_program_spec){0});
  ADD_THUNK(program, RH_THUNK_WHILE, .buffer = "x");
  start(program, NULL);
  assert_int_equal(rh_cluster_drive(stage.cluster), RH_OUTCOME_LIMIT);
  assert_contains(rh_cluster_result(stage.cluster)->message, "step limit");
}

static void buffers_past_the_memory_limit_are_never_allocated(void **state) {
  use_devices(2, 1);
  add_buffer("huge", RH_F32, "1 << 50", "0");
  start(SUMS_OVER("world"), NULL);
  assert_int_equal(rh_cluster_drive(stage.cluster), RH_OUTCOME_LIMIT);
  assert_contains(rh_cluster_result(stage.cluster)->message, "the buffers need 8 PiB");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      stage_test(each_process_asks_for_ids_once_per_creation_and_never_for_a_split),
      stage_test(a_failure_of_the_callback_ends_the_run),
      stage_test(without_a_callback_only_a_local_clique_gets_an_id),
      stage_test(collectives_are_chosen_by_pointer_then_name_then_priority),
      stage_test(an_exclusive_run_shares_its_gpu_with_no_other),
      stage_test(skipping_collectives_acquires_nothing_and_runs_the_rest),
      stage_test(a_program_has_an_executor_only_where_it_runs),
      stage_test(a_cluster_knows_no_program_of_another_job),
      stage_test(an_endless_loop_ends_at_the_step_limit),
      stage_test(buffers_past_the_memory_limit_are_never_allocated),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// The registry, the stub, and the calls on collectives and communicators.
#include "stage.h"

static rh_collectives *registered(const char *platform, const char *name) {
  rh_collectives *found;
  assert_ok(rh_registry_find(stage.context, platform, name, &found));
  return found;
}

static void the_default_has_the_highest_priority_and_a_name_the_earliest_entry(void **state) {
  rh_collectives entries[3];
  assert_ok(rh_registry_add(stage.context, "cuda", "nccl", 100, &entries[0]));
  assert_ok(rh_registry_add(stage.context, "cuda", "nccl", 100, &entries[1]));
  assert_ok(rh_registry_add(stage.context, "cuda", "loopback", 0, &entries[2]));
  assert_ptr_equal(registered("cuda", NULL), &entries[1]);
  assert_ptr_equal(registered("cuda", "nccl"), &entries[0]);
  assert_ptr_equal(registered("cuda", "loopback"), &entries[2]);
  rh_registry_remove(stage.context, &entries[1]);
  assert_ptr_equal(registered("cuda", NULL), &entries[0]);
}

static void platforms_have_other_names_and_no_letter_case(void **state) {
  rh_collectives entries[2];
  rh_collectives *found;
  assert_ok(rh_registry_add(stage.context, "CPU", "gloo", 1, &entries[0]));
  assert_ok(rh_registry_add(stage.context, "CUDA", "nccl", 1, &entries[1]));
  assert_ptr_equal(registered("Host", NULL), &entries[0]);
  assert_ptr_equal(registered("gpu", NULL), &entries[1]);
  assert_fails(rh_registry_find(stage.context, "rocm", NULL, &found), RH_INTERNAL, "rocm");
  assert_fails(rh_registry_find(stage.context, "cpu", "nccl", &found), RH_INTERNAL, "named nccl");
}

static void a_backend_is_registered_above_the_stub_while_it_lives(void **state) {
  rh_collectives *found;
  assert_string_equal(registered("mock", NULL)->name, "mock");
  assert_ptr_equal(registered("mock", "stub"), rh_collectives_stub(stage.context));
  rh_backend_destroy(stage.backend);
  stage.backend = NULL;
  assert_fails(rh_registry_find(stage.context, "mock", "mock", &found), RH_INTERNAL, "named mock");
}

#define assert_unimplemented(call) assert_fails(call, RH_UNIMPLEMENTED, "in the stub collectives")

static void the_stub_answers_unimplemented_to_every_call(void **state) {
  rh_collectives *stub = rh_collectives_stub(stage.context);
  rh_device device = {stage.backend};
  rh_host host = {&device};
  rh_communicator communicator = {stub, &device};
  rh_communicator *single;
  void *address;
  assert_unimplemented(rh_collectives_create_clique_id(stub, &(rh_clique_id){0}));
  assert_unimplemented(rh_collectives_initialize_topology(stub, 2, &(rh_clique_id_callback){0}));
  assert_unimplemented(rh_collectives_create(stub, &(rh_clique_plan){0}, NULL));
  assert_unimplemented(rh_collectives_create_single(stub, &device, &single));
  assert_unimplemented(rh_collectives_split(stub, &(rh_clique_plan){0}, NULL));
  assert_unimplemented(rh_collectives_allocate(stub, 1, &address));
  assert_unimplemented(rh_collectives_free(stub, NULL));
  assert_unimplemented(rh_collectives_begin_group(stub, &host));
  assert_unimplemented(rh_collectives_end_group(stub, &host));
  assert_unimplemented(rh_communicator_launch(&communicator, &(rh_stream){&host}, NULL));
  assert_unimplemented(rh_communicator_check_health(&communicator));
  assert_unimplemented(rh_communicator_abort(&communicator));
}

static void the_stub_runs_a_program_only_if_it_has_no_clique(void **state) {
  const rh_run_options stub = {.collectives_name = "stub"};
  use_devices(2, 2);
  rh_program *local = add_program((rh_program_spec){0});
  ADD_THUNK(local, RH_THUNK_FILL, .out = "x", .value = {"9"});
  rh_program *shared = SUMS_OVER("world");
  run(local, &stub);
  assert_int_equal(x_on(1), 9);
  assert_true(has_no_clique(cliques_of(local, 1)));
  assert_run_fails(shared, &stub, RH_UNIMPLEMENTED, "stub");
}

static void clique_ids_are_unique_and_shared_by_a_callback(void **state) {
  rh_clique_id ids[2];
  rh_clique_id_callback callback;
  assert_ok(rh_collectives_create_clique_id(mock_collectives(), &ids[0]));
  assert_ok(rh_collectives_create_clique_id(mock_collectives(), &ids[1]));
  assert_memory_not_equal(&ids[0], &ids[1], sizeof *ids);
  assert_ok(rh_collectives_initialize_topology(mock_collectives(), 1, &callback));
  assert_true(callback.function == NULL);
  assert_ok(rh_collectives_initialize_topology(mock_collectives(), 2, &callback));
  assert_true(callback.function != NULL);
}

static void collectives_allocate_memory_of_their_own(void **state) {
  void *address;
  assert_ok(rh_collectives_allocate(mock_collectives(), sizeof "text", &address));
  assert_string_equal(memcpy(address, "text", sizeof "text"), "text");
  assert_ok(rh_collectives_free(mock_collectives(), address));
}

static void a_single_communicator_has_one_rank(void **state) {
  use_devices(2, 1);
  rh_program *program = SUMS_OVER("world");
  run(program, NULL);
  rh_communicator *single;
  assert_ok(rh_collectives_create_single(mock_collectives(),
                                         communicator_of(program, 1, KEY(0, 1))->device, &single));
  assert_ptr_equal(single->key.devices, DEVICES(1));
  assert_int_equal(single->rank.value, 0);
  assert_ok(rh_communicator_check_health(single));
  rh_communicator_destroy(single);
}

static void an_abort_ends_one_rank_and_a_later_run_makes_the_clique_anew(void **state) {
  use_devices(2, 1);
  rh_program *program = SUMS_OVER("world");
  run(program, NULL);
  rh_communicator *aborted = communicator_of(program, 0, KEY(0, 1));
  assert_ok(rh_communicator_check_health(aborted));
  assert_ok(rh_communicator_abort(aborted));
  assert_fails(rh_communicator_check_health(aborted), RH_FAILED_PRECONDITION, "aborted");
  assert_fails(rh_communicator_abort(aborted), RH_FAILED_PRECONDITION, "aborted");
  assert_ok(rh_communicator_check_health(communicator_of(program, 1, KEY(0, 1))));
  const int32_t before = x_on(0);
  run(program, NULL);
  assert_int_equal(x_on(0), 2 * before);
  assert_ok(rh_communicator_check_health(communicator_of(program, 0, KEY(0, 1))));
}

static void a_clique_that_a_thunk_aborted_must_be_acquired_again(void **state) {
  use_devices(2, 1);
  rh_program *program = add_program((rh_program_spec){0});
  ADD_THUNK(program, RH_THUNK_ABORT);
  ADD_THUNK(program, RH_THUNK_ALL_REDUCE, .in = "x");
  assert_run_fails(program, NULL, RH_FAILED_PRECONDITION, "acquire it again");
}

static void a_communicator_is_found_by_rank_or_by_device(void **state) {
  use_devices(4, 2);
  add_clique("shuffled", "{{2,1,0}}");
  rh_program *program = SUMS_OVER("shuffled");
  run(program, NULL);
  const rh_cliques *cliques = cliques_of(program, 0);
  const rh_clique_key key = {DEVICES(2, 1, 0), .local_count = 2};
  const rh_clique_key other = KEY(0, 1);
  rh_communicator *found;
  assert_false(has_no_clique(cliques));
  assert_true(has_no_clique(cliques_of(program, 3)));
  assert_ok(rh_cliques_find(cliques, &key, (rh_rank){2}, &found));
  assert_int_equal(found->device->id.value, 0);
  assert_ptr_equal(communicator_of(program, 0, key), found);
  assert_fails(rh_cliques_find(cliques, &other, (rh_rank){0}, &found), RH_NOT_FOUND, "acquire");
  assert_fails(rh_cliques_find(cliques, &key, (rh_rank){0}, &found), RH_INTERNAL, "rank 0");
}

static bool has_peer_access(const rh_program *program, rh_clique_key key) {
  bool enabled;
  assert_ok(rh_cliques_peer_access_enabled(cliques_of(program, 0), &key, &enabled));
  return enabled;
}

static void only_a_local_clique_has_peer_access(void **state) {
  use_devices(4, 2);
  add_clique("pairs", "{{0,1},{2,3}}");
  rh_program *program = SUMS_OVER("world", "pairs");
  run(program, NULL);
  assert_false(has_peer_access(program, (rh_clique_key){DEVICES(0, 1, 2, 3), .local_count = 2}));
  assert_true(has_peer_access(program, KEY(0, 1)));
  const rh_clique_key other = KEY(1, 0);
  assert_fails(rh_cliques_peer_access_enabled(cliques_of(program, 0), &other, &(bool){false}),
               RH_NOT_FOUND, "acquire");
}

static void a_child_inherits_the_peer_access_of_a_local_parent(void **state) {
  const rh_machine *machine;
  rh_backend_destroy(stage.backend);
  assert_ok(rh_machine_load(stage.context, "h100", &machine));
  assert_ok(rh_sim_create(stage.context, machine, &stage.backend));
  use_devices(16, 1); // two nodes
  add_clique("pairs", "[8,2]<=[16]");
  rh_program *created = SUMS_OVER("pairs");
  rh_program *split = SUMS_OVER("world", "pairs");
  run(created, NULL);
  assert_true(has_peer_access(created, KEY(0, 1)));
  run(split, NULL);
  assert_false(has_peer_access(split, KEY(0, 1)));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      stage_test(the_default_has_the_highest_priority_and_a_name_the_earliest_entry),
      stage_test(platforms_have_other_names_and_no_letter_case),
      stage_test(a_backend_is_registered_above_the_stub_while_it_lives),
      stage_test(the_stub_answers_unimplemented_to_every_call),
      stage_test(the_stub_runs_a_program_only_if_it_has_no_clique),
      stage_test(clique_ids_are_unique_and_shared_by_a_callback),
      stage_test(collectives_allocate_memory_of_their_own),
      stage_test(a_single_communicator_has_one_rank),
      stage_test(an_abort_ends_one_rank_and_a_later_run_makes_the_clique_anew),
      stage_test(a_clique_that_a_thunk_aborted_must_be_acquired_again),
      stage_test(a_communicator_is_found_by_rank_or_by_device),
      stage_test(only_a_local_clique_has_peer_access),
      stage_test(a_child_inherits_the_peer_access_of_a_local_parent),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Which cliques are created, split or reused, and in what order. Numbered cases restate XLA's
// tests.
#include "spy.h"

static spy the_spy;

static void watch_devices(uint32_t count, uint32_t processes) {
  use_devices(count, processes);
  add_clique("pairs", "{{0,1},{2,3}}");
  add_clique("lone", "{{0,1}}");
  plant(&the_spy);
}

static void case_13_a_reordered_clique_is_split_from_the_ascending_one(void **state) {
  use_devices(2, 1);
  plant(&the_spy);
  add_clique("reversed", "{{1,0}}");
  rh_program *program = SUMS_OVER("world", "reversed");
  run(program, &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [0,1]; split [1,0]");
  const rh_clique_key key = KEY(1, 0);
  rh_communicator *first;
  assert_ok(rh_cliques_find(cliques_of(program, 0), &key, (rh_rank){0}, &first));
  assert_int_equal(first->device->id.value, 1);
}

// If 0 and 1 kept their clique, 2 and 3 would wait for them in the split for ever.
static void case_14_a_cached_clique_does_not_keep_its_ranks_from_a_split(void **state) {
  watch_devices(4, 4);
  rh_program *alone = SUMS_OVER("lone");
  rh_program *together = SUMS_OVER("world", "pairs");
  run(alone, &the_spy.options);
  run(together, &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [0,1]; create [0,1,2,3]; split [0,1]");
  assert_cliques_made(the_spy, 2, "create [0,1,2,3]; split [2,3]");
}

// A split of the lone group would wait for 2 and 3, which have no reason to come.
static void case_15_groups_that_leave_ranks_out_are_created(void **state) {
  watch_devices(4, 1);
  rh_program *some = SUMS_OVER("world", "lone");
  rh_program *all = SUMS_OVER("world", "pairs");
  run(some, &the_spy.options);
  assert_cliques_made(the_spy, 1, "create [0,1,2,3]; create [0,1]");
  run(all, &the_spy.options);
  assert_cliques_made(the_spy, 1, "create [0,1,2,3]; create [0,1]; split [0,1]");
  assert_cliques_made(the_spy, 3, "create [0,1,2,3]; split [2,3]");
}

static void case_16_a_clique_split_from_a_superset_is_reused(void **state) {
  watch_devices(8, 1);
  add_clique("all_pairs", "[4,2]<=[8]");
  add_clique("half", "{{0,1,2,3}}");
  rh_program *first = SUMS_OVER("world", "all_pairs");
  rh_program *second = SUMS_OVER("half", "pairs");
  run(first, &the_spy.options);
  run(second, &the_spy.options);
  assert_cliques_made(the_spy, 2, "create [0,1,2,3,4,5,6,7]; split [2,3]; create [0,1,2,3]");
  assert_ptr_equal(communicator_of(first, 0, KEY(0, 1)), communicator_of(second, 0, KEY(0, 1)));
}

static void case_17_each_implementation_has_cliques_of_its_own(void **state) {
  watch_devices(4, 1);
  rh_program *program = SUMS_OVER("lone");
  run(program, NULL);
  const rh_communicator *of_the_mock = communicator_of(program, 0, KEY(0, 1));
  run(program, &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [0,1]");
  assert_ptr_not_equal(communicator_of(program, 0, KEY(0, 1)), of_the_mock);
  run(program, NULL);
  assert_ptr_equal(communicator_of(program, 0, KEY(0, 1)), of_the_mock);
}

// A run scans its first few cliques, and keeps the others in a map.
static void a_parent_is_found_among_many_cliques(void **state) {
  watch_devices(4, 4);
  rh_program *program = add_program((rh_program_spec){0});
  for (uint32_t id = 1; id <= 20; id++) {
    const rh_short_string name = rh_format("other %u", id);
    assert_ok(rh_job_add_clique(
        stage.job, &(rh_clique_spec){.name = name.text, .text = "{{1,2,3}}", .id = id}));
    add_sums(program, (const char *[]){name.text}, 1);
  }
  add_clique("reversed", "{{1,0}}");
  add_sums(program, (const char *[]){"lone", "reversed"}, 2);
  run(program, &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [0,1]; split [1,0]");
  const rh_clique_key key = {KEY(1, 0).devices, .local_count = 1};
  rh_communicator *found;
  assert_ok(rh_cliques_find(cliques_of(program, 1), &key, (rh_rank){0}, &found));
}

static void larger_cliques_come_first_so_that_smaller_can_be_split(void **state) {
  watch_devices(4, 4);
  run(SUMS_OVER("pairs", "world"), &the_spy.options);
  assert_cliques_made(the_spy, 3, "create [0,1,2,3]; split [2,3]");
}

// In the order of keys device 0 would start with `pairs` and device 3 with `across`. Each of the
// two splits would then wait for the device that is in the other.
static void ties_follow_the_program_so_that_no_two_splits_wait_for_each_other(void **state) {
  watch_devices(4, 4);
  add_clique("across", "{{0,2},{1,3}}");
  run(SUMS_OVER("across", "pairs", "world"), &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [0,1,2,3]; split [0,2]; split [0,1]");
  assert_cliques_made(the_spy, 3, "create [0,1,2,3]; split [1,3]; split [2,3]");
}

// Device 0 would wait in the split of its three for device 3, whose group of one comes only after
// `across`, for which it needs device 1.
static void uneven_groups_are_created_since_their_ranks_would_split_at_other_times(void **state) {
  watch_devices(4, 4);
  add_clique("uneven", "{{0,1,2},{3}}");
  add_clique("across", "{{1,3}}");
  run(SUMS_OVER("world", "uneven", "across"), &the_spy.options);
  assert_cliques_made(the_spy, 1, "create [0,1,2,3]; create [0,1,2]; create [1,3]");
  assert_cliques_made(the_spy, 3, "create [0,1,2,3]; create [1,3]; create [3]");
}

// Devices 0 and 1 would have their clique already, and leave 2 and 3 waiting in the split.
static void families_that_share_a_group_are_created(void **state) {
  watch_devices(4, 4);
  run(SUMS_OVER("world", "lone", "pairs"), &the_spy.options);
  assert_cliques_made(the_spy, 2, "create [0,1,2,3]; create [2,3]");
}

// Likewise, 2 and 3 would need a second split to which 0 and 1 never come.
static void families_that_differ_only_in_the_order_of_one_group_are_created(void **state) {
  watch_devices(4, 4);
  add_clique("turned", "{{0,1},{3,2}}");
  run(SUMS_OVER("world", "pairs", "turned"), &the_spy.options);
  assert_cliques_made(the_spy, 2, "create [0,1,2,3]; create [2,3]; create [3,2]");
}

// As in XLA: 0 and 1 reuse what they split off in the first program, while the others split anew.
static void a_later_program_that_repeats_only_some_groups_deadlocks(void **state) {
  watch_devices(4, 4);
  add_clique("turned", "{{0,1},{3,2}}");
  rh_program *first = SUMS_OVER("world", "pairs");
  rh_program *second = SUMS_OVER("world", "turned");
  run(first, NULL);
  start(second, NULL);
  assert_int_equal(rh_cluster_drive(stage.cluster), RH_OUTCOME_DEADLOCK);
  assert_ptr_equal(rh_cluster_result(stage.cluster)->findings.items[0].culprits, DEVICES(0, 1));
}

static void two_names_for_the_same_groups_share_one_split(void **state) {
  watch_devices(4, 4);
  add_clique("again", "{{2,3},{0,1}}");
  run(SUMS_OVER("world", "pairs", "again"), &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [0,1,2,3]; split [0,1]");
}

static void only_a_forced_split_crosses_ids(void **state) {
  watch_devices(4, 4);
  assert_ok(rh_job_add_clique(stage.job, &(rh_clique_spec){"other", "[2,2]<=[4]", .id = 1}));
  assert_ok(rh_job_add_clique(
      stage.job, &(rh_clique_spec){"forced", "{{0,2},{1,3}}", .id = 1, .split_from = "world"}));
  run(SUMS_OVER("other", "forced"), &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [0,1,2,3]; create [0,1]; split [0,2]");
}

static void a_parent_whose_devices_do_not_ascend_is_not_split(void **state) {
  watch_devices(4, 4);
  add_clique("shuffled", "{{1,0,3,2}}");
  run(SUMS_OVER("shuffled", "pairs"), &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [1,0,3,2]; create [0,1]");
}

// A device that left out the clique of a thunk that it skips would keep the others waiting for it.
static void prepare_acquires_whatever_when_says(void **state) {
  watch_devices(4, 4);
  rh_program *program = add_program((rh_program_spec){0});
  ADD_THUNK(program, RH_THUNK_ALL_REDUCE, .in = "x", .when = "false");
  run(program, &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [0,1,2,3]");
}

static void lazy_creates_at_first_use_and_never_splits(void **state) {
  watch_devices(4, 4);
  rh_program *program = add_program((rh_program_spec){.acquire = RH_ACQUIRE_LAZY});
  ADD_THUNK(program, RH_THUNK_ALL_REDUCE, .clique = "lone", .in = "x", .when = "false");
  run(add_sums(program, COUNTED(char *, "pairs", "world", "pairs")), &the_spy.options);
  assert_cliques_made(the_spy, 0, "create [0,1]; create [0,1,2,3]");
}

// Without the lock, device 0 would start with the sum and device 1 with the maximum: a mismatch
// here, and a hang in NCCL.
static void the_lock_keeps_two_runs_from_interleaving_on_a_clique(void **state) {
  use_devices(2, 1);
  add_buffer("y", RH_F32, "3", "1");
  rh_program *sum = add_program((rh_program_spec){0});
  ADD_THUNK(sum, RH_THUNK_SLEEP, .time = "1ms", .when = "device == 1");
  ADD_THUNK(sum, RH_THUNK_ALL_REDUCE, .in = "x");
  rh_program *maximum = add_program((rh_program_spec){0});
  ADD_THUNK(maximum, RH_THUNK_SLEEP, .time = "1ms", .when = "device == 0");
  ADD_THUNK(maximum, RH_THUNK_ALL_REDUCE, .in = "y", .op = RH_MAX);
  for (stage.options.seed = 0; stage.options.seed < 8; stage.options.seed++) {
    start(sum, NULL);
    run(maximum, NULL);
    assert_int_equal(x_on(0), 3);
    rh_cluster_destroy(stage.cluster);
    stage.cluster = NULL;
  }
}

// Were the lock held until the work is done, the first run would wait for a message that only the
// second can send, and the second for the lock.
static void the_lock_goes_once_the_work_is_enqueued(void **state) {
  use_devices(2, 1);
  assert_ok(rh_job_assume(stage.job, "first_use_blocks_host", "false"));
  add_buffer("y", RH_I32, "1", "7");
  rh_program *receiver = add_program((rh_program_spec){0});
  ADD_THUNK(receiver, RH_THUNK_RECV, .out = "x", .peer = "1", .when = "rank == 0");
  rh_program *sender = add_program((rh_program_spec){0});
  ADD_THUNK(sender, RH_THUNK_SEND, .in = "y", .peer = "0", .when = "rank == 1");
  start(receiver, NULL);
  run(sender, NULL);
  assert_int_equal(x_on(0), 7);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      stage_test(case_13_a_reordered_clique_is_split_from_the_ascending_one),
      stage_test(case_14_a_cached_clique_does_not_keep_its_ranks_from_a_split),
      stage_test(case_15_groups_that_leave_ranks_out_are_created),
      stage_test(case_16_a_clique_split_from_a_superset_is_reused),
      stage_test(case_17_each_implementation_has_cliques_of_its_own),
      stage_test(a_parent_is_found_among_many_cliques),
      stage_test(larger_cliques_come_first_so_that_smaller_can_be_split),
      stage_test(ties_follow_the_program_so_that_no_two_splits_wait_for_each_other),
      stage_test(uneven_groups_are_created_since_their_ranks_would_split_at_other_times),
      stage_test(families_that_share_a_group_are_created),
      stage_test(families_that_differ_only_in_the_order_of_one_group_are_created),
      stage_test(a_later_program_that_repeats_only_some_groups_deadlocks),
      stage_test(two_names_for_the_same_groups_share_one_split),
      stage_test(only_a_forced_split_crosses_ids),
      stage_test(a_parent_whose_devices_do_not_ascend_is_not_split),
      stage_test(prepare_acquires_whatever_when_says),
      stage_test(lazy_creates_at_first_use_and_never_splits),
      stage_test(the_lock_keeps_two_runs_from_interleaving_on_a_clique),
      stage_test(the_lock_goes_once_the_work_is_enqueued),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

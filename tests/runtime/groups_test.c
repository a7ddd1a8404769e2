// Assignments, group modes and group texts. Numbered cases restate XLA's own tests.
#include "stage.h"

static void case_18_the_placer_of_xla_fills_partition_by_partition(void **state) {
  rh_assignment placed;
  assert_ok(rh_assignment_create_like_xla(stage.context, 4, 2, &placed));
  for (uint32_t replica = 0; replica < 4; replica++) {
    assert_int_equal(placed.devices->ids[(size_t)2 * replica].value, replica);
    assert_int_equal(placed.devices->ids[2 * replica + 1].value, 4 + replica);
  }
}

static void case_19_a_device_is_looked_up_in_the_table(void **state) {
  rh_assignment placed;
  rh_logical_id id;
  assert_ok(rh_assignment_create_like_xla(stage.context, 4, 2, &placed));
  assert_ok(rh_assignment_find(&placed, DEVICE(4), &id));
  assert_int_equal(id.replica, 0);
  assert_int_equal(id.partition, 1);
  assert_fails(rh_assignment_find(&placed, DEVICE(10), &id), RH_INTERNAL, "not in the assignment");
}

static void case_20_a_repeated_or_absent_device_is_not_found(void **state) {
  const rh_assignment zeros = assignment_of(2, 2, DEVICES(0, 0, 0, 0));
  rh_logical_id id;
  assert_fails(rh_assignment_find(&zeros, DEVICE(0), &id), RH_INTERNAL, "twice");
  assert_fails(rh_assignment_find(&zeros, DEVICE(1), &id), RH_INTERNAL, "not in the assignment");
}

static rh_group_mode mode_of(bool has_channel_id, rh_global_ids global_ids) {
  rh_group_mode mode;
  assert_ok(rh_group_mode_of(has_channel_id, global_ids, &mode));
  return mode;
}

static void case_23_without_a_channel_groups_are_of_replicas(void **state) {
  rh_group_mode mode;
  assert_int_equal(mode_of(false, RH_GLOBAL_IDS_LACKING), RH_CROSS_REPLICA);
  assert_int_equal(mode_of(false, RH_GLOBAL_IDS_FALSE), RH_CROSS_REPLICA);
  assert_fails(rh_group_mode_of(false, RH_GLOBAL_IDS_TRUE, &mode), RH_INVALID_ARGUMENT, "channel");
}

// Case 25 is of the operations that lack the flag.
static void cases_24_25_with_a_channel_the_flag_decides(void **state) {
  assert_int_equal(mode_of(true, RH_GLOBAL_IDS_LACKING), RH_CROSS_PARTITION);
  assert_int_equal(mode_of(true, RH_GLOBAL_IDS_FALSE), RH_CROSS_REPLICA_AND_PARTITION);
  assert_int_equal(mode_of(true, RH_GLOBAL_IDS_TRUE), RH_FLATTENED_ID);
}

static rh_status try_expanding(rh_assignment assignment, rh_group_mode mode, const char *text,
                               const rh_device_groups **expanded) {
  rh_replica_groups groups;
  RH_TRY(rh_replica_groups_parse(stage.context, text, &groups));
  return rh_device_groups_create(stage.context, &assignment, &groups, mode, expanded);
}

static void assert_expands(rh_assignment assignment, rh_group_mode mode, const char *text,
                           const char *expected) {
  const rh_device_groups *expanded;
  rh_short_string lists = {""};
  assert_ok(try_expanding(assignment, mode, text, &expanded));
  for (uint32_t g = 0; g < expanded->count; g++)
    lists = rh_format("%s%s", lists.text, list_phrase(expanded->groups[g]).text);
  assert_string_equal(lists.text, expected);
}

static void case_26_an_id_takes_part_with_its_own_group(void **state) {
  const rh_device_groups *expanded;
  assert_expands(assignment_of(3, 1, NULL), RH_CROSS_REPLICA, "{}", "[0,1,2]");
  assert_ok(
      try_expanding(assignment_of(7, 1, NULL), RH_CROSS_REPLICA, "{{0,4},{1,5},{2,3}}", &expanded));
  assert_ptr_equal(rh_device_groups_find(expanded, DEVICE(1)), DEVICES(1, 5));
  assert_null(rh_device_groups_find(expanded, DEVICE(6)));
}

static rh_assignment three_by_two(void) {
  return assignment_of(3, 2, DEVICES(33, 34, 44, 45, 55, 56));
}

static void case_27_cross_replica_with_no_groups(void **state) {
  assert_expands(three_by_two(), RH_CROSS_REPLICA, "{}", "[33,44,55][34,45,56]");
  assert_expands(assignment_of(3, 2, NULL), RH_CROSS_REPLICA, "{}", "[0,2,4][1,3,5]");
}

static void case_28_cross_replica(void **state) {
  assert_expands(three_by_two(), RH_CROSS_REPLICA, "{{0},{1,2}}", "[33][34][44,55][45,56]");
}

static void case_29_cross_replica_and_partition(void **state) {
  assert_expands(three_by_two(), RH_CROSS_REPLICA_AND_PARTITION, "{{0},{1,2}}",
                 "[33,34][44,45,55,56]");
}

static void case_30_cross_replica_and_partition_with_no_groups(void **state) {
  assert_expands(three_by_two(), RH_CROSS_REPLICA_AND_PARTITION, "{}", "[33,34,44,45,55,56]");
}

static void case_31_flattened_id(void **state) {
  assert_expands(three_by_two(), RH_FLATTENED_ID, "{{0},{1,2},{3,4,5}}", "[33][34,44][45,55,56]");
}

static void assert_refused(rh_group_mode mode, const char *text, const char *part) {
  const rh_device_groups *expanded;
  assert_fails(try_expanding(three_by_two(), mode, text, &expanded), RH_INVALID_ARGUMENT, part);
}

static void case_32_flattened_id_needs_groups(void **state) {
  assert_refused(RH_FLATTENED_ID, "{}", "at least one group");
}

static void case_33_cross_partition(void **state) {
  assert_expands(assignment_of(3, 4, DEVICES(33, 34, 35, 36, 44, 45, 46, 47, 55, 56, 57, 58)),
                 RH_CROSS_PARTITION, "{{0,1},{2,3}}", "[33,34][44,45][55,56][35,36][46,47][57,58]");
}

static void assert_same_groups(const char *text, const char *other_text) {
  rh_replica_groups a;
  rh_replica_groups b;
  assert_ok(rh_replica_groups_parse(stage.context, text, &a));
  assert_ok(rh_replica_groups_parse(stage.context, other_text, &b));
  assert_int_equal(a.count, b.count);
  assert_memory_equal(a.starts, b.starts, (a.count + 1) * sizeof *a.starts);
  assert_memory_equal(a.ids, b.ids, a.starts[a.count] * sizeof *a.ids);
}

static void case_34_a_mesh_is_grouped_along_the_axes_named(void **state) {
  assert_same_groups("mesh['x'=2,'y'=2] {'x'}", "{{0,2},{1,3}}");
  assert_same_groups("mesh['x'=2,'y'=2] {'y'}", "{{0,1},{2,3}}");
  assert_same_groups("mesh['x'=2,'y'=2] {'x','y'}", "{{0,1,2,3}}");
  assert_same_groups("mesh['x'=2,'y'=4] {'y','x'}", "{{0,4,1,5,2,6,3,7}}");
}

static void case_35_a_mesh_may_list_its_devices(void **state) {
  assert_same_groups("mesh['x'=2,'y'=2], device_ids=(3,1,0,2) {'x'}", "{{3,0},{1,2}}");
  assert_same_groups("mesh['x'=2,'y'=2], device_ids=(3,1,0,2) {'y'}", "{{3,1},{0,2}}");
  assert_same_groups("mesh['a'=4,'b'=1,'c'=2], device_ids=([2,4]T(1,0)) {'a'}", "[2,4]<=[8]");
}

static void case_36_a_sub_axis_is_a_factor_of_its_axis(void **state) {
  assert_same_groups("mesh['a'=8] {'a':(1)2}", "[4,2]<=[2,4]T(1,0)");
  assert_same_groups("mesh['a'=8] {'a':(1)4}", "[2,4]<=[4,2]T(1,0)");
  assert_same_groups("mesh['a'=8] {'a':(2)2}", "[4,2]<=[2,2,2]T(0,2,1)");
  assert_same_groups("mesh['a'=8] {'a':(4)2}", "[4,2]<=[8]");
}

static void case_37_the_order_of_sub_axes_matters(void **state) {
  assert_same_groups("mesh['a'=8] {'a':(1)2,'a':(4)2}", "[2,4]<=[2,2,2]T(1,0,2)");
  assert_same_groups("mesh['a'=8] {'a':(4)2,'a':(1)2}", "[2,4]<=[2,2,2]T(1,2,0)");
}

static void case_38_an_iota_expands(void **state) {
  assert_expands(assignment_of(4, 1, NULL), RH_CROSS_REPLICA, "[2,2]<=[4]", "[0,1][2,3]");
  assert_same_groups("[2,4]<=[4,2]T(1,0)", "{{0,2,4,6},{1,3,5,7}}");
}

static void faulty_groups_are_refused_with_the_cause(void **state) {
  assert_refused(RH_CROSS_PARTITION, "{{0,2}}", "partition 2, but the ids run from 0 to 1");
  assert_refused(RH_CROSS_REPLICA, "{{0,1},{1,2}}", "replica 1 is listed twice");
  assert_refused(RH_FLATTENED_ID, "[2,3]<=[4]", "holds 4 ids, but 6 are needed");
  assert_refused(RH_FLATTENED_ID, "[2,3]<=[2,3]T(0,0)", "each of the axes");
  assert_refused(RH_FLATTENED_ID, "[2048,2048]<=[4]", "device limit");
  assert_refused(RH_FLATTENED_ID, "mesh['x'=6] {'y'}", "no axis of this name");
  assert_refused(RH_FLATTENED_ID, "mesh['x'=6] {'x':(1)4}", "does not divide");
  assert_refused(RH_FLATTENED_ID, "mesh['x'=6] {'x','x':(1)2}", "overlap");
  assert_refused(RH_FLATTENED_ID, "{{0,1}} and more", "the end of the groups");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      stage_test(case_18_the_placer_of_xla_fills_partition_by_partition),
      stage_test(case_19_a_device_is_looked_up_in_the_table),
      stage_test(case_20_a_repeated_or_absent_device_is_not_found),
      stage_test(case_23_without_a_channel_groups_are_of_replicas),
      stage_test(cases_24_25_with_a_channel_the_flag_decides),
      stage_test(case_26_an_id_takes_part_with_its_own_group),
      stage_test(case_27_cross_replica_with_no_groups),
      stage_test(case_28_cross_replica),
      stage_test(case_29_cross_replica_and_partition),
      stage_test(case_30_cross_replica_and_partition_with_no_groups),
      stage_test(case_31_flattened_id),
      stage_test(case_32_flattened_id_needs_groups),
      stage_test(case_33_cross_partition),
      stage_test(case_34_a_mesh_is_grouped_along_the_axes_named),
      stage_test(case_35_a_mesh_may_list_its_devices),
      stage_test(case_36_a_sub_axis_is_a_factor_of_its_axis),
      stage_test(case_37_the_order_of_sub_axes_matters),
      stage_test(case_38_an_iota_expands),
      stage_test(faulty_groups_are_refused_with_the_cause),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Clique keys and the requests for them. Numbered cases restate XLA's own tests.
#include "stage.h"

static void case_01_a_rank_is_a_position_in_the_key(void **state) {
  const rh_clique_key key = KEY(0, 1);
  rh_rank rank;
  for (int32_t device = 0; device < 2; device++) {
    assert_true(rh_clique_key_rank(&key, DEVICE(device), &rank));
    assert_int_equal(rank.value, device);
  }
  assert_false(rh_clique_key_rank(&key, DEVICE(2), &rank));
  assert_false(rh_clique_key_rank(&key, DEVICE(3), &rank));
}

static int compare(rh_clique_key a, rh_clique_key b) {
  return rh_clique_key_compare(&a, &b);
}

static uint64_t hash(rh_clique_key key) {
  return rh_clique_key_hash(&key);
}

static rh_clique_key with_id(rh_clique_key key, uint32_t id) {
  key.communication_id = id;
  return key;
}

static rh_clique_key incarnated(rh_clique_key key, const uint64_t incarnations[2]) {
  key.incarnations = incarnations;
  key.incarnation_count = 2;
  return key;
}

static void case_04_incarnations_tell_keys_apart(void **state) {
  const uint64_t old[] = {1, 2};
  const uint64_t new[] = {3, 4};
  assert_true(compare(incarnated(KEY(0, 1), old), incarnated(KEY(0, 1), new)) < 0);
}

static void case_05_the_communication_id_tells_keys_apart(void **state) {
  assert_true(compare(KEY(0, 1), with_id(KEY(0, 1), 1)) < 0);
  assert_true(compare(with_id(KEY(0, 1), 1), KEY(0, 1)) > 0);
  assert_int_not_equal(hash(KEY(0, 1)), hash(with_id(KEY(0, 1), 1)));
}

static void case_06_keys_are_ordered_by_size_and_then_devices(void **state) {
  assert_true(compare(KEY(0, 1), KEY(1, 2, 3)) < 0);
  assert_true(compare(KEY(0, 1, 2, 3), KEY(0, 2)) > 0);
  assert_true(compare(KEY(0, 1), KEY(1, 0)) < 0);
  assert_int_equal(compare(KEY(1, 0), KEY(1, 0)), 0);
}

static void processes_agree_on_hash_and_colour_whatever_their_share(void **state) {
  const rh_clique_key whole = KEY(0, 1, 2);
  const rh_clique_key share = {.devices = whole.devices, .local_count = 1};
  const rh_clique_key reversed = KEY(2, 1, 0);
  assert_true(rh_clique_key_is_local(&whole));
  assert_false(rh_clique_key_is_local(&share));
  assert_true(compare(share, whole) < 0);
  assert_int_equal(hash(share), hash(whole));
  assert_int_equal(rh_clique_key_color(&share), rh_clique_key_color(&whole));
  assert_int_not_equal(rh_clique_key_color(&reversed), rh_clique_key_color(&whole));
  assert_true(rh_clique_key_color(&whole) >= 0 && rh_clique_key_color(&reversed) >= 0);
}

static rh_clique_requests *no_requests(void) {
  rh_clique_requests *requests;
  assert_ok(rh_clique_requests_create(stage.context, &requests));
  return requests;
}

static rh_status request(rh_clique_requests *requests, rh_clique_key key, const char *text,
                         uint32_t requirements) {
  const rh_assignment assignment = assignment_of(4, 1, NULL);
  rh_clique_request wanted = {.key = key, .requirements = requirements};
  rh_replica_groups groups;
  assert_ok(rh_replica_groups_parse(stage.context, text, &groups));
  assert_ok(rh_device_groups_create(stage.context, &assignment, &groups, RH_FLATTENED_ID,
                                    &wanted.groups));
  return rh_clique_requests_add(requests, &wanted);
}

static void case_09_requests_are_ordered_by_size_and_then_arrival(void **state) {
  rh_clique_requests *requests = no_requests();
  assert_ok(request(requests, KEY(2, 3), "{{0,1},{2,3}}", 0));
  assert_ok(request(requests, KEY(0, 1), "{{0,1},{2,3}}", 0));
  assert_ok(request(requests, KEY(0, 1, 2, 3), "{{0,1,2,3}}", 0));
  assert_int_equal(rh_clique_requests_count(requests), 3);
  assert_ptr_equal(rh_clique_requests_ordered(requests, 0)->key.devices, DEVICES(0, 1, 2, 3));
  assert_ptr_equal(rh_clique_requests_ordered(requests, 1)->key.devices, DEVICES(2, 3));
  assert_ptr_equal(rh_clique_requests_ordered(requests, 2)->key.devices, DEVICES(0, 1));
}

static void case_10_a_repeated_request_adds_its_requirements(void **state) {
  rh_clique_requests *requests = no_requests();
  assert_ok(request(requests, KEY(0, 1), "{{0,1},{2,3}}", 1));
  assert_ok(request(requests, KEY(0, 1), "{{3,2},{0,1}}", 4));
  assert_int_equal(rh_clique_requests_count(requests), 1);
  assert_int_equal(rh_clique_requests_ordered(requests, 0)->requirements, 5);
}

static void case_11_one_key_with_other_groups_is_refused(void **state) {
  rh_clique_requests *requests = no_requests();
  assert_ok(request(requests, KEY(0, 1), "{{0,1}}", 0));
  assert_fails(request(requests, KEY(0, 1), "{{0,1},{2,3}}", 0), RH_INVALID_ARGUMENT,
               "different groups");
}

static void case_12_a_key_of_one_device_may_have_other_groups(void **state) {
  rh_clique_requests *requests = no_requests();
  assert_ok(request(requests, KEY(0), "{{0},{1,2,3}}", 0));
  assert_ok(request(requests, KEY(0), "{{0},{1},{2,3}}", 0));
  assert_int_equal(rh_clique_requests_count(requests), 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      stage_test(case_01_a_rank_is_a_position_in_the_key),
      stage_test(case_04_incarnations_tell_keys_apart),
      stage_test(case_05_the_communication_id_tells_keys_apart),
      stage_test(case_06_keys_are_ordered_by_size_and_then_devices),
      stage_test(processes_agree_on_hash_and_colour_whatever_their_share),
      stage_test(case_09_requests_are_ordered_by_size_and_then_arrival),
      stage_test(case_10_a_repeated_request_adds_its_requirements),
      stage_test(case_11_one_key_with_other_groups_is_refused),
      stage_test(case_12_a_key_of_one_device_may_have_other_groups),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Small cases, written by hand, of orders that a search has missed, or that few generated programs
// depend on.
#include "generated/trial.h"

static void assert_search_finds(const char *scenario, rh_finding_kind kind) {
  trial t = {.text.arena = &t.arena};
  ADD(&t, "%s", scenario);
  trial_load(&t);
  rh_search *search = trial_search(&t, (rh_search_options){0});
  assert_int_equal(search->verdict, RH_FAILS);
  assert_int_equal(findings_of(search->witness.result), 1U << kind);
  assert_replays(&t, &search->witness);
  rh_search_destroy(search);
  rh_context_destroy(t.context);
  rh_arena_free(&t.arena);
}

static void a_program_that_needs_a_held_lock_can_still_take_another_first(void **state) {
  assert_search_finds(
      SCENARIO_ON(1, "cliques: {twin: {groups: [[0]], id: 1}}\n"
                     "programs:\n"
                     "- {name: a, thunks: [acquire: {clique: world}, acquire: {clique: twin}]}\n"
                     "- {name: b, thunks: [acquire: {clique: twin}, acquire: {clique: world}]}\n"),
      RH_FINDING_DEADLOCK);
}

// The barrier is passed once `early` has joined the clique, which is before it makes its call.
static void a_call_can_come_between_making_a_clique_and_using_it(void **state) {
  assert_search_finds(
      WARM_SCENARIO_ON(
          2, "acquire: lazy\n"
             "programs:\n"
             "- {name: early, where: device == 1, thunks: [all_reduce: {in: x, label: x}]}\n"
             "- name: late\n"
             "  thunks:\n"
             "  - all_reduce: {in: x, label: x, when: device == 0}\n"
             "  - barrier: {}\n"
             "  - all_reduce: {in: y, label: y}\n"),
      RH_FINDING_CROSSED);
}

// Device 0 comes last on the mock, and device 1, whose kernel is long, on the simulator.
static void a_schedule_fits_whichever_device_comes_last_for_a_lock(void **state) {
  assert_search_finds(
      SCENARIO_ON(2,
                  "processes: 1\n"
                  "cliques: {twin: {groups: [[0, 1]], id: 1}}\n"
                  "programs:\n"
                  "- name: setup\n"
                  "  thunks:\n"
                  "  - sleep: {time: 20us, when: device == 0}\n"
                  "  - compute: {flops: 1e12, bytes: 1GB, when: device == 1}\n"
                  "- {name: a, after: [setup], thunks: [acquire: {}, acquire: {clique: twin}]}\n"
                  "- {name: b, after: [setup], thunks: [acquire: {clique: twin}, acquire: {}]}\n"),
      RH_FINDING_DEADLOCK);
}

// Device 1 keeps the mutex, so device 0 hangs if it comes second. Both orders have the same
// actions, and the other process then makes the search compare them.
static void a_mutex_that_is_waited_for_does_not_count_as_taken(void **state) {
  assert_search_finds(SCENARIO_ON(4, "processes: 2\n"
                                     "thunks:\n"
                                     "- lock: {mutex: m}\n"
                                     "- unlock: {mutex: m, when: device != 1}\n"),
                      RH_FINDING_DEADLOCK);
}

// Only `last` competes with `first`, and it cannot start until another contest is decided.
static void a_conflicting_host_that_has_yet_to_start_can_come_first(void **state) {
  assert_search_finds(
      SCENARIO_ON(1, "programs:\n"
                     "- {name: first, thunks: [lock: {mutex: m}, unlock: {mutex: m}]}\n"
                     "- {name: a, thunks: &contest [lock: {mutex: n}, unlock: {mutex: n}]}\n"
                     "- {name: b, thunks: *contest}\n"
                     "- {name: last, after: [a], thunks: [lock: {mutex: m}]}\n"),
      RH_FINDING_DEADLOCK);
}

// The barriers keep `b` from its call until `a` has only its group left, on both devices.
static void any_call_of_a_group_can_have_a_conflict(void **state) {
  assert_search_finds(
      SCENARIO_ON(2,
                  "acquire: lazy\n"
                  "cliques: {twin: {groups: [[0, 1]], id: 1}, back: [[1, 0]]}\n"
                  "programs:\n"
                  "- name: a\n"
                  "  thunks:\n"
                  "  - acquire: {clique: world}\n"
                  "  - acquire: {clique: twin}\n"
                  "  - barrier: {clique: twin, when: device == 0}\n"
                  "  - group:\n"
                  "      do: [all_reduce: {in: z, clique: twin}, all_reduce: {in: x, label: x}]\n"
                  "- name: b\n"
                  "  thunks:\n"
                  "  - barrier: {clique: twin, when: device == 1}\n"
                  "  - barrier: {clique: back}\n"
                  "  - all_reduce: {in: y, label: y}\n"),
      RH_FINDING_CROSSED);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_program_that_needs_a_held_lock_can_still_take_another_first),
      cmocka_unit_test(a_call_can_come_between_making_a_clique_and_using_it),
      cmocka_unit_test(a_schedule_fits_whichever_device_comes_last_for_a_lock),
      cmocka_unit_test(a_mutex_that_is_waited_for_does_not_count_as_taken),
      cmocka_unit_test(a_conflicting_host_that_has_yet_to_start_can_come_first),
      cmocka_unit_test(any_call_of_a_group_can_have_a_conflict),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

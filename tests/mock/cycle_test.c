// Deadlocks in which waits come full circle. Each report is pinned whole.
#include "base/text.h"
#include "support/virtual.h"

static void one_of_512_devices_takes_its_cliques_in_another_order(void **state) {
  const char *scenario =
      WARM_SCENARIO_ON(512, "cliques: {row: \"[64,8]<=[512]\"}\n"
                            "thunks:\n"
                            "- all_reduce: {in: x, clique: row, when: device == 131}\n"
                            "- all_reduce: {in: x}\n"
                            "- all_reduce: {in: x, clique: row, when: device != 131}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "wait cycle: device 131 stream main -> device 128 stream main -> device 131 stream main\n"
      "  device 131, stream main: all_reduce on row (line 6) waits for devices 128-130,132-135\n"
      "  devices 0-130,132-511, stream main: all_reduce on world (line 7) waits for device 131\n"
      "  devices 0-511, host: the end of the program waits for stream main\n"
      "  hint: every rank of a clique must make the same calls, and all devices must use their "
      "cliques in one order");
}

static void a_long_ring_of_sends_is_cut_short(void **state) {
  const char *scenario = WARM_SCENARIO_ON(512, "thunks:\n"
                                               "- send: {in: x, peer: (rank + 1) % ranks}\n"
                                               "- recv: {out: y, peer: (rank - 1) % ranks}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "wait cycle: device 0 stream main -> device 1 stream main -> device 2 stream main -> device "
      "3 stream main -> device 4 stream main -> 507 more -> device 0 stream main\n"
      "  devices 0-511, stream main: send on world (line 5) waits for a peer among devices 0-511\n"
      "  devices 0-511, host: the end of the program waits for stream main\n"
      "  hint: a send or recv holds its stream until the peer starts the matching call; put those "
      "that must overlap in one group");
}

static void a_second_stream_does_not_get_past_the_communicator(void **state) {
  const char *scenario = WARM_SCENARIO_ON(2, "thunks:\n"
                                             "- send: {in: x, peer: 1 - rank, stream: tx}\n"
                                             "- recv: {out: y, peer: 1 - rank, stream: rx}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "wait cycle: device 0 stream tx -> device 1 stream tx -> device 0 stream tx\n"
      "  devices 0-1, stream tx: send on world (line 5) waits for a peer among devices 0-1\n"
      "  devices 0-1, stream rx: recv on world (line 6) is queued behind stream tx\n"
      "  devices 0-1, host: the end of the program waits for stream tx\n"
      "  hint: a send or recv holds its stream until the peer starts the matching call; put those "
      "that must overlap in one group");
}

static void cliques_are_made_in_opposite_orders(void **state) {
  const char *scenario = SCENARIO_ON(2, "acquire: lazy\n"
                                        "cliques: {other: {groups: [[0, 1]], id: 1}}\n"
                                        "thunks:\n"
                                        "- acquire: {when: device == 0}\n"
                                        "- acquire: {clique: other}\n"
                                        "- acquire: {}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "wait cycle: device 0 host -> device 1 host -> device 0 host\n"
      "  device 0, host: acquire on world (line 7) waits to create clique world with device 1\n"
      "  device 1, host: acquire on other (line 8) waits to create clique other with device 0\n"
      "  hint: making a clique blocks the host until every member comes; make cliques in one "
      "order");
}

static void a_host_syncs_while_it_holds_a_mutex(void **state) {
  const char *scenario = WARM_SCENARIO_ON(2, "processes: 1\n"
                                             "thunks:\n"
                                             "- lock: {mutex: driver}\n"
                                             "- all_reduce: {in: x}\n"
                                             "- sync: {}\n"
                                             "- unlock: {mutex: driver}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "wait cycle: device 0 stream main -> device 1 host -> device 0 host -> device 0 stream main\n"
      "  device 0, stream main: all_reduce on world (line 7) waits for device 1\n"
      "  device 1, host: lock (line 6) waits for mutex driver, held on device 0\n"
      "  device 0, host: sync (line 8) waits for stream main\n"
      "  hint: while holding a mutex, neither take it again nor wait for those who need it");
}

static void a_clique_lock_is_held_through_a_barrier(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "processes: 1\n"
                     "programs:\n"
                     "- {name: a, thunks: [all_reduce: {in: x}, barrier: {when: device == 0}]}\n"
                     "- name: b\n"
                     "  thunks:\n"
                     "  - barrier: {when: device == 1}\n"
                     "  - all_reduce: {in: y}");
  assert_report(scenario, RH_FINDING_DEADLOCK,
                "wait cycle: device 0 host of a -> device 1 host of b -> device 0 host of a\n"
                "  device 0, host of a: barrier on world (line 6) waits for the other hosts of "
                "world, on device 1\n"
                "  devices 0-1, host of b: preparing for all_reduce on world (line 10) waits for "
                "the lock of clique world, held on device 0\n"
                "  hint: a program keeps its cliques locked until it has enqueued everything");
}

static void two_programs_take_the_gpu_locks_in_opposite_orders(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "cliques: {other: {groups: [[0, 1]], id: 1}}\n"
                     "programs:\n"
                     "- {name: delay, where: device == 1, thunks: [sleep: {time: 1ms}]}\n"
                     "- {name: a, after: [delay], exclusive_lock: true, thunks: [barrier: {}]}\n"
                     "- {name: b, thunks: [barrier: {clique: other}]}");
  assert_report(scenario, RH_FINDING_DEADLOCK,
                "wait cycle: device 0 host of a -> device 1 host of a -> device 1 host of b -> "
                "device 0 host of b -> device 0 host of a\n"
                "  device 0, host of a: barrier on world (line 7) waits for the other hosts of "
                "world, on device 1\n"
                "  device 1, host of a: the start of the program waits for the GPU's lock, held by "
                "the host of b\n"
                "  device 1, host of b: barrier on other (line 8) waits for the other hosts of "
                "other, on device 0\n"
                "  device 0, host of b: the start of the program waits for the GPU's lock, held by "
                "the host of a\n"
                "  hint: a program with exclusive_lock shares its GPU with no other until it has "
                "enqueued everything");
}

static void many_different_waits_are_summed_up(void **state) {
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  const char *scenario;
  rh_append(&text, SCENARIO_ON(40, "thunks:\n"));
  for (int rank = 0; rank < 40; rank++)
    rh_append(&text, "- send: {in: x, peer: %d, when: rank == %d}\n", (rank + 1) % 40, rank);
  assert_ok(rh_string_finish(&text, &scenario));
  rehearsal run = rehearse("mock", scenario, NULL);
  assert_contains(finding_of(&run, RH_FINDING_DEADLOCK)->message,
                  "(line 16) waits for device 12\n  and 29 more waits, on devices 0-39\n");
  rehearsal_free(&run);
  rh_arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_of_512_devices_takes_its_cliques_in_another_order),
      cmocka_unit_test(a_long_ring_of_sends_is_cut_short),
      cmocka_unit_test(a_second_stream_does_not_get_past_the_communicator),
      cmocka_unit_test(cliques_are_made_in_opposite_orders),
      cmocka_unit_test(a_host_syncs_while_it_holds_a_mutex),
      cmocka_unit_test(a_clique_lock_is_held_through_a_barrier),
      cmocka_unit_test(two_programs_take_the_gpu_locks_in_opposite_orders),
      cmocka_unit_test(many_different_waits_are_summed_up),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// Deadlocks in which a device never does what others wait for. Each report is pinned whole.
#include "support/virtual.h"

static void one_of_512_devices_finishes_early(void **state) {
  const char *scenario = SCENARIO_ON(
      512, "thunks:\n"
           "- repeat: {times: 3 - (device == 131), as: step, do: [all_reduce: {in: x}]}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "device 131 never arrived for all_reduce on world (line 5, step = 2)\n"
      "  device 131: finished without arriving\n"
      "  devices 0-130,132-511, stream main: all_reduce on world (line 5, step = 2) waits for "
      "device 131\n"
      "  devices 0-130,132-511, host: the end of the program waits for stream main\n"
      "  hint: look for a 'when' or a loop count that differs by device, here or earlier");
}

static void a_pipeline_of_512_stages_fits_a_few_lines(void **state) {
  const char *scenario = SCENARIO_ON(512, "thunks:\n"
                                          "- repeat:\n"
                                          "    times: \"device == 131 ? 2 : 3\"\n"
                                          "    do:\n"
                                          "    - recv: {out: y, peer: rank - 1, when: rank > 0}\n"
                                          "    - send: {in: y, peer: rank + 1, when: rank < 511}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "device 131 never arrived for send on world (line 9, iteration 2)\n"
      "  device 131: finished without arriving\n"
      "  device 130, stream main: send on world (line 9, iteration 2) waits for device 131\n"
      "  devices 132-511, stream main: recv on world (line 8, iteration 2) waits for a peer among "
      "devices 131-510\n"
      "  devices 130,132-511, host: the end of the program waits for stream main\n"
      "  hint: look for a 'when' or a loop count that differs by device, here or earlier");
}

static void waits_are_followed_through_events_to_the_host(void **state) {
  const char *scenario =
      WARM_SCENARIO_ON(2, "thunks:\n"
                          "- all_reduce: {in: x, stream: comm, name: loss, when: device == 0}\n"
                          "- wait: {for: comm}\n"
                          "- while: {buffer: y, do: []}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "device 1 never arrived for all_reduce 'loss' on world (line 5)\n"
      "  device 1: finished without arriving\n"
      "  device 0, stream comm: all_reduce 'loss' on world (line 5) waits for device 1\n"
      "  device 0, stream main: wait (line 6) waits for stream comm\n"
      "  device 0, host: while (line 7) waits for stream main\n"
      "  hint: look for a 'when' or a loop count that differs by device, here or earlier");
}

static void a_group_is_named_as_one(void **state) {
  const char *scenario = SCENARIO_ON(
      2, "thunks:\n"
         "- group: {when: device == 0, do: [send: {in: x, peer: 1}, recv: {out: y, peer: 1}]}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "device 1 never arrived for send on world (line 5)\n"
      "  device 1: finished without arriving\n"
      "  device 0, stream main: send on world (line 5) and the rest of its group wait for device "
      "1\n"
      "  device 0, host: the end of the program waits for stream main\n"
      "  hint: look for a 'when' or a loop count that differs by device, here or earlier");
}

static void a_host_that_has_issued_everything_cannot_come_to_a_barrier(void **state) {
  const char *scenario = SCENARIO_ON(3, "thunks:\n"
                                        "- barrier: {when: device != 2}\n"
                                        "- all_reduce: {in: x}");
  assert_report(scenario, RH_FINDING_DEADLOCK,
                "device 2 never arrived for barrier on world (line 5)\n"
                "  device 2: issued every thunk without arriving\n"
                "  devices 0-1, host: barrier on world (line 5) waits for the other hosts of "
                "world, on device 2\n"
                "  device 2, stream main: all_reduce on world (line 6) waits for devices 0-1\n"
                "  device 2, host: the end of the program waits for stream main\n"
                "  hint: every host of the clique must reach a barrier equally often");
}

static void a_member_runs_no_program(void **state) {
  const char *scenario =
      SCENARIO_ON(4, "programs:\n"
                     "- {name: train, where: device < 3, thunks: [all_reduce: {in: x}]}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "device 3 never arrived to acquire clique world (line 5)\n"
      "  device 3: runs no program that could arrive\n"
      "  devices 0-2, host: preparing for all_reduce on world (line 5) waits to create clique "
      "world with device 3\n"
      "  hint: every member of a clique must run a program that uses it; look at each 'where'");
}

static void devices_of_one_process_must_acquire_in_one_program(void **state) {
  const char *scenario =
      SCENARIO_ON(2, "processes: 1\n"
                     "programs:\n"
                     "- {name: a, where: device == 0, thunks: [all_reduce: {in: x}]}\n"
                     "- {name: b, after: [a], where: device == 0, thunks: []}");
  assert_report(
      scenario, RH_FINDING_DEADLOCK,
      "device 1 never arrived to acquire clique world (line 6)\n"
      "  device 1: runs no program that could arrive\n"
      "  device 0, host of a: preparing for all_reduce on world (line 6) waits to acquire clique "
      "world with device 1\n"
      "  device 0, host of b: the start of the program waits for host of a\n"
      "  hint: every member of a clique must run a program that uses it; look at each 'where'");
}

static void a_rank_of_the_parent_stays_out_of_a_split(void **state) {
  const char *scenario = SCENARIO_ON(4, "cliques: {low: {groups: [[0, 1]], split_from: world}}\n"
                                        "acquire: lazy\n"
                                        "thunks:\n"
                                        "- all_reduce: {in: x}\n"
                                        "- all_reduce: {in: x, clique: low, when: rank >= 0}");
  assert_report(scenario, RH_FINDING_DEADLOCK,
                "devices 2-3 never arrived to split off clique low (line 8)\n"
                "  devices 2-3: finished without arriving\n"
                "  devices 0-1, host: all_reduce on low (line 8) waits to split off clique low "
                "with devices 2-3\n"
                "  hint: every rank of the parent must join a split; one that has its group "
                "cached, or has none, stays away");
}

static void only_one_rank_aborts(void **state) {
  const char *scenario = SCENARIO_ON(2, "thunks:\n"
                                        "- abort: {when: device == 0}\n"
                                        "- all_reduce: {in: x, when: device == 1}");
  assert_report(scenario, RH_FINDING_DEADLOCK,
                "device 0 aborted, and will not come for all_reduce on world (line 6)\n"
                "  device 0: aborted the communicator\n"
                "  device 1, stream main: all_reduce on world (line 6) waits for device 0\n"
                "  device 1, host: the end of the program waits for stream main\n"
                "  hint: an abort ends only that device's calls, so every rank has to abort");
}

static void a_mutex_is_never_unlocked(void **state) {
  const char *scenario = SCENARIO_ON(2, "processes: 1\n"
                                        "thunks: [lock: {mutex: driver}]");
  assert_report(scenario, RH_FINDING_DEADLOCK,
                "device 0 never unlocked mutex driver (line 5)\n"
                "  device 0: finished without unlocking the mutex\n"
                "  device 1, host: lock (line 5) waits for mutex driver, held on device 0\n"
                "  hint: unlock every mutex before the program ends");
}

static void the_finding_names_the_culprit_and_the_line(void **state) {
  const char *scenario =
      SCENARIO_ON(8, "cliques: {half: '[2,4]<=[8]'}\n"
                     "thunks: [all_reduce: {in: x, clique: half, when: device != 5}]");
  rehearsal run = rehearse("mock", scenario, NULL);
  const rh_finding *finding = finding_of(&run, RH_FINDING_DEADLOCK);
  assert_int_equal(finding->line, 5);
  assert_int_equal(finding->culprits->count, 1);
  assert_int_equal(finding->culprits->ids[0].value, 5);
  assert_int_equal(finding->devices->count, 4);
  assert_int_equal(finding->devices->ids[0].value, 4);
  rehearsal_free(&run);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_of_512_devices_finishes_early),
      cmocka_unit_test(a_pipeline_of_512_stages_fits_a_few_lines),
      cmocka_unit_test(waits_are_followed_through_events_to_the_host),
      cmocka_unit_test(a_group_is_named_as_one),
      cmocka_unit_test(a_host_that_has_issued_everything_cannot_come_to_a_barrier),
      cmocka_unit_test(a_member_runs_no_program),
      cmocka_unit_test(devices_of_one_process_must_acquire_in_one_program),
      cmocka_unit_test(a_rank_of_the_parent_stays_out_of_a_split),
      cmocka_unit_test(only_one_rank_aborts),
      cmocka_unit_test(a_mutex_is_never_unlocked),
      cmocka_unit_test(the_finding_names_the_culprit_and_the_line),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// `assume` and `faults`.
#include <stdio.h>

#include "runtime/executor/process.h"
#include "runtime/job/job.h"
#include "support/virtual.h"

static void assert_verdict(const char *scenario, const char *verdict) {
  rehearsal run = rehearse("mock", scenario, &(rh_cluster_options){small_limits});
  const char *line = strstr(finding_of(&run, RH_FINDING_DEADLOCK)->message, "verdict: ");
  require(line, "there is no verdict");
  assert_string_equal(line + strlen("verdict: "), verdict);
  rehearsal_free(&run);
}

// Each sends 8 bytes, changes them, sends them again, and only then receives.
#define SENDS_FIRST(assume)                                                                      \
  SCENARIO_ON(2, "assume: {" CONNECTED ", " assume "}\n"                                         \
                 "thunks: [send: {in: x, peer: 1 - rank}, fill: {out: x, value: 7}, send: {in: " \
                 "x, peer: 1 - rank},\n"                                                         \
                 "         recv: {out: y, peer: 1 - rank}, recv: {out: z, peer: 1 - rank}]\n"    \
                 "expect: {buffers: {y: 2 - device, z: 7}}")

static void sends_are_buffered_up_to_the_limit_with_their_values(void **state) {
  assert_always_passes(SENDS_FIRST("send_buffering: 16"));
  assert_verdict(SENDS_FIRST(""), "hangs unless sends are buffered (assume: send_buffering)");
  assert_verdict(SENDS_FIRST("send_buffering: 15"),
                 "hangs unless sends are buffered beyond 15 bytes (assume: send_buffering)");
}

static void a_receive_makes_room_for_the_next_send(void **state) {
  assert_always_passes(
      SCENARIO_ON(2, "assume: {send_buffering: 8}\n"
                     "thunks:\n"
                     "- repeat: {times: 2, do: [send: {in: x, peer: 1, when: rank == 0}]}\n"
                     "- compute: {time: 1ms, when: device == 1}\n"
                     "- recv: {out: y, peer: 0, when: rank == 1}\n"
                     "- all_reduce: {in: x}\n"
                     "- recv: {out: z, peer: 0, when: rank == 1}\n"
                     "expect: {buffers: {y: device, z: device, x: 3}}"));
}

static void no_buffering_helps_two_receives(void **state) {
  assert_verdict(
      SCENARIO_ON(2, "thunks: [recv: {out: y, peer: 1 - rank}, send: {in: x, peer: 1 - rank}]"),
      "hangs always");
}

#define TWO_CLIQUES(assume, late)                                                                 \
  SCENARIO_ON(2,                                                                                  \
              "assume: {" CONNECTED ", " assume "}\ncliques: {twin: {groups: [[0, 1]], id: 1}}\n" \
              "thunks:\n"                                                                         \
              "- all_reduce: {in: x, when: '!(" late ")'}\n"                                      \
              "- all_reduce: {in: y, clique: twin, stream: side}\n"                               \
              "- all_reduce: {in: x, when: " late "}")

static void kernels_that_cannot_overlap_need_one_order(void **state) {
  assert_always_passes(TWO_CLIQUES("", "device"));
  assert_always_passes(TWO_CLIQUES("kernel_overlap: false", "0"));
  assert_verdict(TWO_CLIQUES("kernel_overlap: false, launch_queue: 100", "device"),
                 "hangs if these two kernels cannot overlap (assume: kernel_overlap)");
}

#define GREETS(assume, thunks) SCENARIO_ON(2, "assume: {" assume "}\nthunks: [" thunks "]")
#define SEND_THEN_RECEIVE "send: {in: x, peer: 1 - rank}, recv: {out: y, peer: 1 - rank}"

static void only_the_first_message_blocks_its_host(void **state) {
  assert_report(GREETS("send_buffering: 1MiB", SEND_THEN_RECEIVE), RH_FINDING_DEADLOCK,
                "wait cycle: device 0 host -> device 1 host -> device 0 host\n"
                "  devices 0-1, host: send on world (line 5) is its first with that peer, so the "
                "host waits for devices 0-1\n"
                "  hint: put the first sends and receives of a host in one group, or give both "
                "sides one order\n"
                "  verdict: hangs if the first send or receive to a peer blocks the host (assume: "
                "first_use_blocks_host)");
  assert_verdict(
      GREETS("", SEND_THEN_RECEIVE),
      "hangs unless sends are buffered (assume: send_buffering), and if the first send or "
      "receive to a peer blocks the host (assume: first_use_blocks_host)");
  assert_always_passes(
      GREETS("send_buffering: 1MiB", "group: {do: [" SEND_THEN_RECEIVE "]}, " SEND_THEN_RECEIVE));
}

#define QUEUES(size)                                                    \
  SCENARIO_ON(2, "assume: {" CONNECTED ", launch_queue: " size "}\n"    \
                 "thunks:\n"                                            \
                 "- all_reduce: {in: x, when: device == 0}\n"           \
                 "- repeat: {times: 200, do: [compute: {time: 1us}]}\n" \
                 "- barrier: {}\n"                                      \
                 "- all_reduce: {in: x, when: device == 1}")

static void a_full_launch_queue_blocks_the_host(void **state) {
  assert_always_passes(QUEUES("201"));
  assert_verdict(QUEUES("200"), "hangs if the launch queue is full at 200 (assume: launch_queue)");
}

#define STEPS(devices, fault)                                                                    \
  SCENARIO_ON(devices,                                                                           \
              "thunks: [repeat: {times: 10, do: [compute: {time: 1ms}, all_reduce: {in: x}]}]\n" \
              "faults: [" fault "]\n")

static void one_lost_device_is_told_from_the_hundreds_that_wait(void **state) {
  assert_report(
      STEPS(512, "freeze: {device: 131, at: 3.9ms}"), RH_FINDING_DEADLOCK,
      "device 131 is frozen, and is awaited by all_reduce on world (line 4, iteration 3)\n"
      "  device 131: is frozen\n"
      "  devices 0-130,132-511, stream main: all_reduce on world (line 4, iteration 3) waits for "
      "device 131\n"
      "  devices 0-130,132-511, host: the end of the program waits for stream main\n"
      "  hint: the others merely wait; to go on, they have to abort the clique and use one without "
      "it");
}

static void a_fault_that_never_strikes_decides_nothing(void **state) {
  static const char *const scenarios[] = {
      STEPS(2, "kill: {device: 1, at: 1s}"),
      SCENARIO_ON(2, "thunks: [sync: {name: a, when: device == 0}]\n"
                     "faults: [freeze: {device: 1, before: a}]\nexpect: {findings: [device_lost]}"),
      SCENARIO_ON(2, "thunks: [compute: {time: 1us, when: device == 0}]\n"
                     "faults: [slow_device: {device: 1, factor: 2}]"),
      SCENARIO_ON(2, "thunks: [all_reduce: {in: x}]\nfaults: [jitter: {compute: 0.1}]"),
  };
  for (size_t i = 0; i < 2 * RH_LENGTH(scenarios); i++) {
    rehearsal run = rehearse(i % 2 ? "sim" : "mock", scenarios[i / 2], NULL);
    assert_int_equal(run.result->outcome, RH_OUTCOME_COMPLETED);
    assert_int_equal(rh_result_verdict(run.result), RH_UNDECIDED);
    rehearsal_free(&run);
  }
}

// Under some seeds, device 3 is woken for the mutex just as it is lost.
static void a_lost_waiter_does_not_keep_a_mutex_from_the_others(void **state) {
  for (uint64_t seed = 0; seed < 64; seed++) {
    rehearsal run = rehearse(
        "mock",
        SCENARIO_ON(
            4, "processes: 1\nthunks: [lock: {mutex: m}, sleep: {time: 2us}, unlock: {mutex: m}]\n"
               "faults: [freeze: {device: 3, at: 4us}]"),
        &(rh_cluster_options){.seed = seed});
    assert_int_not_equal(run.result->outcome, RH_OUTCOME_ERROR);
    rehearsal_free(&run);
  }
}

static void all_the_lost_devices_are_culprits(void **state) {
  rehearsal run = rehearse(
      "mock", STEPS(8, "kill: {device: 1, at: 2.5ms}, kill: {device: 2, at: 2.5ms}"), NULL);
  const char *message = finding_of(&run, RH_FINDING_DEADLOCK)->message;
  assert_contains(message, "devices 1-2 were killed, and are awaited by all_reduce");
  assert_contains(message, "\n  devices 1-2: were killed\n");
  rehearsal_free(&run);
  run = rehearse("mock", STEPS(2, "kill: {device: 1, at: 0ms}"), NULL);
  assert_contains(finding_of(&run, RH_FINDING_DEADLOCK)->message,
                  "awaited by a host preparing for");
  rehearsal_free(&run);
}

static void a_rank_that_aborts_for_a_lost_one_is_no_culprit(void **state) {
  rehearsal run = rehearse("mock",
                           SCENARIO_ON(3, "thunks: [all_reduce: {in: x, name: sum}, sleep: {time: "
                                          "1ms}, abort: {when: device == 0}]\n"
                                          "faults: [kill: {device: 2, before: sum}]"),
                           NULL);
  const rh_finding *deadlock = finding_of(&run, RH_FINDING_DEADLOCK);
  assert_contains(deadlock->message, "device 2 was killed, and is awaited");
  assert_int_equal(deadlock->culprits->count, 1);
  rehearsal_free(&run);
}

static void a_kill_breaks_a_transfer_that_is_under_way(void **state) {
  assert_passes(
      "sim", "scenario: 1\ndevices: 8\nbuffers: {x: {count: 1GiB}}\nthunks: [all_reduce: {in: x}]\n"
             "faults: [kill: {device: 5, at: 1ms}]\nexpect: {outcome: deadlock, findings: "
             "[deadlock, device_lost]}");
}

static void the_survivors_can_abort_and_go_on(void **state) {
  assert_always_passes(SCENARIO_ON(3, "cliques: {survivors: [[0, 2]]}\nacquire: lazy\n"
                                      "thunks:\n"
                                      "- all_reduce: {in: x, out: y}\n"
                                      "- sync: {}\n"
                                      "- all_reduce: {in: x, out: z, name: second}\n"
                                      "- sleep: {time: 1s}\n"
                                      "- abort: {}\n"
                                      "- all_reduce: {in: x, out: z, clique: survivors}\n"
                                      "faults: [kill: {device: 1, before: second}]\n"
                                      "expect: {findings: [device_lost], buffers: {y: 6, z: 4}}"));
}

static void check_health_after(const char *fault, rh_code code, uint32_t dropped) {
  char text[256];
  snprintf(text, sizeof text,
           "scenario: 1\ndevices: 2\nthunks: [acquire: {}, sync: {name: end}]\nfaults: [%s: "
           "{device: 1, before: end}]",
           fault);
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  rh_backend *backend;
  rh_cluster *cluster;
  rh_executor_spec spec;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_parse("test.yaml", text, strlen(text), &scenario));
  assert_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  assert_ok(rh_mock_create(context, &backend));
  assert_ok(rh_cluster_create(job, backend, NULL, &cluster));
  rh_cluster_start(cluster, job->programs.items[0], NULL);
  assert_int_equal(rh_cluster_drive(cluster), RH_OUTCOME_COMPLETED);
  assert_ok(rh_cluster_executor_spec(cluster, (rh_device_id){0}, &spec));
  const rh_status health = rh_communicator_check_health(spec.process->communicators.items[0]);
  assert_int_equal(health.code, code);
  rh_status_free(health);
  assert_int_equal(rh_process_drop_failed_cliques(spec.process), dropped);
  assert_int_equal(rh_process_drop_failed_cliques(spec.process), 0);
  rh_cluster_destroy(cluster);
  rh_backend_destroy(backend);
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
}

static void the_health_check_sees_a_kill_but_not_a_freeze(void **state) {
  check_health_after("kill", RH_UNAVAILABLE, 1);
  check_health_after("freeze", RH_CODE_OK, 0);
}

// The second program finds the clique in error, and waits to make it anew.
static void acquiring_drops_a_failed_clique(void **state) {
  rehearsal run = rehearse(
      "mock",
      SCENARIO_ON(2, "programs:\n"
                     "- {name: a, thunks: [acquire: {}, sync: {name: end}, sleep: {time: 1ms}]}\n"
                     "- {after: [a], thunks: [all_reduce: {in: x}]}\n"
                     "faults: [kill: {device: 1, before: end}]"),
      NULL);
  assert_contains(finding_of(&run, RH_FINDING_DEADLOCK)->message,
                  "waits to create clique world with device 1");
  rehearsal_free(&run);
}

static rh_nanoseconds time_of(const char *scenario, uint64_t seed) {
  rehearsal run = rehearse("sim", scenario, &(rh_cluster_options){.seed = seed});
  assert_true(run.result->passed);
  const rh_nanoseconds time = rh_result_time(run.result);
  rehearsal_free(&run);
  return time;
}

static void slow_faults_stretch_the_run(void **state) {
  const char *jittery = STEPS(64, "jitter: {compute: 0.2}");
  assert_int_equal(time_of(STEPS(4, "slow_device: {device: 2, factor: 3}"), 0) -
                       time_of(STEPS(4, ""), 0),
                   20000000);
  // Every step waits for the slowest of 64.
  assert_in_range(time_of(jittery, 1) - time_of(STEPS(64, ""), 1), 1800000, 2000000);
  assert_int_equal(time_of(jittery, 1), time_of(jittery, 1));
  assert_int_not_equal(time_of(jittery, 1), time_of(jittery, 2));
#define CROSSES(nic)                                                                             \
  "scenario: 1\ndevices: 16\nbuffers: {x: &big {count: 1GiB}, y: *big}\nthunks: [permute: {in: " \
  "x, out: y, "                                                                                  \
  "pairs: [[0, 8]]}]\nfaults: [slow_link: {node: 1, nic: " nic ", factor: 2}]"
  rehearsal idle = rehearse("sim", CROSSES("1"), NULL);
  assert_int_equal(rh_result_verdict(idle.result), RH_UNDECIDED);
  assert_in_range(time_of(CROSSES("0"), 0) * 100 / rh_result_time(idle.result), 185, 200);
  rehearsal_free(&idle);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sends_are_buffered_up_to_the_limit_with_their_values),
      cmocka_unit_test(a_receive_makes_room_for_the_next_send),
      cmocka_unit_test(no_buffering_helps_two_receives),
      cmocka_unit_test(kernels_that_cannot_overlap_need_one_order),
      cmocka_unit_test(only_the_first_message_blocks_its_host),
      cmocka_unit_test(a_full_launch_queue_blocks_the_host),
      cmocka_unit_test(one_lost_device_is_told_from_the_hundreds_that_wait),
      cmocka_unit_test(a_fault_that_never_strikes_decides_nothing),
      cmocka_unit_test(a_lost_waiter_does_not_keep_a_mutex_from_the_others),
      cmocka_unit_test(all_the_lost_devices_are_culprits),
      cmocka_unit_test(a_rank_that_aborts_for_a_lost_one_is_no_culprit),
      cmocka_unit_test(a_kill_breaks_a_transfer_that_is_under_way),
      cmocka_unit_test(the_survivors_can_abort_and_go_on),
      cmocka_unit_test(the_health_check_sees_a_kill_but_not_a_freeze),
      cmocka_unit_test(acquiring_drops_a_failed_clique),
      cmocka_unit_test(slow_faults_stretch_the_run),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

// What NCCL does around its calls: connecting, dropping, refusing, and aborting.
#include "runtime/job/job.h"
#include "support/virtual.h"

#define ON_TWO(thunks) SCENARIO_ON(2, "cliques: {twin: {id: 1}}\nthunks: [" thunks "]\n")

static void assert_hangs_by(const char *scenario, rh_assumption assumption) {
  for (int is_sim = 0; is_sim < 2; is_sim++) {
    rehearsal run =
        rehearse(is_sim ? "sim" : "mock", scenario, &(rh_cluster_options){small_limits});
    assert_int_equal(finding_of(&run, RH_FINDING_DEADLOCK)->conditions, 1U << assumption);
    rehearsal_free(&run);
  }
}

// Device 1 makes the call only once device 0 has got past its own.
#define APART(kind, arguments)                                                    \
  kind ": {" arguments ", when: device == 0}, barrier: {}, " kind ": {" arguments \
       ", when: device == 1}"

static void a_first_collective_blocks_its_host(void **state) {
  assert_report(ON_TWO(APART("all_reduce", "in: x")), RH_FINDING_DEADLOCK,
                "wait cycle: device 1 host -> device 0 host -> device 1 host\n"
                "  device 1, host: barrier on world (line 5) waits for the other hosts of world, "
                "on device 0\n"
                "  device 0, host: all_reduce on world (line 5) is the first to need its "
                "connections, so the host waits for device 1\n"
                "  device 0, stream main: all_reduce on world (line 5) waits for device 1\n"
                "  hint: a first collective blocks its host until every rank has called; use the "
                "cliques in one order, and let no rank wait for another host before its call\n"
                "  verdict: hangs if the first collective of a clique blocks the host (assume: "
                "runtime_connect)");
  assert_always_passes(ON_TWO(APART("all_reduce", "in: x")) "assume: {runtime_connect: false}");
  assert_always_passes(ON_TWO("broadcast: {in: y}, " APART("all_reduce", "in: x")));
  assert_hangs_by(ON_TWO("all_reduce: {in: y, clique: twin}, " APART("all_reduce", "in: x")),
                  RH_RUNTIME_CONNECT);
}

static void each_algorithm_connects_by_itself(void **state) {
  assert_hangs_by(ON_TWO("broadcast: {in: y}, " APART("all_reduce", "in: x, algorithm: tree")),
                  RH_RUNTIME_CONNECT);
  assert_hangs_by(ON_TWO("all_reduce: {in: y, algorithm: tree}, " APART("reduce", "in: x")),
                  RH_RUNTIME_CONNECT);
  assert_always_passes(
      ON_TWO("broadcast: {in: y}, " APART("all_reduce", "in: x, algorithm: ring")));
}

#define MESSAGE_APART                                                                             \
  "send: {in: x, peer: 1, when: device == 0}, barrier: {}, recv: {out: y, peer: 0, when: device " \
  "== 1}"

static void messages_have_connections_of_their_own(void **state) {
  assert_hangs_by(ON_TWO("all_reduce: {in: y}, " MESSAGE_APART), RH_FIRST_USE_BLOCKS_HOST);
  assert_hangs_by(ON_TWO("all_reduce: {in: y}, " APART("all_to_all", "in: x, out: y")),
                  RH_FIRST_USE_BLOCKS_HOST);
  assert_hangs_by(ON_TWO(APART("permute", "in: x, out: y, to: 1 - rank")),
                  RH_FIRST_USE_BLOCKS_HOST);
  assert_always_passes(ON_TWO(
      "permute: {in: x, out: z, to: 1 - rank}, " APART("permute", "in: x, out: y, to: 1 - rank")));
  assert_always_passes(ON_TWO("all_to_all: {in: x, out: y}, " MESSAGE_APART));
}

static void the_calls_of_a_group_connect_together(void **state) {
#define CROSSWISE                                                                          \
  "all_reduce: {in: x, when: device == 0}, all_reduce: {in: y, clique: twin, stream: s}, " \
  "all_reduce: {in: x, when: device == 1}"
  assert_hangs_by(ON_TWO(CROSSWISE), RH_RUNTIME_CONNECT);
  assert_always_passes(ON_TWO("group: {do: [" CROSSWISE "]}"));
  assert_always_passes(ON_TWO("graph: {do: [group: {do: [" CROSSWISE "]}]}"));
}

// Device 1 calls on `twin` only after a sum that device 0 has captured, but not yet launched.
static void a_graph_connects_before_any_of_it_is_launched(void **state) {
#define BOTH_SUMS(block)                                                                         \
  ON_TWO("all_reduce: {in: x}, " block                                                           \
         ": {when: device == 0, do: [all_reduce: {in: x}, all_reduce: {in: y, clique: twin}]}, " \
         "sequential: {when: device == 1, do: [all_reduce: {in: x}, sync: {}, all_reduce: {in: " \
         "y, clique: twin}]}")
  assert_always_passes(BOTH_SUMS("sequential"));
  assert_hangs_by(BOTH_SUMS("graph"), RH_RUNTIME_CONNECT);
}

static void a_killed_peer_ends_the_wait_and_a_frozen_one_does_not(void **state) {
#define LOSES(fault)                                                             \
  ON_TWO("sleep: {time: device * 1ms}, all_reduce: {in: x, name: a}, abort: {}") \
  "faults: [" fault ": {device: 1, before: a}]\nexpect: {findings: [device_lost]}"
  assert_always_passes(LOSES("kill"));
  assert_hangs_by(LOSES("freeze"), RH_RUNTIME_CONNECT);
}

// Device 0 computes and copies while it would be waiting to connect.
#define LATE_PEER                                                                                  \
  SCENARIO_ON(2, "thunks: [sleep: {time: device * 1ms}, all_reduce: {in: x, stream: s}, compute: " \
                 "{time: 900us, when: device == 0}]\n")

static void connecting_changes_no_simulated_time(void **state) {
  rehearsal cold = rehearse("sim", LATE_PEER, NULL);
  rehearsal warm = rehearse("sim", LATE_PEER "assume: {" CONNECTED "}", NULL);
  assert_in_range(rh_result_time(cold.result), 1000000, 1100000);
  assert_int_equal(rh_result_time(cold.result), rh_result_time(warm.result));
  rehearsal_free(&cold);
  rehearsal_free(&warm);
}

// Devices 0 and 1 share a link between two large sums, while device 2 is late for a small one.
#define SHARED_LINK                                                                             \
  "scenario: 1\ndevices: 3\nbuffers: {a: {count: 64MiB}, b: {count: 64MiB}, c: {count: 1}}\n"   \
  "cliques: {p: {groups: [[0, 1]], id: 1}, q: {groups: [[0, 1]], id: 2}}\n"                     \
  "thunks: [sleep: {time: 10ms, when: device == 2}, all_reduce: {in: a, clique: p, stream: p, " \
  "when: rank >= 0},\n"                                                                         \
  "  all_reduce: {in: c}, all_reduce: {in: b, clique: q, stream: q, when: rank >= 0}]\n"

static void work_that_a_connection_delayed_still_shares_its_links(void **state) {
  rehearsal cold = rehearse("sim", SHARED_LINK, NULL);
  rehearsal warm = rehearse("sim", SHARED_LINK "assume: {" CONNECTED "}", NULL);
  for (size_t i = 0; i < cold.result->thunks.count; i++)
    assert_int_equal(cold.result->thunks.items[i].longest, warm.result->thunks.items[i].longest);
  rehearsal_free(&cold);
  rehearsal_free(&warm);
}

static void an_empty_collective_is_dropped_but_an_empty_message_is_not(void **state) {
  assert_always_passes(ON_TWO(
      "all_reduce: {in: 'x[0:0]', when: device == 0}, all_reduce: {in: x}") "expect: {buffers: {x: "
                                                                            "3}}");
  assert_always_passes(ON_TWO("all_to_all: {in: 'x[0:0]', out: 'y[0:0]', when: device}"));
  assert_always_passes(ON_TWO("all_reduce: {in: 'x[0:device]'}") "expect: {outcome: deadlock}");
  assert_always_passes(
      ON_TWO("send: {in: 'x[0:0]', peer: 1, when: device == 0}") "expect: {outcome: deadlock}");
}

static void a_message_to_oneself_needs_its_other_half_in_the_group(void **state) {
  assert_stops(ON_TWO("send: {in: x, peer: rank, stream: a}, recv: {out: y, peer: rank}"),
               small_limits, RH_OUTCOME_ERROR, "are in one group");
  assert_stops(ON_TWO("group: {do: [recv: {out: y, peer: rank}]}"), small_limits, RH_OUTCOME_ERROR,
               "has a recv with itself but no send");
  assert_always_passes(ON_TWO("group: {do: [send: {in: x, peer: rank}, recv: {out: y, peer: "
                              "rank}]}") "expect: {buffers: {y: device + 1}}");
}

#define TWO_STUCK_CALLS(aborts)                                                                 \
  ON_TWO("all_reduce: {in: x, name: a}, all_reduce: {in: y, clique: twin, stream: s}, " aborts) \
  "faults: [kill: {device: 1, before: a}]\nexpect: {findings: [device_lost]}\n"
#define ABORTS "abort: {}, abort: {clique: twin}"
#define WAITING "assume: {abort_waits_for_device: true}"

static void an_abort_may_wait_for_the_device(void **state) {
  assert_always_passes(TWO_STUCK_CALLS(ABORTS));
  assert_hangs_by(TWO_STUCK_CALLS(ABORTS) WAITING, RH_ABORT_WAITS_FOR_DEVICE);
  assert_always_passes(TWO_STUCK_CALLS("group: {do: [" ABORTS "]}") WAITING);
  assert_hangs_by(TWO_STUCK_CALLS("group: {do: [abort: {}]}, abort: {clique: twin}") WAITING,
                  RH_ABORT_WAITS_FOR_DEVICE);
}

static rh_search *search(rh_context *context, const char *text) {
  rh_scenario *scenario;
  rh_job *job;
  rh_search *found;
  assert_ok(rh_scenario_parse("s.yaml", text, strlen(text), &scenario));
  assert_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  rh_scenario_destroy(scenario);
  assert_ok(rh_search_job(job, NULL, &found));
  return found;
}

static void assert_search(const char *text, rh_search_verdict verdict, uint32_t warned_of) {
  rh_context *context;
  assert_ok(rh_context_create(&context));
  rh_search *found = search(context, text);
  assert_int_equal(found->verdict, verdict);
  assert_true(verdict != RH_CLEAN || found->are_warnings_exhaustive);
  uint32_t conditions = 0;
  for (size_t i = 0; i < found->warning_count; i++) {
    const rh_result *result = found->warnings[i].result;
    conditions |= result->findings.items[result->findings.count - 1].conditions;
  }
  assert_int_equal(conditions, warned_of);
  rh_search_destroy(found);
  rh_context_destroy(context);
}

static void the_search_warns_of_an_abort_that_could_wait(void **state) {
  assert_search(TWO_STUCK_CALLS(ABORTS), RH_CLEAN, 1U << RH_ABORT_WAITS_FOR_DEVICE);
}

// While the sum connects, neither host can take the mutex again before the other has had it.
static void the_search_also_tries_the_schedules_of_a_warm_job(void **state) {
  assert_search(
      SCENARIO_ON(2, "processes: 1\nthunks: [lock: {mutex: m}, unlock: {mutex: m}, all_reduce: "
                     "{in: x}, lock: {mutex: m}, sync: {}, unlock: {mutex: m}]"),
      RH_FAILS, 0);
}

#define TWO_THREADS(queue, second)                                                              \
  SCENARIO_ON(                                                                                  \
      2, "assume: {launch_queue: " queue "}\ncliques: {twin: {id: 1}}\nprograms:\n"             \
         "- thunks: [all_reduce: {in: x}, repeat: {times: 2000, do: [compute: {time: 1us}]}]\n" \
         "- thunks: [" second "repeat: {times: 2000, do: [compute: {time: 1us}]}]")

static void the_threads_of_a_device_share_its_launch_queue(void **state) {
  assert_search(TWO_THREADS("1024", "all_reduce: {in: y, clique: twin}, "), RH_FAILS, 0);
  assert_search(TWO_THREADS("1024", ""), RH_CLEAN, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_first_collective_blocks_its_host),
      cmocka_unit_test(each_algorithm_connects_by_itself),
      cmocka_unit_test(messages_have_connections_of_their_own),
      cmocka_unit_test(the_calls_of_a_group_connect_together),
      cmocka_unit_test(a_graph_connects_before_any_of_it_is_launched),
      cmocka_unit_test(a_killed_peer_ends_the_wait_and_a_frozen_one_does_not),
      cmocka_unit_test(connecting_changes_no_simulated_time),
      cmocka_unit_test(work_that_a_connection_delayed_still_shares_its_links),
      cmocka_unit_test(an_empty_collective_is_dropped_but_an_empty_message_is_not),
      cmocka_unit_test(a_message_to_oneself_needs_its_other_half_in_the_group),
      cmocka_unit_test(an_abort_may_wait_for_the_device),
      cmocka_unit_test(the_search_warns_of_an_abort_that_could_wait),
      cmocka_unit_test(the_search_also_tries_the_schedules_of_a_warm_job),
      cmocka_unit_test(the_threads_of_a_device_share_its_launch_queue),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

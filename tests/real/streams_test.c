// Kernels, graphs and their times, as a user of the real backends sees them.
#include "real/on_backends.h"
#include "real/samples.h"
#include "support/database.h"
#include "support/json_match.h"

static void computes_overlap_each_other_and_a_collective(void **state) {
  write_file("s.yaml", SCENARIO_ON(2, "thunks:\n"
                                      "  - compute: {time: 300ms, stream: a}\n"
                                      "  - compute: {time: 300ms, stream: b}\n"
                                      "  - all_reduce: {in: x}\n"));
  shell_expecting(0, "rehearse run s.yaml --backend %s", backend_of(state));
  assert_answer("SELECT max(started_us) < min(iif(kind = 'compute', finished_us, NULL)) FROM ops "
                "GROUP BY device",
                "1\n1");
}

// The machine's fixed time for a kernel is nearly all of the cost.
static void a_compute_with_no_time_has_the_simulators_cost(void **state) {
  write_file("s.yaml", "scenario: 1\ndevices: 1\nmachine: {gpu: {kernel_time: 50ms}}\n"
                       "thunks: [compute: {flops: 1000}]\n");
  shell_expecting(0, "rehearse run s.yaml --backend sim,%s", backend_of(state));
  assert_answer("SELECT finished_us - started_us > 45000 FROM ops", "1\n1");
}

static void a_value_that_a_kernel_cannot_write_is_the_mocks_error(void **state) {
  static const char *const fills[] = {"100 / (i + n - 5002)",
                                      "\"i < 4500 + 900 * (2 - n) ? 1 : 0.5\""};
  for (size_t i = 0; i < RH_LENGTH(fills); i++) {
    shell_expecting(
        0,
        "echo '{scenario: 1, devices: 1, buffers: {x: {type: i32, count: 5000}}, thunks: "
        "[repeat: {times: 5, as: n, do: [graph: {do: [fill: {out: x, value: %s}]}]}]}' > s.yaml",
        fills[i]);
    const reply printed = shell_expecting(
        1, "rehearse run s.yaml --backend mock,%s --timing none --json", backend_of(state));
    assert_string_equal(text_in(printed, 1, "outcome"), "error");
    assert_string_equal(text_in(printed, 1, "message"), text_in(printed, 0, "message"));
  }
}

#define LOOP_OF_GRAPHS                                                                 \
  SCENARIO_ON(2, "thunks:\n"                                                           \
                 "  - repeat: {times: 3, do: [graph: {do: [repeat: {times: 2, do: [\n" \
                 "      compute: {time: 10ms}, all_reduce: {in: x}]}]}]}\n"            \
                 "  - compute: {time: 40ms, stream: last}\n"                           \
                 "  - wait: {for: main, stream: last}\n"                               \
                 "  - compute: {time: 40ms, stream: last}\n"                           \
                 "expect: {buffers: {x: 96}}\n")

// The host is far ahead of the stream, so each launch must have had events of its own.
static void each_op_of_a_replayed_graph_has_its_own_times(void **state) {
  write_file("s.yaml", LOOP_OF_GRAPHS);
  shell_expecting(0, "rehearse run s.yaml --backend %s", backend_of(state));
  assert_answer("SELECT group_concat(iteration, ' '), min(gap) >= 9990 FROM (SELECT iteration, "
                "started_us - lag(started_us) OVER (ORDER BY started_us) AS gap FROM ops "
                "WHERE kind = 'all_reduce' AND device = 0)",
                "\"0,0 0,1 1,0 1,1 2,0 2,1\",1");
}

static void every_policy_gives_the_whole_time(void **state) {
  write_file("s.yaml", LOOP_OF_GRAPHS);
  shell_expecting(0,
                  "for t in graph none; do rehearse run s.yaml --backend %s --timing $t --tag $t "
                  "--warmup 1 || exit; done",
                  backend_of(state));
  assert_answer("SELECT tag, kind, count(*), min(finished_us - started_us) >= 19990 "
                "FROM ops JOIN runs ON id = run_id GROUP BY 1, 2",
                "graph,graph,6,1");
  assert_answer("SELECT time_us >= 99990 FROM runs", "1\n1");
  assert_contains(shell_expecting(2, "rehearse run s.yaml --timing ops").err, "did you mean 'op'?");
}

// The first loop is interpreted, and the second is a command list.
static void an_untimed_hang_says_what_was_enqueued(void **state) {
  write_file("s.yaml",
             SCENARIO_ON(2, "thunks:\n"
                            "  - repeat: {times: 3, do: [all_reduce: {in: x}, sync: {}]}\n"
                            "  - repeat: {times: 9 - 4 * device, as: n, do: [\n"
                            "      all_reduce: {in: x},\n"
                            "      all_reduce: {in: y}]}\n"));
  const char *message = text_in(
      shell_expecting(1, "rehearse run s.yaml --backend %s --timing none --timeout 2 --json",
                      backend_of(state)),
      0, "message");
  assert_contains(message, "device 0: last enqueued all_reduce on world (line 8, n = 8)");
  assert_contains(message, "device 1: last enqueued all_reduce on world (line 8, n = 4)");
  assert_contains(message, "--timing op");
  assert_null(strstr(message, "; last finished"));
}

// Each turn takes a step for each thunk, and one for the loop.
static void a_command_list_counts_toward_the_step_limit(void **state) {
  write_file("s.yaml",
             SCENARIO_ON(1, "thunks: [repeat: {times: 100, do: [all_reduce: {in: x}]}]\n"));
  shell_expecting(0, "rehearse run s.yaml --backend mock,lookalike --timing none --max-steps 201");
  shell_expecting(3, "rehearse run s.yaml --backend lookalike --timing none --max-steps 200");
}

// Device 0 stays in its capture, connecting, until device 1 has slept.
static void a_host_can_wait_for_a_device_on_which_another_captures(void **state) {
  write_file("s.yaml", SCENARIO_ON(2, "programs:\n"
                                      "  - name: capturing\n"
                                      "    thunks:\n"
                                      "      - sleep: {time: 300ms * device}\n"
                                      "      - graph: {do: [all_reduce: {in: x}]}\n"
                                      "  - name: waiting\n"
                                      "    thunks:\n"
                                      "      - sleep: {time: 100ms}\n"
                                      "      - compute: {time: 50ms, stream: side}\n"
                                      "      - sync: {}\n"
                                      "expect: {buffers: {x: 3}}\n"));
  shell_expecting(0, "rehearse run s.yaml --backend lookalike");
  assert_answer("SELECT min(s.finished_us - c.started_us) >= 45000 FROM ops s JOIN ops c "
                "USING (device) WHERE s.kind = 'sync' AND c.kind = 'compute'",
                "1");
}

static void a_job_in_which_one_rank_aborts_gets_no_warm_up(void **state) {
  write_file("s.yaml", SCENARIO_ON(2, "thunks: [all_reduce: {in: x}, sync: {}, barrier: {},\n"
                                      "         abort: {when: device == 0}]\n"));
  assert_contains(shell_expecting(0, "rehearse run s.yaml --backend %s --warmup 1 --timeout 5",
                                  backend_of(state))
                      .err,
                  "no warm-up");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      test_on_both(computes_overlap_each_other_and_a_collective),
      test_on_both(a_compute_with_no_time_has_the_simulators_cost),
      test_on_both(a_value_that_a_kernel_cannot_write_is_the_mocks_error),
      test_on_both(each_op_of_a_replayed_graph_has_its_own_times),
      test_on_both(every_policy_gives_the_whole_time),
      test_on("lookalike", an_untimed_hang_says_what_was_enqueued),
      shell_test(a_command_list_counts_toward_the_step_limit),
      shell_test(a_host_can_wait_for_a_device_on_which_another_captures),
      test_on_both(a_job_in_which_one_rank_aborts_gets_no_warm_up),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

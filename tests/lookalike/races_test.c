// The races that `rehearse exec` finds, and the orderings for which it must find none.
#include "lookalike/guest.h"

#define RACE_GUEST "$BUILD/tests/lookalike/lookalike_race_guest"
#define EXEC "rehearse exec --devices 2 -o calls.yaml "
#define HAS_RACE "{'outcome': 'completed', 'passed': false, 'findings': [{'kind': 'race'}]}"

// The program passes, and its wrong twin has a race. So do their scenarios, where asked.
static void assert_orders(const char *ordering, bool scenario_passes, bool scenario_races) {
  shell_expecting(0, EXEC "-- " RACE_GUEST " %s", ordering);
  if (scenario_passes)
    shell_expecting(0, "rehearse run calls.yaml");
  const reply printed = shell_expecting(1, EXEC "-- " RACE_GUEST " %s wrong", ordering);
  assert_contains(printed.out, "nothing orders line");
  if (scenario_races)
    assert_contains(shell_expecting(1, "rehearse run calls.yaml").out, "nothing orders line");
}

static void assert_orders_in_scenario_too(const char *ordering) {
  assert_orders(ordering, true, true);
}

static void events_order(void **state) {
  assert_orders_in_scenario_too("event");
  assert_orders_in_scenario_too("event-sync");
  assert_orders_in_scenario_too("event-query");
  assert_orders_in_scenario_too("elapsed-time");
}

static void what_a_host_has_waited_for_comes_first(void **state) {
  assert_orders_in_scenario_too("stream-sync");
  assert_orders_in_scenario_too("stream-query");
  assert_orders_in_scenario_too("device-sync");
  assert_orders_in_scenario_too("free");
  assert_orders_in_scenario_too("copy");
  assert_orders_in_scenario_too("communicator");
  assert_orders_in_scenario_too("thread");
}

static void the_legacy_default_stream_orders_blocking_streams(void **state) {
  assert_orders_in_scenario_too("from-legacy");
  assert_orders_in_scenario_too("to-legacy");
  assert_orders_in_scenario_too("through-legacy");
  assert_orders_in_scenario_too("legacy-query");
}

static void a_graph_is_ordered_as_a_whole(void **state) {
  assert_orders_in_scenario_too("graph");
}

static void a_host_function_orders_its_stream_with_the_threads(void **state) {
  assert_orders("host-function", false, true);
  assert_orders("held-stream", false, true);
}

// A scenario's devices share no memory, so it has none of these races.
static void one_device_may_write_anothers_memory(void **state) {
  assert_orders("peer-copy", true, false);
  assert_orders("peer-event", true, false);
  assert_orders("collective", true, false);
}

static void only_the_same_bytes_race(void **state) {
  assert_orders_in_scenario_too("bytes");
  assert_orders_in_scenario_too("allocation");
}

static void freeing_on_a_stream_counts_as_a_write(void **state) {
  assert_orders_in_scenario_too("free-async");
}

static void a_race_points_at_the_scenarios_lines(void **state) {
  const reply printed = shell_expecting(1, EXEC "--json -- " RACE_GUEST " event wrong");
  assert_lines(printed, HAS_RACE);
  assert_contains(printed.out, "which both use m0_f32[0:8] on device 0");
  assert_contains(printed.out, "compute 'cudaMemsetAsync'");
  shell_expecting(1, "rehearse run calls.yaml");
  assert_string_equal(
      shell_expecting(0, "rehearse query --csv \"SELECT count(*), count(DISTINCT "
                         "substr(message, 1, instr(message, char(10)))) FROM findings\" | tail -1")
          .out,
      "2,1\n");
}

static void the_search_can_be_turned_off(void **state) {
  shell_expecting(0, EXEC "--no-races -- " RACE_GUEST " event wrong");
}

static void a_later_process_cannot_hide_a_race(void **state) {
  assert_lines(
      shell_expecting(1, EXEC "--json -- sh -c '" RACE_GUEST " event wrong; " RACE_GUEST " event'"),
      HAS_RACE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(events_order),
      shell_test(what_a_host_has_waited_for_comes_first),
      shell_test(the_legacy_default_stream_orders_blocking_streams),
      shell_test(a_graph_is_ordered_as_a_whole),
      shell_test(a_host_function_orders_its_stream_with_the_threads),
      shell_test(one_device_may_write_anothers_memory),
      shell_test(only_the_same_bytes_race),
      shell_test(freeing_on_a_stream_counts_as_a_write),
      shell_test(a_race_points_at_the_scenarios_lines),
      shell_test(the_search_can_be_turned_off),
      shell_test(a_later_process_cannot_hide_a_race),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

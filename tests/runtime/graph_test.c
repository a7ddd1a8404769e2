// Graphs: what is refused, what a backend is asked to do, and how virtual GPUs run them.
#include "support/virtual.h"

#define ON_TWO(text) SCENARIO_ON(2, text)

// `part` is in the refusal, or NULL if the scenario loads.
static void assert_loading(const char *text, const char *part) {
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_parse("g.yaml", text, strlen(text), &scenario));
  const rh_status status = rh_scenario_build(scenario, context, NULL, 0, &job);
  require(part ? rh_failed(status) && strstr(rh_status_message(status), part) : !rh_failed(status),
          "%s\ngave: %s", text, rh_status_message(status));
  rh_status_free(status);
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
}

#define IN_GRAPH(thunk) \
  ON_TWO("thunks:\n- graph:\n    do:\n    - repeat: {times: 2, do: [\n      " thunk "]}\n")

static void what_cuda_cannot_capture_is_refused(void **state) {
  assert_loading(IN_GRAPH("sync: {}"), "g.yaml:8:7: sync cannot be in a graph, since the host does "
                                       "it, and not the GPU; move it out of the graph at line 5");
  assert_loading(IN_GRAPH("sleep: {time: 1us}"), "sleep cannot");
  assert_loading(IN_GRAPH("acquire: {}"), "acquire cannot");
  assert_loading(IN_GRAPH("while: {buffer: y, do: []}"), "the host reads its buffer");
  assert_loading(IN_GRAPH("conditional: {buffer: y, branches: [[]]}"), "the host reads its buffer");
  assert_loading(IN_GRAPH("graph: {do: []}"), "inside another");
  assert_loading(IN_GRAPH("ragged_all_to_all: {in: x, out: y, input_offsets: z, send_sizes: z, "
                          "output_offsets: z, recv_sizes: z}"),
                 "offsets and sizes");
  assert_loading(ON_TWO("thunks: [group: {do: [sequential: {do: [graph: {do: []}]}]}]"),
                 "put the group in the graph");
  assert_loading(IN_GRAPH("group: {do: [all_reduce: {in: x}]}"), NULL);
}

#define RECORD "record: {event: e}"
#define WAIT "wait: {event: e, stream: s}"
#define GRAPH(thunks) "graph: {do: [" thunks "]}"
#define THUNKS(thunks) ON_TWO("thunks: [" thunks "]")

static void a_method_that_nccl_lacks_is_refused(void **state) {
  assert_loading(ON_TWO("thunks: [broadcast: {in: x, algorithm: tree}]"),
                 "g.yaml:4:40: NCCL cannot do broadcast with the algorithm tree");
  assert_loading(ON_TWO("thunks: [all_reduce: {in: x, algorithm: nvls, protocol: ll}]"),
                 "only the protocol simple");
  assert_loading(ON_TWO("thunks: [all_reduce: {in: x, algorithm: rign}]"),
                 "g.yaml:4:41: unknown algorithm");
  assert_loading(ON_TWO("thunks: [all_reduce: {in: x, time: 5}]"), "has no unit");
}

static void an_event_cannot_cross_the_edge(void **state) {
  const char *crosses = "'e' crosses the edge of a graph";
  assert_loading(THUNKS(RECORD ", " GRAPH(WAIT)), crosses);
  assert_loading(THUNKS(GRAPH(RECORD) ", " WAIT), crosses);
  assert_loading(THUNKS(GRAPH(RECORD) ", " GRAPH(WAIT)), crosses);
  assert_loading(THUNKS("repeat: {times: 2, do: [" GRAPH(WAIT) ", " RECORD "]}"), crosses);
  assert_loading(THUNKS(RECORD ", repeat: {times: 2, do: [" WAIT ", " GRAPH(RECORD) "]}"), crosses);
  assert_loading(THUNKS(GRAPH("async_start: {as: e, do: []}") ", async_done: {for: e}"), crosses);
  assert_loading(
      THUNKS("repeat: {times: 2, do: [" RECORD ", " WAIT ", " GRAPH(RECORD ", " WAIT) "]}"), NULL);
}

// The calls that a backend gets, one letter each. Those on a stream other than `main` are capitals.
static struct {
  rh_backend_table inner;
  bool replays;
  char calls[128];
} spy;

static void note(const rh_stream *stream, char letter) {
  const size_t length = strlen(spy.calls);
  assert_true(length + 1 < sizeof spy.calls);
  spy.calls[length] = (char)(strcmp(stream->name, "main") == 0 ? letter : letter - 'a' + 'A');
}

static rh_status spy_launch(rh_stream *stream, const rh_operation *operation) {
  note(stream, 'k');
  return spy.inner.launch(stream, operation);
}

static rh_status spy_wait(rh_stream *stream, rh_event *event, const rh_site *site) {
  note(stream, 'w');
  return spy.inner.wait(stream, event, site);
}

static rh_status spy_begin(rh_stream *stream, const rh_site *site, bool may_replay,
                           bool *has_launched) {
  assert_int_equal(rh_thunk_get_info(site->thunk)->kind, RH_THUNK_GRAPH);
  note(stream, may_replay ? 'r' : 'b');
  *has_launched = may_replay && spy.replays;
  return RH_OK;
}

static rh_status spy_end(rh_stream *stream) {
  note(stream, 'e');
  return RH_OK;
}

typedef enum support {
  NO_GRAPHS,
  CAPTURES,
  REPLAYS
} support;

static void assert_calls(support graphs, const char *text, const char *calls) {
  rh_context *context;
  rh_scenario *scenario;
  rh_job *job;
  rh_backend *backend;
  rh_result *result;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_parse("g.yaml", text, strlen(text), &scenario));
  assert_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  assert_ok(rh_mock_create(context, &backend));
  rh_backend_table table = *backend->table;
  memset(&spy, 0, sizeof spy);
  spy.inner = table;
  spy.replays = graphs == REPLAYS;
  table.launch = spy_launch;
  table.wait = spy_wait;
  table.begin_graph = graphs == NO_GRAPHS ? NULL : spy_begin;
  table.end_graph = graphs == NO_GRAPHS ? NULL : spy_end;
  backend->table = &table;
  assert_ok(rh_run(job, backend, NULL, NULL, &result));
  assert_int_equal(result->outcome, RH_OUTCOME_COMPLETED);
  assert_string_equal(spy.calls, calls);
  rh_result_destroy(result);
  rh_backend_destroy(backend);
  rh_scenario_destroy(scenario);
  rh_context_destroy(context);
}

#define LOOPS(thunks)                                                                             \
  SCENARIO_ON(1, "acquire: lazy\nthunks: [repeat: {times: 2, as: a, do: [repeat: {times: 2, as: " \
                 "b, do: [" thunks "]}]}]")

static void a_graph_is_captured_anew_only_when_its_inputs_change(void **state) {
  assert_calls(REPLAYS, LOOPS(GRAPH("fill: {out: x, value: 1}")), "bkerrr");
  assert_calls(CAPTURES, LOOPS(GRAPH("fill: {out: x, value: 1}")), "bkerkerkerke");
  assert_calls(NO_GRAPHS, LOOPS(GRAPH("fill: {out: x, value: 1}")), "kkkk");
  assert_calls(REPLAYS, LOOPS(GRAPH("fill: {out: x, value: a}")), "bkerbker");
  assert_calls(REPLAYS, LOOPS(GRAPH("fill: {out: 'x[b:]', value: 1}")), "bkebkebkebke");
  assert_calls(REPLAYS, LOOPS(GRAPH("fill: {out: x, value: 1, when: a}")), "berbker");
  assert_calls(REPLAYS, LOOPS(GRAPH("repeat: {times: 2, as: a, do: [fill: {out: x, value: a}]}")),
               "bkkerrr");
  assert_calls(REPLAYS, LOOPS(GRAPH("all_reduce: {in: x}") ", sync: {}, abort: {when: b}"),
               "berber");
}

static void side_streams_fork_and_join(void **state) {
  assert_calls(REPLAYS, LOOPS(GRAPH("fill: {out: x, value: 1, stream: s}")), "bWKwerrr");
  assert_calls(REPLAYS, LOOPS(GRAPH("fill: {out: x, value: 1, stream: s}") ", sync: {stream: s}"),
               "wbWKweWwrWwrWwrW");
  // The wait never sees the record of an earlier capture.
  assert_calls(CAPTURES, LOOPS(GRAPH(WAIT ", " RECORD)), "bWwerWwerWwerWwe");
}

static void values_and_races_are_those_of_the_thunks(void **state) {
  assert_always_passes(
      ON_TWO("thunks:\n- compute: {time: 1ms, stream: s}\n- fill: {out: y, value: 5, stream: s}\n"
             "- graph: {do: [all_reduce: {in: y, stream: s}]}\n"
             "- combine: {in: y, out: x}\nexpect: {buffers: {x: 11 + device}}\n"));
  assert_always_passes(THUNKS(
      GRAPH("fill: {out: y, value: 5, stream: s}, copy: {in: y, out: x}")) "\nexpect: {findings: "
                                                                           "[race]}");
}

static void only_the_cliques_that_are_used_are_made(void **state) {
  assert_always_passes(ON_TWO("acquire: lazy\ncliques: {own: [[0], [1]]}\nthunks:\n"
                              "- graph: {when: device == 0, do: [all_reduce: {in: x, when: device "
                              "== 1}, all_reduce: {in: x, clique: own}]}\n"));
}

static rh_nanoseconds simulated_time(const char *scenario) {
  rehearsal run = rehearse("sim", scenario, NULL);
  assert_true(run.result->passed);
  const rh_nanoseconds time = rh_result_time(run.result);
  rehearsal_free(&run);
  return time;
}

#define KERNELS "repeat: {times: 10, do: [compute: {time: 1us}]}"
#define SLOW_HOST(thunks) \
  ON_TWO("machine: {preset: h100, host: {launch_time: 50us}}\nthunks: [" thunks "]")

static void a_graph_costs_its_host_one_launch(void **state) {
  assert_int_equal(simulated_time(SLOW_HOST("sleep: {time: 0}, " KERNELS)), 501000);
  assert_int_equal(simulated_time(SLOW_HOST("sleep: {time: 0}, " GRAPH(KERNELS))), 60000);
}

// Each device's second call frees the other's first.
#define BEHIND_A_CALL(thunks)                                                                \
  ON_TWO("assume: {launch_queue: 3}\ncliques: {b: {id: 1}}\nthunks:\n"                       \
         "- all_reduce: {in: y}\n- all_reduce: {in: y, clique: b}\n- sync: {}\n"             \
         "- all_reduce: {in: x, when: device == 0}\n- all_reduce: {in: x, clique: b, when: " \
         "device == 1}\n- " thunks "\n- all_reduce: {in: y, stream: s, when: device == 1}\n" \
         "- all_reduce: {in: y, stream: s, clique: b, when: device == 0}\n")

static void a_graph_is_one_entry_of_the_launch_queue(void **state) {
  assert_always_passes(BEHIND_A_CALL(GRAPH(KERNELS)));
  assert_always_passes(
      BEHIND_A_CALL("repeat: {times: 2, do: [" GRAPH(KERNELS) "]}") "expect: {outcome: deadlock}");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(what_cuda_cannot_capture_is_refused),
      cmocka_unit_test(a_method_that_nccl_lacks_is_refused),
      cmocka_unit_test(an_event_cannot_cross_the_edge),
      cmocka_unit_test(a_graph_is_captured_anew_only_when_its_inputs_change),
      cmocka_unit_test(side_streams_fork_and_join),
      cmocka_unit_test(values_and_races_are_those_of_the_thunks),
      cmocka_unit_test(only_the_cliques_that_are_used_are_made),
      cmocka_unit_test(a_graph_costs_its_host_one_launch),
      cmocka_unit_test(a_graph_is_one_entry_of_the_launch_queue),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

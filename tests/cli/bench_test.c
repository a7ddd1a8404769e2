// `bench`: its sizes, its times, its checks and its table.
#include <math.h>
#include <stdlib.h>

#include "real/on_backends.h"
#include "rehearse/mock.h"
#include "rehearse/run.h"
#include "scenario/scenario.h"
#include "support/database.h"
#include "support/json_match.h"
#include "workloads/bench/timing.h"

static const char *const collectives[] = {"all_reduce", "all_gather", "reduce_scatter", "alltoall",
                                          "broadcast",  "reduce",     "sendrecv"};

static double number_in(reply printed, size_t line, const char *key) {
  const json_t *number = json_object_get(json_array_get(json_lines(printed), line), key);
  require(json_is_number(number), "line %zu has no number '%s':\n%s", line, key, printed.out);
  return json_number_value(number);
}

static void sizes_follow_nccl_tests(void **state) {
  assert_lines(
      shell_expecting(0, "rehearse bench all_gather --devices 3 -b 40 -e 1k -f 4 -d half --json"),
      "{'bytes': 0, 'count': 0, 'run': null}, {'bytes': 144, 'count': 24, 'type': 'half'},"
      " {'bytes': 624, 'count': 104}");
  assert_lines(shell_expecting(0, "rehearse bench AllReduce -g 2 --backend sim --minbytes 1.5M"
                                  " --maxbytes=3M --json"),
               "{'bytes': 1572864, 'devices': 2}, {'bytes': 2621440}");
  assert_lines(shell_expecting(0, "rehearse bench reduce_perf --devices 2 --backend sim --json"),
               "{'bytes': 33554432, 'type': 'float', 'op': 'sum', 'root': 0}");
  assert_answer("SELECT count(*) FROM measurements", "5");
  assert_lines(shell_expecting(0, "rehearse bench reduce --devices 2 --backend sim -b 1_000 -i 1e6"
                                  " -e '1 MIB' --json"),
               "{'bytes': 1000}, {'bytes': 1001000}");
}

static void bandwidths_follow_from_the_time(void **state) {
  const double factors[] = {1.5, 0.75, 0.75, 0.75, 1, 1, 1};
  for (size_t i = 0; i < RH_LENGTH(collectives); i++) {
    const reply printed =
        shell_expecting(0, "rehearse bench %s --devices 4 --backend sim --json", collectives[i]);
    const double algbw = (32 << 20) / number_in(printed, 0, "time_us") / 1000;
    assert_true(fabs(number_in(printed, 0, "algbw") / algbw - 1) < 1e-9);
    assert_true(fabs(number_in(printed, 0, "busbw") / algbw - factors[i]) < 1e-9);
  }
}

static double simulated_us(const char *options) {
  return number_in(
      shell_expecting(0, "rehearse bench all_reduce --devices 8 --backend sim --json %s", options),
      0, "time_us");
}

static void the_simulated_time_is_the_steady_pace(void **state) {
  write_file("calls.yaml", "{scenario: 1, params: {n: 1}, devices: 8, buffers: {x: {count: 8MiB}},"
                           " thunks: [repeat: {times: n, do: [all_reduce: {in: x}]}]}");
  const reply runs = shell_expecting(0, "rehearse run calls.yaml --backend sim --set n=5,6 --json");
  const double one_more = number_in(runs, 1, "time_us") - number_in(runs, 0, "time_us");
  assert_true(fabs(simulated_us("") - one_more) < 0.01);
  assert_true(fabs(simulated_us("-n 1 -w 0") - one_more) < 0.01);
  assert_true(simulated_us("-z 1") > one_more + 0.1);
  assert_true(simulated_us("--gpus-per-node 2") > 1.5 * one_more);
  assert_true(simulated_us("-b 8 -e 8 --gpus-per-thread 8") > simulated_us("-b 8 -e 8"));
}

static void an_algorithm_and_a_protocol_can_be_forced(void **state) {
  assert_true(simulated_us("--algorithm ring --protocol ll") >
              1.3 * simulated_us("--algorithm Ring --protocol simple"));
  write_file(
      "one.yaml",
      "{scenario: 1, devices: 8, buffers: {x: {count: 8MiB}}, thunks: [all_reduce: {in: x}]}");
  const char *const run = "rehearse run one.yaml --backend sim --json --algorithm ring --protocol";
  assert_true(number_in(shell_expecting(0, "%s ll", run), 0, "time_us") >
              1.3 * number_in(shell_expecting(0, "%s simple", run), 0, "time_us"));
  shell_expecting(
      0, "rehearse bench reduce --devices 2 -b 8 -e 8 --backend lookalike --protocol LL128");
  assert_answer("SELECT json_extract(versions, '$.settings.NCCL_PROTO') FROM runs WHERE backend = "
                "'lookalike'",
                "\"reduce:ll128;allreduce:ll128\"");
}

static void a_sample_of_devices_gives_the_time_and_no_op_is_kept(void **state) {
  const char *const bench = "rehearse bench all_reduce --devices 64 --backend sim --json -n";
  assert_true(fabs(number_in(shell_expecting(0, "%s 1000", bench), 0, "time_us") -
                   number_in(shell_expecting(0, "%s 2", bench), 0, "time_us")) < 0.01);
  assert_answer("SELECT count(*) FROM ops", "0");
  shell_expecting(0, "%s 2 --record all", bench);
  assert_answer("SELECT count(*) FROM ops WHERE name = 'out of place'", "128");
}

static void every_type_and_op_checks_out(void **state) {
  for (size_t i = 0; i < RH_LENGTH(collectives); i++) {
    const bool has_root = !strcmp(collectives[i], "broadcast") || !strcmp(collectives[i], "reduce");
    shell_expecting(
        0,
        "rehearse bench %s --devices 9 -b 1K -e 1K -n 2 -d all -o all -r %d --db other.db"
        " >types && rehearse bench %s --devices 3 -b 300K -e 300K -n 1 -o all -r %d",
        collectives[i], has_root ? 4 : 0, collectives[i], has_root);
  }
  assert_answer("SELECT count(*), count(wrong), sum(wrong) FROM measurements", "19,19,0");
}

static void real_backends_time_and_check(void **state) {
  const char *backend = backend_of(state);
  const reply printed = shell_expecting(
      0, "rehearse bench all_gather --devices 2 -b 1K -e 1K -n 3 --json --backend %s", backend);
  assert_lines(printed, "{'clock': 'host', 'wrong': 0, 'in_place': {'wrong': 0}}");
  assert_string_equal(text_in(printed, 0, "backend"), backend);
  assert_true(number_in(printed, 0, "time_us") > 0);
}

static void a_launcher_gives_the_ranks_and_one_table(void **state) {
  skip_without_mpi();
  assert_lines(
      shell_expecting(0, MPIRUN "-n 2"
                                " rehearse bench sendrecv --backend mpi -b 8 -e 16 -f 2 --json"),
      "{'devices': 2, 'bytes': 8, 'wrong': 0, 'in_place': {'wrong': null}}, {'bytes': 16}");
}

static void a_large_reduction_shows_the_loss_of_any_rank(void **state) {
  static const rh_benchmark reductions[] = {RH_BENCH_ALL_REDUCE, RH_BENCH_REDUCE_SCATTER};
  for (size_t i = 0; i < RH_LENGTH(reductions); i++) {
    const rh_bench_setup setup = {
        .sweep = {.shape = {reductions[i], 3}, .iterations = 1}, .processes = 3, .checks = true};
    const rh_measured_row row = {
        .bytes = 400000, .count = 100000, .type = RH_F32, .op = "sum", .root = -1};
    rh_scenario *scenario;
    assert_ok(rh_bench_scenario_create(&setup, &row, &scenario, &(rh_bench_handles){0}));
    write_file("row.yaml", scenario->document.source);
    rh_scenario_destroy(scenario);
    shell_expecting(0, "rehearse run row.yaml");
    for (int lost = 0; lost < 3; lost++)
      shell_expecting(1,
                      "sed 's/out: \"sent/when: device != %d, &/' row.yaml >lost.yaml; "
                      "rehearse run lost.yaml",
                      lost);
  }
}

// Runs a broadcast from rank 1 whose timed calls name rank 0.
static void wrong_elements_are_counted_for_each_half(void **state) {
  const rh_bench_setup setup = {
      .sweep = {.shape = {RH_BENCH_BROADCAST, 3}, .iterations = 2}, .processes = 3, .checks = true};
  rh_measured_row row = {.bytes = 40, .count = 10, .root = 1};
  rh_arena arena = {0};
  rh_scenario *scenario;
  rh_bench_handles handles;
  assert_ok(rh_bench_scenario_create(&setup, &row, &scenario, &handles));
  char *text = strdup(scenario->document.source);
  rh_scenario_destroy(scenario);
  char *root = strstr(strstr(text, "out of place"), "root}");
  for (size_t i = 0; i < strlen("root"); i++)
    root[i] = i ? ' ' : '0';
  rh_context *context;
  rh_job *job;
  rh_backend *mock;
  rh_result *result;
  assert_ok(rh_scenario_parse("bench", text, strlen(text), &scenario));
  assert_ok(rh_context_create(&context));
  assert_ok(rh_scenario_build(scenario, context, NULL, 0, &job));
  assert_ok(rh_mock_create(context, &mock));
  assert_ok(rh_run(job, mock, NULL, NULL, &result));
  assert_ok(rh_bench_time_row(&arena, &setup, &handles, result, &row));
  assert_true(row.out_of_place.wrong == 30 && row.in_place.wrong == 0);
  rh_result_destroy(result);
  rh_backend_destroy(mock);
  rh_context_destroy(context);
  rh_scenario_destroy(scenario);
  free(text);
  rh_arena_free(&arena);
}

static void its_table_comes_back_under_its_own_clock(void **state) {
  shell_expecting(
      0, "rehearse bench alltoall --devices 12 --backend sim -b 8 -e 1G -f 8 -z 1"
         " --protocol LL --tag run >sim && rehearse bench reduce --devices 2 -e 8 -b 8 >mock");
  assert_string_equal(shell_expecting(0, "grep -v '^#' sim | awk '{print NF}' | uniq").out, "13\n");
  assert_lines(shell_expecting(0, "rehearse import sim mock --tag read --json"),
               "{'rows': 10, 'sweeps': [{'collective': 'alltoall', 'devices': 12, 'nodes': 2,"
               " 'gpus_per_node': 8, 'backend': 'sim', 'clock': 'simulated'}]},"
               " {'rows': 1, 'sweeps': [{'backend': 'mock', 'clock': 'host'}]}");
  assert_answer(
      "SELECT count(*) FROM runs AS a JOIN runs AS b USING (scenario, parameters)"
      " WHERE a.tag = 'run' AND b.tag = 'read' AND abs(a.time_us / b.time_us - 1) < 0.002",
      "8");
  shell_expecting(0, "grep -e '(us)' -e float mock >top && sed -n '/float/,$p' mock >bottom &&"
                     " rehearse import top bottom --devices 2 --gpus-per-node 1");
  assert_contains(shell_expecting(2, "grep -v '^#' sim >bare && rehearse import bare --devices 12"
                                     " --gpus-per-node 8 --collective alltoall")
                      .err,
                  "bare:1: 'rehearse bench' printed these rows");
  assert_answer("SELECT count(*) FROM runs WHERE clock = 'gpu' OR backend = 'nccl'", "0");
}

static void a_prediction_beyond_the_measured_scale_says_so_once(void **state) {
  write_file("small.yaml", "{machine: 1, preset: h100, measured: {devices: 4, nodes: 1}}");
  const char *const bench = "rehearse bench reduce --backend sim --machine small.yaml -b 8 -f 64";
  assert_string_equal(shell("%s --devices 5 | grep -c '^# beyond'", bench).out, "1\n");
  assert_string_equal(shell("%s --devices 4 --gpus-per-node 2 | grep -c beyond", bench).out, "1\n");
  assert_string_equal(shell("%s --devices 4 | grep -c beyond", bench).out, "0\n");
}

static void what_cannot_run_is_refused(void **state) {
  static const char *const cases[][2] = {
      {"all_reduce", "--devices"},
      {"all_reduc --devices 2", "did you mean 'all_reduce'"},
      {"scatter --devices 2", "bench has no scatter"},
      {"reduce --devices 2 -e 1M", "both are 32M"},
      {"reduce --devices 2 -b 0 -f 2", "never grow"},
      {"reduce --devices 2 -b 1X", "--minbytes 1X"},
      {"reduce --devices 2 -b 1 -e 1G -i 1", "over 100000 rows"},
      {"reduce --devices 2 -r 2", "--root 2"},
      {"reduce --devices 2 -d flaot", "did you mean 'float'"},
      {"reduce --devices 2 -n 0", "--iters 0"},
      {"reduce --devices 2 -m 0", "--agg_iters 0"},
      {"reduce --devices 2 -C 2", "--report_cputime 2"},
      {"reduce --devices 2 -G 1 -z 1", "cannot capture"},
      {"reduce --devices 2 -G 1000 -m 1000", "over 1000000 calls"},
      {"reduce --devices 2 -o", "--op needs a value"},
      {"reduce --devices 2 -g 4", "cannot have 4 GPUs"},
      {"reduce --devices 2 --backend sim --algorithm rng", "did you mean 'ring'"},
      {"reduce --devices 2 --backend mock,sim", "one backend"},
  };
  for (size_t i = 0; i < RH_LENGTH(cases); i++)
    assert_contains(shell_expecting(2, "rehearse bench %s", cases[i][0]).err, cases[i][1]);
  shell_expecting(1, "test -e results");
  const reply stub =
      shell_expecting(4, "rehearse bench reduce --devices 2 -b 8 -f 2 --backend stub");
  assert_string_equal(stub.out, "");
  assert_answer("SELECT outcome FROM runs", "error");
  shell_expecting(3, "rehearse bench reduce --devices 2 --max-memory 1MiB");
}

// How much longer the scenario takes with one more launch of the block.
static double simulated_pace(const char *block) {
  char text[512];
  snprintf(text, sizeof text,
           "{scenario: 1, params: {n: 1}, devices: 8, buffers: {x: {count: 2}},"
           " thunks: [repeat: {times: n, do: [%s]}]}",
           block);
  write_file("pace.yaml", text);
  const reply runs = shell_expecting(0, "rehearse run pace.yaml --backend sim --set n=5,6 --json");
  return number_in(runs, 1, "time_us") - number_in(runs, 0, "time_us");
}

static void groups_and_graphs_are_timed_for_each_call(void **state) {
  const double group =
      simulated_pace("group: {do: [all_reduce: {in: \"x[0:1]\"}, all_reduce: {in: \"x[1:2]\"}]}");
  assert_true(fabs(simulated_us("-b 4 -e 4 -m 2") - group / 2) < 0.01);
  assert_true(fabs(simulated_us("-b 4 -e 4 -m 2 -G 1 -n 3") - group / 2) < 0.01);
  const double graph =
      simulated_pace("graph: {do: [repeat: {times: 3, do: [all_reduce: {in: x}]}]}");
  assert_true(fabs(simulated_us("-b 8 -e 8 -G 5 -n 3") - graph / 3) < 0.01);
  // A thread that launches for eight GPUs is what limits small calls, until a graph relieves it.
  assert_true(simulated_us("-b 8 -e 8 -g 8 -G 2") < 0.8 * simulated_us("-b 8 -e 8 -g 8"));
}

static void the_hosts_time_replaces_only_the_time(void **state) {
  const char *const bench = "rehearse bench all_reduce --devices 8 --backend sim --json";
  const reply host = shell_expecting(0, "%s -C 1", bench);
  const double launch_us = number_in(host, 0, "time_us");
  assert_lines(host, "{'cpu_time': true, 'aggregated': 1, 'graph_launches': 0}");
  assert_true(launch_us > 0 && launch_us < simulated_us("") / 10);
  assert_true(number_in(host, 0, "algbw") ==
              number_in(shell_expecting(0, "%s", bench), 0, "algbw"));
  // nccl-tests divides it by the calls of a graph, but not by its launches.
  assert_true(simulated_us("-C 1 -G 1") < launch_us / 10);
  assert_true(fabs(simulated_us("-C 1 -G 4") - 4 * simulated_us("-C 1 -G 1")) < 0.01);
}

static void groups_and_graphs_check_out_and_come_back_as_such(void **state) {
  for (size_t i = 0; i < RH_LENGTH(collectives); i++)
    for (int is_real = 0; is_real < 2; is_real++)
      shell_expecting(0,
                      "rehearse bench %s --devices 3 -b 1K -e 1K -n 2 -m 2 -G 3 -C 1 --tag run"
                      " --backend %s >>tables",
                      collectives[i], is_real ? "lookalike" : "mock");
  assert_answer("SELECT count(wrong), sum(wrong) FROM measurements", "14,0");
  shell_expecting(0, "rehearse import tables --tag read");
  assert_answer(
      "SELECT count(*), json_extract(parameters, '$.aggregated'),"
      " json_extract(parameters, '$.graph_launches'), json_extract(parameters, '$.cpu_time')"
      " FROM runs GROUP BY 2, 3, 4",
      "28,2,3,1");
}

static void a_real_backend_puts_no_events_between_the_calls(void **state) {
  const char *const bench = "rehearse bench reduce --devices 2 -b 8 -e 8 --backend lookalike";
  shell_expecting(0, "%s --tag plain && %s --timing op --tag timed", bench, bench);
  assert_answer("SELECT tag FROM runs WHERE op_count > 80", "timed");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(sizes_follow_nccl_tests),
      shell_test(bandwidths_follow_from_the_time),
      shell_test(the_simulated_time_is_the_steady_pace),
      shell_test(an_algorithm_and_a_protocol_can_be_forced),
      shell_test(a_sample_of_devices_gives_the_time_and_no_op_is_kept),
      shell_test(every_type_and_op_checks_out),
      test_on_both(real_backends_time_and_check),
      shell_test(a_launcher_gives_the_ranks_and_one_table),
      shell_test(a_large_reduction_shows_the_loss_of_any_rank),
      cmocka_unit_test(wrong_elements_are_counted_for_each_half),
      shell_test(its_table_comes_back_under_its_own_clock),
      shell_test(a_prediction_beyond_the_measured_scale_says_so_once),
      shell_test(what_cannot_run_is_refused),
      shell_test(groups_and_graphs_are_timed_for_each_call),
      shell_test(the_hosts_time_replaces_only_the_time),
      shell_test(groups_and_graphs_check_out_and_come_back_as_such),
      shell_test(a_real_backend_puts_no_events_between_the_calls),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

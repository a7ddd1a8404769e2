// `calibrate`, on output of nccl-tests that is made up from a known machine.
#include <math.h>
#include <stdio.h>

#include "../base/draw.h"
#include "sim/calibration/predict.h"
#include "sim/machine/parameters.h"
#include "support/json_match.h"

// Nothing like its preset, but for the GPUs.
static const char odd_machine[] =
    "preset: a100\ngpus_per_node: 4\nnccl: {old_tuning: true}\n"
    "nic: {count: 2, bandwidth: 12.5GB, efficiency: 0.8, hop_latency: 19us, message_time: 5us,\n"
    "      concurrency: 0.5, ll128: false}\n"
    "all_to_all: {network_efficiency: 0.6}\n";

static const struct collective {
  const char *name;
  rh_thunk_kind kind;
} collectives[] = {{"all_reduce", RH_THUNK_ALL_REDUCE}, {"all_gather", RH_THUNK_ALL_GATHER},
                   {"alltoall", RH_THUNK_ALL_TO_ALL},   {"reduce_scatter", RH_THUNK_REDUCE_SCATTER},
                   {"broadcast", RH_THUNK_BROADCAST},   {"reduce", RH_THUNK_REDUCE},
                   {"sendrecv", RH_THUNK_SEND}};

static rh_machine load(const char *name) {
  rh_context *context;
  const rh_machine *loaded;
  assert_ok(rh_context_create(&context));
  assert_ok(rh_machine_load(context, name, &loaded));
  rh_machine machine = *loaded;
  machine.name = NULL;
  machine.overrides = (rh_link_overrides){0};
  rh_context_destroy(context);
  return machine;
}

// From 64 bytes a rank to 1 GiB, with the machine's own times.
static rh_measurements sweep(rh_arena *arena, const rh_machine *machine, rh_thunk_kind kind,
                             uint32_t ranks, uint32_t gpus_per_thread) {
  rh_measurements rows = {0};
  double *times;
  for (uint64_t bytes = 64 * (uint64_t)ranks; bytes <= 1 << 30; bytes *= 4)
    assert_ok(RH_PUSH(arena, rows,
                      (rh_measurement){{kind, .bytes = (double)bytes},
                                       ranks,
                                       RH_MIN_OF(ranks, (uint32_t)machine->gpus_per_node),
                                       gpus_per_thread}));
  assert_ok(rh_predict(arena, machine, &rows, &times));
  for (size_t i = 0; i < rows.count; i++)
    rows.items[i].time = times[i];
  return rows;
}

// Appends a sweep whose times are off by up to 4%, and in one row of twelve by a factor of 5.
static void measure(const char *path, const rh_machine *machine, size_t collective, uint32_t ranks,
                    uint32_t gpus_per_thread) {
  rh_arena arena = {0};
  uint64_t seed = ranks + 100 * collective;
  const rh_measurements rows =
      sweep(&arena, machine, collectives[collective].kind, ranks, gpus_per_thread);
  FILE *file = fopen(path, "a");
  require(file, "cannot open %s", path);
  fprintf(file, "# Collective test starting: %s_perf\n# nThread 1 nGpus %u minBytes 8\n",
          collectives[collective].name, gpus_per_thread);
  for (uint32_t rank = 0; rank < ranks; rank++)
    fprintf(file, "#  Rank %u Group 0 Pid %u on node%u device %u [0x07] NVIDIA A100\n", rank,
            rank / gpus_per_thread, rank / rows.items[0].gpus_per_node,
            rank % rows.items[0].gpus_per_node);
  fprintf(file, "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n");
  for (size_t i = 0; i < rows.count; i++) {
    const double bytes = rows.items[i].collective.bytes;
    const double time = rows.items[i].time * (0.96 + (double)(draw(&seed) % 81) / 1000) *
                        (draw(&seed) % 12 ? 1 : 5);
    fprintf(file, "%.0f %.0f float %s -1", bytes, bytes / 4 / (collective ? ranks : 1),
            collective ? "none" : "sum");
    for (int half = 0; half < 2; half++)
      fprintf(file, " %.2f %.2f %.2f 0", time / 1e3, bytes / time,
              bytes / time * (collective ? 1 : 2) * (ranks - 1) / ranks);
    fprintf(file, "\n");
  }
  assert_int_equal(fclose(file), 0);
  rh_arena_free(&arena);
}

static void assert_predicts(const rh_machine *fitted, const rh_machine *truth, size_t collective,
                            uint32_t ranks, uint32_t gpus_per_thread) {
  rh_arena arena = {0};
  rh_errors errors;
  const rh_measurements rows =
      sweep(&arena, truth, collectives[collective].kind, ranks, gpus_per_thread);
  assert_ok(rh_errors_of(fitted, &rows, 0, &errors));
  require(errors.median < 0.05, "%s on %u is off by %.1f%%", collectives[collective].name, ranks,
          100 * errors.median);
  rh_arena_free(&arena);
}

static void sixteen_gpus_predict_two_thousand_despite_outliers(void **state) {
  write_file("odd.yaml", odd_machine);
  const rh_machine truth = load("odd.yaml");
  for (size_t collective = 0; collective < 3; collective++)
    for (uint32_t ranks = 8; ranks <= 16; ranks *= 2)
      measure("runs.txt", &truth, collective, ranks, 1);
  const reply printed =
      shell_expecting(0, "rehearse calibrate runs.txt --machine a100 -o m.yaml --json");
  assert_lines(printed, "{'rows': 66, 'held_back': 13, 'gpus_per_node': 4, 'nic_count': 2,"
                        " 'nic_bandwidth': 12.5e9, 'measured_devices': 16, 'measured_nodes': 4}");
  const json_t *line = json_array_get(json_lines(printed), 0);
  assert_true(json_number_value(json_object_get(line, "median_error_before_percent")) > 50);
  assert_true(json_number_value(json_object_get(line, "median_error_percent")) < 8);
  const rh_machine fitted = load("m.yaml");
  for (size_t collective = 0; collective < 4; collective++)
    assert_predicts(&fitted, &truth, collective, 2048, 1);
}

// A node like a GH200's. Twice the NIC at half its rate would explain the large sizes as well.
static void the_fit_finds_real_nics_and_moves_few_figures(void **state) {
  write_file("true.yaml", "gpus_per_node: 4\nnvlink: {switch_reduction_bandwidth: 0}\n"
                          "nic: {bandwidth: 25GB, efficiency: 0.9, channels: 4, ll128: false,\n"
                          "      message_time: 8us}\n");
  const rh_machine truth = load("true.yaml");
  const rh_machine base = load("h100");
  for (uint32_t ranks = 4; ranks <= 16; ranks *= 2)
    measure("runs.txt", &truth, 0, ranks, 1);
  assert_lines(shell_expecting(0, "rehearse calibrate runs.txt --machine h100 -o m.yaml --json"),
               "{'nic_count': 4, 'nic_bandwidth': 25e9}");
  const rh_machine fitted = load("m.yaml");
  size_t moved = 0;
  for (const rh_parameter *figure = rh_parameters; figure->key; figure++)
    moved +=
        figure->spread > 0 && rh_parameter_of(&fitted, figure) != rh_parameter_of(&base, figure);
  assert_in_range(moved, 2, 6);
  assert_predicts(&fitted, &truth, 0, 512, 1);
  assert_true(fitted.range_high[RH_RANGE_NETWORK_SMALL] < base.range_high[RH_RANGE_NETWORK_SMALL]);
  assert_true(fitted.range_high[RH_RANGE_NETWORK_ALL_TO_ALL] > 1.5);
  assert_true(fitted.range_high[RH_RANGE_KERNEL] == base.range_high[RH_RANGE_KERNEL]);
}

static void one_node_teaches_its_host_and_links_and_nothing_else(void **state) {
  write_file("true.yaml", "host: {launch_time: 9us}\n"
                          "nvlink: {bandwidth: 170GB, switch_reduction_bandwidth: 0}\n");
  write_file("base.yaml", "name: \"lab: #1\"\nhost: {launch_time: 1us}\nnic: {hop_latency: 7.5us}\n"
                          "links: [{node: 3, nic: 2, factor: 2}]\n");
  const rh_machine truth = load("true.yaml");
  const rh_machine base = load("base.yaml");
  measure("runs.txt", &truth, 0, 8, 8);
  assert_contains(
      shell_expecting(0, "rehearse calibrate runs.txt --machine base.yaml -o m.yaml").out,
      "No run crossed the network");
  const rh_machine fitted = load("m.yaml");
  assert_predicts(&fitted, &truth, 0, 8, 8);
  assert_predicts(&fitted, &truth, 0, 4, 4);
  assert_true(fabs(fitted.launch_time / 9000 - 1) < 0.05);
  for (const rh_parameter *figure = rh_parameters; figure->key; figure++)
    if (strstr(rh_parameter_name(figure).text, "nic.") || strstr(figure->key, "network"))
      assert_true(rh_parameter_of(&fitted, figure) == rh_parameter_of(&base, figure));
  const char *written = shell_expecting(0, "cat m.yaml").out;
  assert_contains(written, "name: \"lab: #1, calibrated\"");
  assert_contains(written, "us # was 1us");
  assert_contains(written, "{node: 3, nic: 2, factor: 2}");
}

static void a_poor_fit_is_inconclusive_and_is_not_written(void **state) {
  rh_machine machine = load("a100");
  for (int run = 0; run < 4; run++)
    measure("healthy.txt", &machine, 0, 2, 2);
  shell_expecting(0, "rehearse calibrate healthy.txt --machine a100 -o good.yaml");
  for (int run = 0; run < 4; run++) {
    machine.launch_time *= 4;
    machine.nvlink_bandwidth /= 4;
    measure(run ? "mixed.txt" : "slow.txt", &machine, 0, 2, 2);
  }
  assert_contains(shell_expecting(3, "rehearse calibrate mixed.txt --machine a100 -o m.yaml").err,
                  "the fit is poor, so m.yaml was not written");
  // The median of all rows is good here, but one sweep is not explained at all.
  const reply printed =
      shell_expecting(3, "rehearse calibrate healthy.txt slow.txt --machine a100 -o m.yaml --json");
  assert_contains(printed.err, "slow.txt:1: the best fit misses");
  assert_lines(printed, "{'output': null}");
  shell_expecting(0, "test ! -e m.yaml");
}

#define RANKS_ON(gpu) \
  "(for r in 0 1; do echo \"# Rank $r Pid 1 on a device $r [0x1$r] " gpu "\"; done; cat rows)"

static void different_gpus_are_not_fitted_as_one_machine(void **state) {
  write_file("rows", "1000000 250000 float sum -1 20.00 50.00 50.00 0 20.00 50.00 50.00 0\n");
  shell_expecting(0, RANKS_ON("NVIDIA A100-SXM4-40GB") " >new");
  shell_expecting(0, RANKS_ON("A100-SXM4-40GB") " >old");
  shell_expecting(0, RANKS_ON("NVIDIA A10") " >other && sed '1s/A10/A100/' other >both");
  assert_contains(shell_expecting(2, "rehearse calibrate new other --machine h100 -o m.yaml").err,
                  "other:1: this ran on NVIDIA A10, but new:1 on NVIDIA A100-SXM4-40GB");
  assert_contains(shell_expecting(2, "rehearse calibrate both --machine h100 -o m.yaml").err,
                  "ran on both NVIDIA A100 and NVIDIA A10");
  shell_expecting(0, "test ! -e m.yaml && rehearse calibrate new old --machine h100 -o m.yaml");
}

static void advice_counts_nvlink_domains(void **state) {
  const rh_machine machine = load("gb200");
  measure("runs.txt", &machine, 0, 144, 1);
  const reply printed = shell_expecting(0, "rehearse calibrate runs.txt --machine gb200 -o m.yaml");
  assert_contains(printed.out, "two NVLink domains of 18 nodes. One on four domains, or 72 nodes");
}

static void a_failure_leaves_the_old_file(void **state) {
  static const char *const cases[][2] = {
      {"runs.txt -o m.yaml", "needs --machine"},
      {"runs.txt --machine h100", "needs -o"},
      {"runs.txt --machine h900 -o m.yaml", "the presets are"},
      {"runs.txt absent.txt --machine h100 -o m.yaml", "absent.txt"},
      {"m.yaml runs.txt --machine h100 -o m.yaml", "would replace one of the measurements"},
      {"simulated.txt --machine h100 -o m.yaml", "not timed on a GPU"},
      {"runs.txt --machine h100 -o results/rehearse.db", "would overwrite the database"},
      {"runs.txt --machine h100 -o absent/m.yaml", "cannot write absent/m.yaml"},
  };
  const rh_machine truth = load("h100");
  measure("runs.txt", &truth, 0, 8, 1);
  write_file("m.yaml", "name: old\n");
  shell_expecting(0, "rehearse bench all_reduce --devices 2 --backend sim > simulated.txt");
  for (size_t i = 0; i < RH_LENGTH(cases); i++)
    assert_contains(shell_expecting(2, "rehearse calibrate %s", cases[i][0]).err, cases[i][1]);
  // With no room to write, as on a full disk.
  shell_expecting(
      4, "trap '' XFSZ; ulimit -f 1; rehearse calibrate runs.txt --machine h100 -o m.yaml");
  assert_string_equal(shell_expecting(0, "cat m.yaml*").out, "name: old\n");
}

static void bench_gives_the_times_that_are_fitted(void **state) {
  static const uint32_t shapes[][2] = {{4, 4}, {12, 1}}; // ranks, and GPUs a thread
  rh_arena arena = {0};
  write_file("odd.yaml", odd_machine);
  const rh_machine machine = load("odd.yaml");
  for (size_t i = 0; i < RH_LENGTH(collectives) * RH_LENGTH(shapes); i++) {
    const struct collective *c = &collectives[i / RH_LENGTH(shapes)];
    const uint32_t *shape = shapes[i % RH_LENGTH(shapes)];
    const rh_measurements rows = sweep(&arena, &machine, c->kind, shape[0], shape[1]);
    const json_t *lines = json_lines(shell_expecting(
        0,
        "rehearse bench %s --backend sim --machine odd.yaml --devices %u --gpus-per-thread %u"
        " -b %u -e 1G -f 4 --json",
        c->name, shape[0], shape[1], 64 * shape[0]));
    assert_int_equal(json_array_size(lines), rows.count);
    for (size_t row = 0; row < rows.count; row++) {
      const double time = json_number_value(json_object_get(json_array_get(lines, row), "time_us"));
      require(fabs(time * 1e3 / rows.items[row].time - 1) < 0.005,
              "%s on %u, row %zu: %g us, not %g", c->name, shape[0], row, time,
              rows.items[row].time / 1e3);
      const double high =
          json_number_value(json_object_get(json_array_get(lines, row), "time_high_us"));
      const double predicted = rh_predict_row(&machine, &rows.items[row]).high / 1e3;
      require(fabs(high / predicted - 1) < 0.1, "%s on %u, row %zu: at most %g us, not %g", c->name,
              shape[0], row, high, predicted);
    }
  }
  rh_arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(sixteen_gpus_predict_two_thousand_despite_outliers),
      shell_test(the_fit_finds_real_nics_and_moves_few_figures),
      shell_test(one_node_teaches_its_host_and_links_and_nothing_else),
      shell_test(a_poor_fit_is_inconclusive_and_is_not_written),
      shell_test(different_gpus_are_not_fitted_as_one_machine),
      shell_test(advice_counts_nvlink_domains),
      shell_test(a_failure_leaves_the_old_file),
      shell_test(bench_gives_the_times_that_are_fitted),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

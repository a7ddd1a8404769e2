// How far the simulator's times are from measured ones. docs/accuracy.md has the method.
//
//   bench_accuracy DATA_FOLDER [--quick]
//
// Exits with 1 if a bar is missed, and with 77 if there is no such folder.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "accuracy_data.h"
#include "sim/calibration/calibration.h"

#define LARGE_BAR 0.05
#define BAR 0.15
#define COVERAGE_BAR 0.7
#define WIDTH_BAR 2.2

typedef struct study {
  rh_arena arena;
  rh_context *context;
  samples all;
  bool has_missed;
} study;

// The most that the median error may be, over all rows and from 64 MiB on.
typedef struct bars {
  double every;
  double large;
  bool judges_range;
} bars;

// Lists have spaces between their words. NULL or 0 takes all.
typedef struct filter {
  const char *gpus;
  const char *sources;
  uint32_t fewest_nodes;
  uint32_t most_nodes;
} filter;

static bool is_listed(const char *list, const char *word) {
  return !list || strstr(rh_format(" %s ", list).text, rh_format(" %s ", word).text);
}

static rh_status pick(study *s, filter f, rh_measurements *rows) {
  *rows = (rh_measurements){0};
  for (size_t i = 0; i < s->all.count; i++) {
    const sample *one = &s->all.items[i];
    const uint32_t nodes = one->row.ranks / one->row.gpus_per_node;
    if (is_listed(f.gpus, one->gpu) && is_listed(f.sources, one->source) &&
        nodes >= f.fewest_nodes && (!f.most_nodes || nodes <= f.most_nodes))
      RH_TRY(RH_PUSH(&s->arena, *rows, one->row));
  }
  return rows->count ? RH_OK : RH_FAIL(RH_NOT_FOUND, "the folder has no rows for %s", f.gpus);
}

static void print_heading(const char *title) {
  printf("\n%-52s %5s %8s %8s %8s %8s %6s\n", title, "rows", "median", "90th", ">=64MiB",
         "in range", "width");
}

// The share of the real times that lie in their ranges, and the median of high over low.
typedef struct coverage {
  double inside;
  double width;
} coverage;

static rh_status cover(study *s, const rh_machine *machine, const rh_measurements *rows,
                       coverage *c) {
  double *widths;
  size_t inside = 0;
  RH_TRY(RH_NEW(&s->arena, widths, rows->count));
  for (size_t i = 0; i < rows->count; i++) {
    const rh_row_prediction predicted = rh_predict_row(machine, &rows->items[i]);
    inside += rows->items[i].time >= predicted.low && rows->items[i].time <= predicted.high;
    widths[i] = predicted.high / predicted.low;
  }
  *c = (coverage){(double)inside / (double)rows->count, rh_percentile(widths, rows->count, 0.5)};
  return RH_OK;
}

static rh_status report(study *s, const char *label, const rh_machine *machine, filter f,
                        bars bar) {
  rh_measurements rows;
  rh_errors every;
  rh_errors large;
  coverage c;
  RH_TRY(pick(s, f, &rows));
  RH_TRY(rh_errors_of(machine, &rows, 0, &every));
  RH_TRY(rh_errors_of(machine, &rows, RH_LARGE_BYTES, &large));
  RH_TRY(cover(s, machine, &rows, &c));
  const bool is_missed = !(every.median <= bar.every && large.median <= bar.large) ||
                         (bar.judges_range && !(c.inside >= COVERAGE_BAR && c.width <= WIDTH_BAR));
  s->has_missed |= is_missed;
  printf("%-52s %5zu %7.1f%% %7.1f%% %7.1f%% %7.0f%% %6.2f%s\n", label, every.rows,
         100 * every.median, 100 * every.p90, 100 * large.median, 100 * c.inside, c.width,
         is_missed ? "  misses its bar" : "");
  return RH_OK;
}

static rh_status study_presets(study *s) {
  static const char *const presets[] = {"a100", "h100", "h200", "b200", "gb200", "v100", "l40s"};
  print_heading("Presets on the single nodes that they were fitted to");
  for (size_t i = 0; i < RH_LENGTH(presets); i++) {
    const rh_machine *machine;
    RH_TRY(rh_machine_load(s->context, presets[i], &machine));
    // The L40S's runs on 8 GPUs differ by half among themselves. This only keeps it from worsening.
    const bool is_erratic = strcmp(presets[i], "l40s") == 0;
    RH_TRY(report(s, is_erratic ? "l40s (held to 7% from 64 MiB, not 5%)" : presets[i], machine,
                  (filter){presets[i], .most_nodes = 1},
                  (bars){BAR, is_erratic ? 0.07 : LARGE_BAR}));
  }
  return RH_OK;
}

static rh_status calibrated(study *s, const char *base, filter f, rh_machine *result) {
  rh_document document = {0};
  const rh_machine *machine;
  rh_measurements rows;
  rh_status status = rh_document_parse(&document, "base", base, strlen(base));
  if (!rh_failed(status))
    status = rh_machine_read(s->context, &document, document.root, NULL, &machine);
  rh_arena_free(&document.arena);
  RH_TRY(status);
  RH_TRY(pick(s, f, &rows));
  return rh_calibrate(machine, &rows, result);
}

// Each starts from another generation's preset and the bandwidths of NCCL's tuning model. What that
// preset has from the generation in question is replaced by a guess.
static rh_status study_other_sources(study *s) {
  static const char ampere[] =
      "{preset: h100, gpu: {generation: ampere}, host: {launch_time: 2us}, ring: {forwarding: 0.1},"
      " nvlink: {bandwidth: 240GB, switch_reduction_bandwidth: 0}}";
  static const char hopper[] =
      "{preset: a100, gpu: {generation: hopper}, nvlink: {bandwidth: 371GB,"
      " switch_reduction_bandwidth: 272GB, switch_reduction_latency: 25us,"
      " switch_reduction_fill_time: 25us, switch_reduction_fill_size: 10MB}}";
  static const char blackwell[] = "{preset: h100, gpu: {generation: blackwell},"
                                  " nvlink: {bandwidth: 722GB, switch_reduction_bandwidth: 474GB}}";
  static const struct {
    const char *base;
    filter known, unknown;
  } trials[] = {
      {ampere, {"a100", "echo superbench", 1, 1}, {"a100", "aiconfigurator", 1, 1}},
      {ampere, {"a100", "aiconfigurator superbench", 1, 1}, {"a100", "echo", 1, 1}},
      {ampere, {"a100", "aiconfigurator echo", 1, 1}, {"a100", "superbench", 1, 1}},
      {hopper, {"h200", "aiconfigurator"}, {"h100", "aiconfigurator"}},
      {hopper, {"h100", "aiconfigurator"}, {"h200", "aiconfigurator"}},
      {blackwell, {"gb200", "aiconfigurator"}, {"b200", "aiconfigurator"}},
      {blackwell, {"b200", "aiconfigurator"}, {"gb200", "aiconfigurator"}},
  };
  print_heading("One source left out (v100 and l40s have only one)");
  for (size_t i = 0; i < RH_LENGTH(trials); i++) {
    const filter unknown = trials[i].unknown;
    rh_machine result;
    RH_TRY(calibrated(s, trials[i].base, trials[i].known, &result));
    // The machine stands for a preset, and the ranges that it fitted hold only on its own cluster.
    const rh_machine *preset;
    RH_TRY(rh_machine_load(s->context, unknown.gpus, &preset));
    memcpy(result.range_low, preset->range_low, sizeof result.range_low);
    memcpy(result.range_high, preset->range_high, sizeof result.range_high);
    RH_TRY(report(s, rh_format("%s, %s", unknown.gpus, unknown.sources).text, &result, unknown,
                  (bars){BAR, LARGE_BAR}));
  }
  return RH_OK;
}

// The presets' network figures were guided by these clusters, so those of NCCL's tuning model, or
// round guesses, take their place.
static rh_status study_scaling(study *s, bool is_quick) {
  static const char neutral[] =
      "nic: {hop_latency: 5us, rendezvous_time: 1us, eager_size: 16KB, message_time: 2us,"
      " concurrency: 1}, send: {message_factor: 1}, tree: {forwarding: 1},"
      " network: {spine_latency: 0.5us},"
      " ll: {network_efficiency: 0.5, network_channel_bandwidth: 5GB},"
      " ll128: {network_hop_factor: 1.7, network_channel_bandwidth: 20GB},"
      " simple: {network_hop_factor: 2.8, network_channel_bandwidth: 20GB}";
  static const struct {
    const char *preset;
    filter known;
  } trials[] = {{"h100", {"gh200", "alps", 1, 4}},   {"a100", {"a100", "polaris", 1, 2}},
                {"a100", {"a100", "polaris", 1, 8}}, {"a100", {"a100", "echo", 1, 2}},
                {"a100", {"a100", "echo", 1, 4}},    {"h100", {"gh200", "alps", 1, 2}},
                {"h100", {"gh200", "alps", 1, 8}}};
  print_heading("Calibrated on few nodes, predicting all larger runs");
  for (size_t i = 0; i < (is_quick ? 2 : RH_LENGTH(trials)); i++) {
    const filter known = trials[i].known;
    const filter larger = {known.gpus, known.sources, known.most_nodes + 1};
    for (int is_neutral = 0; is_neutral <= !is_quick; is_neutral++) {
      rh_string_builder text = {.arena = &s->arena};
      const char *base;
      rh_machine result;
      rh_append(&text, "{preset: %s, %s}", trials[i].preset, is_neutral ? neutral : "");
      RH_TRY(rh_string_finish(&text, &base));
      RH_TRY(calibrated(s, base, known, &result));
      RH_TRY(report(s,
                    rh_format("%s up to %.0f GPUs, from %s", known.sources, result.measured_devices,
                              is_neutral ? "a neutral network" : trials[i].preset)
                        .text,
                    &result, larger, (bars){BAR, BAR, !is_neutral}));
    }
  }
  return RH_OK;
}

static rh_status study_networks(study *s) {
  static const filter clusters[] = {
      {"a100", "aks", 2}, {"a100", "echo", 2},       {"a100", "polaris", 2}, {"a100", "aws", 2},
      {"h100", "aws", 2}, {"h100", "gcptoolkit", 2}, {"b200", "dranet", 2}};
  print_heading("Presets across networks, uncalibrated (no bar)");
  for (size_t i = 0; i < RH_LENGTH(clusters); i++) {
    const rh_machine *machine;
    RH_TRY(rh_machine_load(s->context, clusters[i].gpus, &machine));
    RH_TRY(report(s, rh_format("%s, %s", clusters[i].gpus, clusters[i].sources).text, machine,
                  clusters[i], (bars){INFINITY, INFINITY}));
  }
  return RH_OK;
}

static rh_status run(study *s, const char *folder, bool is_quick) {
  RH_TRY(rh_context_create(&s->context));
  RH_TRY(read_samples(&s->arena, folder, &s->all));
  RH_TRY(study_presets(s));
  if (!is_quick)
    RH_TRY(study_other_sources(s));
  RH_TRY(study_scaling(s, is_quick));
  return study_networks(s);
}

int main(int argc, char **argv) {
  const bool is_quick = argc == 3 && strcmp(argv[2], "--quick") == 0;
  if (argc != 2 && !is_quick) {
    fprintf(stderr, "usage: bench_accuracy DATA_FOLDER [--quick]\n");
    return 2;
  }
  if (access(argv[1], F_OK) != 0) {
    fprintf(stderr, "Skipped: %s is absent\n", argv[1]);
    return 77;
  }
  study s = {0};
  const rh_status status = run(&s, argv[1], is_quick);
  const int code = rh_failed(status) ? 2 : s.has_missed;
  if (rh_failed(status))
    fprintf(stderr, "%s\n", rh_status_message(status));
  rh_status_free(status);
  rh_context_destroy(s.context);
  rh_arena_free(&s.arena);
  return code;
}

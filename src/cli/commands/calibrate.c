#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/atomic_write.h"
#include "base/paths.h"
#include "cli/commands/commands.h"
#include "cli/import/profile_measurements.h"
#include "cli/import/torch_profiler.h"
#include "cli/options/input_paths.h"
#include "cli/options/nccl_tests_flags.h"
#include "cli/options/output_paths.h"
#include "cli/print/progress.h"
#include "cli/print/table.h"
#include "import/gpu_name.h"
#include "sim/calibration/calibration.h"
#include "sim/machine/machine_writer.h"
#include "sim/machine/parameters.h"
#include "store/statement.h"
#include "workloads/bench/calibration_rows.h"

#define NAME_ENDING ", calibrated"

// Median errors above these make a fit poor: that of all rows, and that of any one sweep or job.
#define POOR_ERROR 0.25
#define POOR_ERROR_OF_PART 0.5

// With fewer rows, one outlier would decide their median.
#define FEWEST_HELD_BACK 5

// The rows that one sweep or one profiled job gave.
typedef struct part {
  const char *place;
  size_t first;
  size_t count;
} part;

typedef struct work {
  rh_invocation *cli;
  const char *output;
  rh_context *context;
  const rh_machine *base;
  rh_machine start; // the base, with what the files say of NCCL
  const char *gpu;  // as the first part that names one does
  const char *gpu_place;
  rh_sweep_input sweeps;
  rh_claims traces;
  rh_profiled_jobs jobs;
  rh_measurements rows;
  RH_VECTOR(part) parts;
  bool is_poor;
  rh_machine machine;
  rh_errors before, after; // on the rows held back
  json_t *report;
} work;

// Its tuning model changed between 2.20 and 2.28. This is only where the search starts.
static void heed_version(work *w, const char *version) {
  if (version && strncmp(version, "2.", 2) == 0)
    w->start.has_old_tuning = strtol(version + 2, NULL, 10) < 23;
}

// Notes that the rows from `first` on came from `place`.
static rh_status add_part(work *w, const char *place, size_t first, const char *gpu,
                          const char *nccl_version) {
  if (gpu && w->gpu && !rh_is_same_gpu_model(gpu, w->gpu))
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: this ran on %s, but %s on %s; calibrate each kind of GPU by itself", place,
                   gpu, w->gpu_place, w->gpu);
  if (!w->gpu) {
    w->gpu = gpu;
    w->gpu_place = place;
  }
  heed_version(w, nccl_version);
  return RH_PUSH(&w->cli->arena, w->parts, (part){place, first, w->rows.count - first});
}

static rh_status take_sweep(work *w, const char *path, const rh_measured_sweep *sweep) {
  const size_t first = w->rows.count;
  const char *omission, *place, *failure;
  rh_string_builder text = {.arena = &w->cli->arena};
  rh_append(&text, "%s:%u", path, sweep->line);
  RH_TRY(rh_string_finish(&text, &place));
  if (sweep->failure.line) {
    text = (rh_string_builder){.arena = &w->cli->arena};
    rh_sweep_add_failure_text(&text, sweep);
    RH_TRY(rh_string_finish(&text, &failure));
    rh_print_error("%s: it %s\n", place, failure);
  }
  RH_TRY(rh_sweep_measurements(&w->cli->arena, sweep, &w->rows, &omission));
  if (omission)
    rh_print_error("%s: %s\n", place, omission);
  if (w->rows.count == first)
    return RH_OK;
  if (sweep->other_gpu)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: this ran on both %s and %s, but a machine has one kind of GPU", place,
                   sweep->gpu, sweep->other_gpu);
  return add_part(w, place, first, sweep->gpu, sweep->nccl_version);
}

static rh_status take_job(work *w, const rh_profiled_job *job) {
  const size_t first = w->rows.count;
  for (size_t i = 0; i < job->rows.count; i++)
    RH_TRY(RH_PUSH(&w->cli->arena, w->rows, job->rows.items[i]));
  return add_part(w, job->source, first, job->gpu, job->nccl_version);
}

// A folder may hold other things too.
static rh_status read_sweeps(work *w, rh_arena *scratch, const char *path, bool is_in_folder) {
  rh_source source;
  RH_TRY(rh_source_read(scratch, path, &source));
  if (is_in_folder && !rh_nccl_tests_recognise(&source)) {
    rh_print_error("rehearse: skipped %s: this is no profiler trace or output of nccl-tests\n",
                   path);
    return RH_OK;
  }
  if (rh_is_same_file(path, w->output))
    return RH_FAIL(RH_INVALID_ARGUMENT, "-o %s would replace one of the measurements", w->output);
  return rh_sweep_input_add(w->cli, &w->sweeps, &source);
}

static rh_status read_file(work *w, const char *path, const char *operand) {
  bool is_trace = false;
  if (rh_is_plain_file(path))
    RH_TRY(rh_profile_recognise_file(path, &is_trace));
  if (is_trace) {
    RH_TRY(rh_spare_input(w->cli, path));
    return RH_PUSH(&w->cli->arena, w->traces.files, (rh_claim){path, operand});
  }
  rh_arena scratch = {0};
  const rh_status status = read_sweeps(w, &scratch, path, path != operand);
  rh_arena_free(&scratch);
  return status;
}

// What names no file may name imported runs.
static rh_status read_operand(work *w, const char *operand) {
  const size_t known = w->jobs.count;
  rh_words paths = {0};
  if (strcmp(operand, "-") != 0 && access(operand, F_OK) != 0)
    RH_TRY(rh_measure_stored_profiles(w->cli, operand, &w->jobs));
  if (!rh_is_folder(operand))
    return w->jobs.count > known ? RH_OK : read_file(w, operand, operand);
  const size_t files = w->traces.files.count + w->sweeps.files.count;
  RH_TRY(rh_find_files(&w->cli->arena, operand, rh_is_plain_file, &paths));
  for (size_t i = 0; i < paths.count; i++)
    rh_invocation_report(w->cli, read_file(w, paths.items[i], operand));
  return w->traces.files.count + w->sweeps.files.count > files
             ? RH_OK
             : RH_FAIL(RH_NOT_FOUND,
                       "%s: this folder has no profiler trace or output of nccl-tests", operand);
}

static rh_status take_operands(work *w) {
  rh_invocation *cli = w->cli;
  for (size_t i = 0; i < cli->operands.count; i++)
    rh_invocation_report(cli, read_operand(w, cli->operands.items[i]));
  if (cli->exit == RH_EXIT_AS_EXPECTED)
    RH_TRY(rh_sweep_input_check_flags(&w->sweeps, w->traces.files.count > 0));
  for (size_t i = 0; i < w->sweeps.files.count; i++) {
    const rh_sweep_file *file = &w->sweeps.files.items[i];
    for (size_t j = 0; j < file->tests.sweeps.count; j++)
      rh_invocation_report(cli, take_sweep(w, file->path, &file->tests.sweeps.items[j]));
  }
  RH_TRY(rh_measure_claimed_profiles(&w->traces, &w->jobs));
  for (size_t i = 0; i < w->jobs.count; i++)
    rh_invocation_report(cli, take_job(w, &w->jobs.items[i]));
  return RH_OK;
}

static rh_short_string verdict(const work *w) {
  if (!w->after.rows)
    return rh_format("There were too few rows to hold any back.");
  return rh_format(
      "Median error on %zu row%s held back from a trial fit: %.1f%% before, %.1f%% after.",
      w->after.rows, rh_plural(w->after.rows), 100 * w->before.median, 100 * w->after.median);
}

static rh_status write_machine(const work *w) {
  const rh_invocation *cli = w->cli;
  rh_string_builder text = {.arena = &w->cli->arena};
  const char *finished;
  const char *heading;
  rh_append(&text, "Fitted by `rehearse calibrate` to %zu row%s of:\n", w->rows.count,
            rh_plural(w->rows.count));
  for (size_t i = 0; i < cli->operands.count; i++)
    rh_append(&text, "  %s\n", cli->operands.items[i]);
  rh_append(&text, "%s\nA figure with no comment is the base machine's.", verdict(w).text);
  RH_TRY(rh_string_finish(&text, &heading));
  const rh_short_string name =
      rh_format("%s%s", w->base->name, strstr(w->base->name, NAME_ENDING) ? "" : NAME_ENDING);
  rh_machine named = w->machine;
  named.name = name.text;
  RH_TRY(rh_machine_write(text.arena, &named, w->base, heading, &finished));
  return rh_replace_file(w->output, finished);
}

static json_t *percent(double share) {
  return isfinite(share) ? json_real(round(1e4 * share) / 100) : json_null();
}

static rh_status make_report(work *w) {
  const rh_machine *machine = &w->machine;
  w->report = json_pack(
      "{s:o?, s:I, s:I, s:o, s:o, s:o, s:o, s:i, s:i, s:f, s:i, s:i, s:[]}", "output",
      w->is_poor ? NULL : rh_json_string(w->output), "rows", (json_int_t)w->rows.count, "held_back",
      (json_int_t)w->after.rows, "median_error_before_percent", percent(w->before.median),
      "median_error_percent", percent(w->after.median), "p90_error_before_percent",
      percent(w->before.p90), "p90_error_percent", percent(w->after.p90), "gpus_per_node",
      (int)machine->gpus_per_node, "nic_count", (int)machine->nic_count, "nic_bandwidth",
      machine->nic_bandwidth, "measured_devices", (int)machine->measured_devices, "measured_nodes",
      (int)machine->measured_nodes, "changes");
  RH_TRY(rh_allocated(w->report));
  for (const rh_parameter *figure = rh_parameters; figure->key; figure++)
    if (rh_parameter_of(machine, figure) != rh_parameter_of(w->base, figure))
      RH_TRY(rh_json_append(json_object_get(w->report, "changes"),
                            json_pack("{s:s, s:s, s:s}", "figure", rh_parameter_name(figure).text,
                                      "before", rh_format_parameter(w->base, figure).text, "after",
                                      rh_format_parameter(machine, figure).text)));
  return RH_OK;
}

static void print_advice(const rh_machine *machine) {
  const double each = machine->nodes_per_domain;
  if (machine->measured_nodes <= each)
    rh_print("No run %s, so %s figures are still the base machine's.\n",
             each > 1 ? "left its NVLink domain" : "crossed the network",
             each > 1 ? "the network's" : "its");
  else if (machine->measured_nodes <= 2 * each && each > 1)
    rh_print("The largest run spans two NVLink domains of %.0f nodes. One on four domains, or %.0f "
             "nodes, would improve predictions for larger jobs.\n",
             each, 4 * each);
  else if (machine->measured_nodes <= 2)
    rh_print("A run on four or more nodes would improve predictions for large jobs.\n");
}

static rh_status print_report(const work *w) {
  static const char *const keys[] = {"figure", "before", "after", NULL};
  const rh_machine *machine = &w->machine;
  const json_t *changes = json_object_get(w->report, "changes");
  if (w->cli->is_json) {
    rh_print_json(w->report);
    return RH_OK;
  }
  if (w->is_poor) {
    rh_print("%s\n", verdict(w).text);
    return RH_OK;
  }
  if (json_array_size(changes))
    RH_TRY(rh_print_rows("", changes, keys));
  rh_print("\n%s: fitted to %zu row%s, on up to %.0f devices in %.0f node%s.\n%s\n", w->output,
           w->rows.count, rh_plural(w->rows.count), machine->measured_devices,
           machine->measured_nodes, rh_plural((uint64_t)machine->measured_nodes), verdict(w).text);
  if (w->after.rows)
    rh_print("90th percentile: %.1f%% before, %.1f%% after.\n", 100 * w->before.p90,
             100 * w->after.p90);
  print_advice(machine);
  return RH_OK;
}

// The machine that is written has seen every row, so another is fitted to judge the method.
static rh_status cross_check(work *w) {
  rh_measurements kept = {0};
  rh_measurements held_back = {0};
  rh_machine config;
  RH_TRY(rh_split_for_validation(&w->cli->arena, &w->rows, &kept, &held_back));
  RH_TRY(rh_calibrate(&w->start, &kept, &config));
  RH_TRY(rh_errors_of(w->base, &held_back, 0, &w->before));
  return rh_errors_of(&config, &held_back, 0, &w->after);
}

// A few rows cannot draw the figures far from the base's.
static const char *remedy(const work *w) {
  if (w->after.rows < 2)
    return "give more sizes, as -b 8 -e 8G -f 2 does";
  return w->parts.count > 1 ? "leave out the runs that are not of one healthy cluster"
                            : "check that the run was healthy";
}

// The fit gives little weight to outliers, so it can miss a whole sweep and keep a good median.
static rh_status judge(work *w) {
  rh_errors errors;
  RH_TRY(rh_errors_of(&w->machine, &w->rows, 0, &errors));
  w->is_poor = errors.median > POOR_ERROR ||
               (w->after.rows >= FEWEST_HELD_BACK && w->after.median > POOR_ERROR);
  for (const part *p = w->parts.items; p < w->parts.items + w->parts.count; p++) {
    const rh_measurements rows = {w->rows.items + p->first, p->count};
    RH_TRY(rh_errors_of(&w->machine, &rows, 0, &errors));
    w->is_poor |= errors.median > POOR_ERROR_OF_PART;
    if (errors.median > POOR_ERROR)
      rh_print_error("%s: the best fit misses these times by a median of %.0f%%\n", p->place,
                     100 * errors.median);
  }
  if (!w->is_poor)
    return RH_OK;
  rh_invocation_note(w->cli, RH_EXIT_INCONCLUSIVE);
  rh_print_error("rehearse: inconclusive: the fit is poor, so %s was not written; %s, or start "
                 "from a --machine that is more like the cluster\n",
                 w->output, remedy(w));
  return RH_OK;
}

static rh_status fit(work *w) {
  rh_invocation *cli = w->cli;
  const char *base = rh_option_value(cli, RH_OPT_MACHINE);
  if (!base || !w->output)
    return RH_FAIL(RH_INVALID_ARGUMENT, "calibrate needs %s; for example: rehearse calibrate %s",
                   base ? "-o, the file to write" : "--machine, the machine to start from",
                   rh_calibrate_command.example);
  RH_TRY(rh_sweep_shape_read(cli, &w->sweeps.given));
  RH_TRY(rh_context_create(&w->context));
  RH_TRY(rh_machine_load(w->context, base, &w->base));
  w->start = *w->base;
  RH_TRY(take_operands(w));
  if (cli->exit != RH_EXIT_AS_EXPECTED || !w->rows.count)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s, so %s was not written",
                   cli->exit ? "not every file could be used" : "there is no row to fit",
                   w->output);
  rh_progress_show("fitting %zu rows", w->rows.count);
  RH_TRY(rh_calibrate(&w->start, &w->rows, &w->machine));
  RH_TRY(cross_check(w));
  RH_TRY(judge(w));
  RH_TRY(make_report(w));
  if (!w->is_poor)
    RH_TRY(write_machine(w));
  return print_report(w);
}

static rh_status calibrate(rh_invocation *cli) {
  work w = {cli, rh_option_value(cli, RH_OPT_OUTPUT), .traces = {cli}};
  const rh_status status = fit(&w);
  json_decref(w.report);
  rh_context_destroy(w.context);
  return status;
}

static const rh_option options[] = {
    {RH_OPT_MACHINE, "BASE", "the preset or machine file to start from"},
    {RH_OPT_OUTPUT, "FILE", "the machine file to write", 'o'},
    RH_SWEEP_OPTIONS,
    {0},
};

const rh_command rh_calibrate_command = {
    .name = "calibrate",
    .operands = "PATH...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .summary = "Fits a machine to the output of nccl-tests, or to profiler traces",
    .example = "logs/*.txt --machine h100 -o cluster.yaml",
    .options = options,
    .run = calibrate,
};

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/destinations.h"
#include "cli/paths.h"
#include "cli/profile_measurements.h"
#include "cli/progress.h"
#include "cli/replace_file.h"
#include "cli/sweep_input.h"
#include "cli/sweep_measurements.h"
#include "cli/table.h"
#include "import/scenario_text.h"
#include "results/statement.h"
#include "sim/calibration.h"
#include "sim/figures.h"
#include "sim/machine_text.h"

#define NAME_ENDING ", calibrated"

typedef struct work {
  rh_invocation *call;
  const char *output;
  rh_context *context;
  const rh_machine *base;
  rh_machine start; // the base, with what the files say of NCCL
  const char *gpu;  // as the first file names it
  rh_measurements rows;
  rh_machine machine;
  rh_errors before, after; // on the rows held back
  json_t *report;
} work;

// Its tuning model changed between 2.20 and 2.28. This is only where the search starts.
static void heed_version(work *w, const char *version) {
  if (version && strncmp(version, "2.", 2) == 0)
    w->start.has_old_tuning = strtol(version + 2, NULL, 10) < 23;
}

// `place` is a file, with its line if it has several sweeps.
static void heed_platform(work *w, const char *place, const char *gpu, const char *nccl_version) {
  if (gpu && w->gpu && strcmp(gpu, w->gpu) != 0)
    rh_print_error("%s: this ran on %s and an earlier sweep on %s, but one machine is fitted to "
                   "both\n",
                   place, gpu, w->gpu);
  w->gpu = w->gpu ? w->gpu : gpu;
  heed_version(w, nccl_version);
}

static rh_status take_sweep(work *w, const char *path, const rh_measured_sweep *sweep) {
  const char *omission, *place;
  rh_text text = {.arena = &w->call->arena};
  rh_text_add(&text, "%s:%u", path, sweep->line);
  RH_TRY(rh_text_finish(&text, &place));
  RH_TRY(rh_sweep_measurements(&w->call->arena, sweep, &w->rows, &omission));
  if (omission)
    rh_print_error("%s: %s\n", place, omission);
  heed_platform(w, place, sweep->gpu, sweep->nccl_version);
  return RH_OK;
}

static rh_status take_file(work *w, const char *path, rh_sweep_shape given) {
  rh_source source;
  rh_nccl_tests tests = {0};
  RH_TRY(rh_source_read(&w->call->arena, path, &source));
  RH_TRY(rh_sweeps_load(w->call, &w->call->arena, &source, given, &tests));
  for (size_t i = 0; i < tests.sweeps.count; i++)
    RH_TRY(take_sweep(w, path, &tests.sweeps.items[i]));
  return RH_OK;
}

// What names no file may name imported runs.
static rh_status take_operand(work *w, const char *operand, rh_sweep_shape given, rh_claims *traces,
                              rh_profiled_jobs *jobs) {
  const size_t known = jobs->count;
  bool is_taken;
  if (rh_is_same_file(operand, w->output))
    return RH_FAIL(RH_INVALID_ARGUMENT, "-o %s would replace one of the measurements", w->output);
  RH_TRY(rh_claim_profiles(traces, operand, &is_taken));
  if (!is_taken && strcmp(operand, "-") != 0 && access(operand, F_OK) != 0)
    RH_TRY(rh_measure_stored_profiles(w->call, operand, jobs));
  return is_taken || jobs->count > known ? RH_OK : take_file(w, operand, given);
}

static rh_status take_operands(work *w, rh_sweep_shape given) {
  rh_invocation *call = w->call;
  rh_claims traces = {call};
  rh_profiled_jobs jobs = {0};
  for (size_t i = 0; i < call->operands.count; i++)
    rh_invocation_report(call, take_operand(w, call->operands.items[i], given, &traces, &jobs));
  for (size_t i = 0; i < traces.files.count; i++)
    RH_TRY(rh_spare_input(call, traces.files.items[i].path));
  RH_TRY(rh_measure_claimed_profiles(&traces, &jobs));
  for (const rh_profiled_job *job = jobs.items; job < jobs.items + jobs.count; job++) {
    heed_platform(w, job->source, job->gpu, job->nccl_version);
    for (size_t i = 0; i < job->rows.count; i++)
      RH_TRY(RH_PUSH(&call->arena, w->rows, job->rows.items[i]));
  }
  return RH_OK;
}

static rh_phrase verdict(const work *w) {
  if (!w->after.rows)
    return rh_phrase_of("There were too few rows to hold any back.");
  return rh_phrase_of(
      "Median error on %zu row%s held back from a trial fit: %.1f%% before, %.1f%% after.",
      w->after.rows, rh_plural(w->after.rows), 100 * w->before.median, 100 * w->after.median);
}

static rh_status write_machine(const work *w) {
  const rh_invocation *call = w->call;
  rh_text text = {.arena = &w->call->arena};
  const char *finished;
  rh_text_add(&text, "# Fitted by `rehearse calibrate` to %zu row%s of:\n", w->rows.count,
              rh_plural(w->rows.count));
  for (size_t i = 0; i < call->operands.count; i++) {
    rh_text_add(&text, "#   ");
    rh_text_add_escaped(&text, call->operands.items[i]);
    rh_text_add(&text, "\n");
  }
  rh_text_add(&text, "# %s\n# A figure with no comment is the base machine's.\nmachine: 1\nname: ",
              verdict(w).text);
  const char *name = w->base->name;
  rh_text_add_yaml(&text,
                   rh_phrase_of("%s%s", name, strstr(name, NAME_ENDING) ? "" : NAME_ENDING).text);
  rh_text_add(&text, "\n");
  rh_machine_add_text(&text, &w->machine, w->base);
  RH_TRY(rh_text_finish(&text, &finished));
  return rh_replace_file(w->output, finished);
}

static json_t *percent(double share) {
  return isfinite(share) ? json_real(round(1e4 * share) / 100) : json_null();
}

static rh_status make_report(work *w) {
  const rh_machine *machine = &w->machine;
  w->report = json_pack(
      "{s:o?, s:I, s:I, s:o, s:o, s:o, s:o, s:i, s:i, s:f, s:i, s:i, s:[]}", "output",
      rh_json_string(w->output), "rows", (json_int_t)w->rows.count, "held_back",
      (json_int_t)w->after.rows, "median_error_before_percent", percent(w->before.median),
      "median_error_percent", percent(w->after.median), "p90_error_before_percent",
      percent(w->before.ninetieth), "p90_error_percent", percent(w->after.ninetieth),
      "gpus_per_node", (int)machine->gpus_per_node, "nic_count", (int)machine->nic_count,
      "nic_bandwidth", machine->nic_bandwidth, "measured_devices", (int)machine->measured_devices,
      "measured_nodes", (int)machine->measured_nodes, "changes");
  RH_TRY(rh_allocated(w->report));
  for (const rh_figure *figure = rh_figures; figure->key; figure++)
    if (rh_figure_of(machine, figure) != rh_figure_of(w->base, figure))
      RH_TRY(rh_json_append(json_object_get(w->report, "changes"),
                            json_pack("{s:s, s:s, s:s}", "figure", rh_figure_name(figure).text,
                                      "before", rh_figure_phrase(w->base, figure).text, "after",
                                      rh_figure_phrase(machine, figure).text)));
  return RH_OK;
}

static rh_status print_report(const work *w) {
  static const char *const keys[] = {"figure", "before", "after", NULL};
  const rh_machine *machine = &w->machine;
  const json_t *changes = json_object_get(w->report, "changes");
  if (w->call->is_json) {
    rh_print_json(w->report);
    return RH_OK;
  }
  if (json_array_size(changes))
    RH_TRY(rh_print_rows("", changes, keys));
  rh_print("\n%s: fitted to %zu row%s, on up to %.0f devices in %.0f node%s.\n%s\n", w->output,
           w->rows.count, rh_plural(w->rows.count), machine->measured_devices,
           machine->measured_nodes, rh_plural((uint64_t)machine->measured_nodes), verdict(w).text);
  if (w->after.rows)
    rh_print("90th percentile: %.1f%% before, %.1f%% after.\n", 100 * w->before.ninetieth,
             100 * w->after.ninetieth);
  if (machine->measured_nodes <= machine->nodes_per_domain)
    rh_print("No run crossed the network, so its figures are still the base machine's.\n");
  else if (machine->measured_nodes <= 2 * machine->nodes_per_domain)
    rh_print("A run on four or more nodes would improve predictions for large jobs.\n");
  return RH_OK;
}

// The machine that is written has seen every row, so another is fitted to judge the method.
static rh_status cross_check(work *w) {
  rh_measurements kept = {0};
  rh_measurements held_back = {0};
  rh_machine trial;
  RH_TRY(rh_hold_back(&w->call->arena, &w->rows, &kept, &held_back));
  RH_TRY(rh_calibrate(&w->start, &kept, &trial));
  RH_TRY(rh_errors_of(w->base, &held_back, 0, &w->before));
  return rh_errors_of(&trial, &held_back, 0, &w->after);
}

static rh_status fit(work *w) {
  rh_invocation *call = w->call;
  const char *base = rh_option_value(call, "machine");
  rh_sweep_shape given;
  if (!base || !w->output)
    return RH_FAIL(RH_INVALID_ARGUMENT, "calibrate needs %s; for example: rehearse calibrate %s",
                   base ? "-o, the file to write" : "--machine, the machine to start from",
                   rh_calibrate_command.example);
  RH_TRY(rh_sweep_shape_read(call, &given));
  RH_TRY(rh_context_create(&w->context));
  RH_TRY(rh_machine_load(w->context, base, &w->base));
  w->start = *w->base;
  RH_TRY(take_operands(w, given));
  if (call->exit != RH_EXIT_AS_EXPECTED || !w->rows.count)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s, so %s was not written",
                   call->exit ? "not every file could be used" : "there is no row to fit",
                   w->output);
  rh_progress_show("fitting %zu rows", w->rows.count);
  RH_TRY(rh_calibrate(&w->start, &w->rows, &w->machine));
  RH_TRY(cross_check(w));
  RH_TRY(make_report(w));
  RH_TRY(write_machine(w));
  if (w->after.median > 0.25)
    rh_print_error("rehearse: the fit is poor; check that the runs are of one healthy cluster, and "
                   "that --machine is like it\n");
  return print_report(w);
}

static rh_status calibrate(rh_invocation *call) {
  work w = {call, rh_option_value(call, "output")};
  const rh_status status = fit(&w);
  json_decref(w.report);
  rh_context_destroy(w.context);
  return status;
}

static const rh_option options[] = {
    {"machine", "BASE", "the preset or machine file to start from"},
    {"output", "FILE", "the machine file to write", 'o'},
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

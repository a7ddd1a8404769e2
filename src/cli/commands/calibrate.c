#include <math.h>

#include "base/atomic_write.h"
#include "calibrate/calibrate.h"
#include "cli/commands/commands.h"
#include "cli/options/bench_options.h"
#include "cli/print/table.h"
#include "import/nccl_topology/machine.h"
#include "sim/machine/parameters.h"

static json_t *percent(double share) {
  return isfinite(share) ? json_real(round(1e4 * share) / 100) : json_null();
}

static rh_status make_report(const rh_calibrate_options *options, const rh_machine_fit *fit,
                             json_t **report) {
  const rh_machine *machine = &fit->machine;
  *report = json_pack(
      "{s:o?, s:I, s:I, s:o, s:o, s:o, s:o, s:i, s:i, s:f, s:i, s:i, s:[]}", "output",
      fit->is_poor ? NULL : rh_json_string(options->output), "rows", (json_int_t)fit->row_count,
      "held_back", (json_int_t)fit->after.rows, "median_error_before_percent",
      percent(fit->before.median), "median_error_percent", percent(fit->after.median),
      "p90_error_before_percent", percent(fit->before.p90), "p90_error_percent",
      percent(fit->after.p90), "gpus_per_node", (int)machine->gpus_per_node, "nic_count",
      (int)machine->nic_count, "nic_bandwidth", machine->nic_bandwidth, "measured_devices",
      (int)machine->measured_devices, "measured_nodes", (int)machine->measured_nodes, "changes");
  RH_TRY(rh_allocated(*report));
  for (const rh_parameter *parameter = rh_parameters; parameter->key; parameter++)
    if (!rh_parameter_is_range(parameter) &&
        rh_parameter_of(machine, parameter) != rh_parameter_of(options->base, parameter))
      RH_TRY(
          rh_json_append(json_object_get(*report, "changes"),
                         json_pack("{s:s, s:s, s:s}", "figure", rh_parameter_name(parameter).text,
                                   "before", rh_format_parameter(options->base, parameter).text,
                                   "after", rh_format_parameter(machine, parameter).text)));
  return RH_OK;
}

static void print_ranges(const rh_machine *base, const rh_machine *machine) {
  static const char *const names[RH_RANGE_KIND_COUNT] = {
      [RH_RANGE_NVLINK_SMALL] = "small transfers over NVLink",
      [RH_RANGE_NVLINK_LARGE] = "large transfers over NVLink",
      [RH_RANGE_NETWORK_SMALL] = "small transfers across nodes",
      [RH_RANGE_NETWORK_LARGE] = "large transfers across nodes",
      [RH_RANGE_NETWORK_ALL_TO_ALL] = "all-to-alls across nodes"};
  for (rh_range_kind kind = 0; kind < RH_RANGE_KIND_COUNT; kind++)
    if (names[kind] && machine->range_low[kind] != base->range_low[kind])
      rh_print("At this scale, %s likely take %.2f to %.2f times the prediction.\n", names[kind],
               machine->range_low[kind], machine->range_high[kind]);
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

static rh_status print_report(const rh_calibrate_options *options, const rh_machine_fit *fit,
                              const json_t *report) {
  static const char *const keys[] = {"figure", "before", "after", NULL};
  const rh_machine *machine = &fit->machine;
  const json_t *changes = json_object_get(report, "changes");
  if (fit->is_poor) {
    rh_print("%s\n", rh_format_fit_errors(fit).text);
    return RH_OK;
  }
  if (json_array_size(changes))
    RH_TRY(rh_print_rows("", changes, keys));
  rh_print("\n%s: fitted to %zu row%s, on up to %.0f devices in %.0f node%s.\n%s\n",
           options->output, fit->row_count, rh_plural(fit->row_count), machine->measured_devices,
           machine->measured_nodes, rh_plural((uint64_t)machine->measured_nodes),
           rh_format_fit_errors(fit).text);
  if (fit->after.rows)
    rh_print("90th percentile: %.1f%% before, %.1f%% after.\n", 100 * fit->before.p90,
             100 * fit->after.p90);
  print_ranges(options->base, machine);
  print_advice(machine);
  return RH_OK;
}

// A few rows cannot draw the parameters far from the base's.
static const char *remedy(const rh_machine_fit *fit) {
  if (fit->after.rows < 2)
    return "give more sizes, as -b 8 -e 8G -f 2 does";
  return fit->part_count > 1 ? "leave out the runs that are not of one healthy cluster"
                             : "check that the run was healthy";
}

static rh_status fit_and_write(rh_invocation *cli, const rh_calibrate_options *options,
                               json_t **report) {
  rh_machine_fit fit;
  const char *text;
  RH_TRY(rh_calibrate_files(rh_invocation_store(cli), options, &fit));
  RH_TRY(make_report(options, &fit, report));
  if (fit.is_poor) {
    rh_invocation_note(cli, RH_EXIT_INCONCLUSIVE);
    rh_print_error("rehearse: inconclusive: the fit is poor, so %s was not written; %s, or start "
                   "from a --machine that is more like the cluster\n",
                   options->output, remedy(&fit));
  } else {
    RH_TRY(rh_machine_fit_write(&cli->arena, options, &fit, &text));
    RH_TRY(rh_replace_file(options->output, text));
  }
  if (!cli->is_json)
    return print_report(options, &fit, *report);
  rh_print_json(*report);
  return RH_OK;
}

static rh_status calibrate(rh_invocation *cli) {
  const char *base = rh_option_value(cli, RH_OPT_MACHINE);
  rh_calibrate_options options = {.paths = {cli->operands.items, cli->operands.count},
                                  .output = rh_option_value(cli, RH_OPT_OUTPUT),
                                  .listener = rh_invocation_listener(cli)};
  rh_context *context;
  json_t *report = NULL;
  if (!base || !options.output)
    return RH_FAIL(RH_INVALID_ARGUMENT, "calibrate needs %s; for example: rehearse calibrate %s",
                   base ? "-o, the file to write" : "--machine, the machine to start from",
                   rh_calibrate_command.example);
  if (strcmp(options.output, "-") == 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "-o -: the results take standard output; name a file");
  RH_TRY(rh_sweep_shape_read(cli, &options.given));
  RH_TRY(rh_context_create(&context));
  rh_context_accept_topologies(context);
  rh_status status = rh_machine_load(context, base, &options.base);
  if (!rh_failed(status))
    status = fit_and_write(cli, &options, &report);
  json_decref(report);
  rh_context_destroy(context);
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

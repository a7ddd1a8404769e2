#include <stdlib.h>

#include "backends/dispatch/dispatch.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/advice.h"
#include "cli/options/bench_options.h"
#include "cli/options/option_effects.h"
#include "cli/options/parameter_sweep.h"
#include "cli/print/bench_table.h"
#include "cli/print/progress.h"
#include "cli/print/run.h"
#include "record/machine_json.h"
#include "record/record.h"
#include "scenario/scenario.h"
#include "store/extrapolation.h"
#include "sweep/members.h"
#include "workloads/bench/run_key.h"
#include "workloads/bench/scenario.h"
#include "workloads/bench/timing.h"

typedef struct bench {
  rh_invocation *cli;
  rh_bench_setup setup;
  rh_run_setup run;
  rh_bench_table table;
  rh_context *context; // the machine's
  const rh_machine *machine;
  json_t *description; // NULL unless the machine is simulated
  bool has_stopped;
} bench;

// One row, as it is measured.
typedef struct measured_size {
  rh_measured_row row;
  rh_arena arena;
  rh_bench_handles handles;
  rh_scenario *scenario;
  rh_context *context;
  rh_job *job;
  rh_run_report report;
  rh_measurement_record measurement;
  rh_uuid id;
} measured_size;

static rh_status simulate_layout(bench *b) {
  rh_measured_sweep *sweep = &b->setup.sweep;
  rh_sweep_shape *shape = &sweep->shape;
  const rh_machine *machine = b->machine;
  const double per_node = machine->gpus_in_use > 0 ? machine->gpus_in_use : machine->gpus_per_node;
  shape->gpus_per_node = RH_MIN_OF((uint32_t)per_node, shape->ranks);
  shape->gpus_per_thread = RH_MIN_OF((uint32_t)machine->gpus_per_thread, shape->gpus_per_node);
  sweep->clock = RH_CLOCK_SIMULATED;
  b->setup.checks = false;
  sweep->algorithm =
      machine->forced.algorithm ? rh_algorithm_name(machine->forced.algorithm) : NULL;
  sweep->protocol = machine->forced.protocol ? rh_protocol_name(machine->forced.protocol) : NULL;
  RH_TRY(rh_machine_json(machine, &b->description));
  b->table.machine_name = machine->name;
  b->table.is_beyond_measured_scale = rh_is_beyond_measured_scale(b->description, shape->ranks);
  return RH_OK;
}

// The runs are filed under what the backend really does.
static rh_status fit_layout_to_backend(bench *b) {
  const rh_run_setup *run = &b->run;
  const rh_backend_entry *backend = run->backends.items[0];
  rh_measured_sweep *sweep = &b->setup.sweep;
  rh_sweep_shape *shape = &sweep->shape;
  rh_machine_use use = run->use;
  use.gpus_per_node = shape->gpus_per_node;
  use.gpus_per_thread = shape->gpus_per_thread;
  RH_TRY(rh_context_create(&b->context));
  RH_TRY(rh_run_setup_machine(run, b->context, NULL, NULL, use, &b->machine));
  if (rh_backend_has(backend, RH_SIMULATES))
    return simulate_layout(b);
  if (shape->gpus_per_thread > 1)
    rh_print_error(
        "rehearse: on %s each GPU has a host thread of its own; the %u share a process\n",
        backend->name, shape->gpus_per_thread);
  shape->gpus_per_thread = 1;
  if (!rh_backend_has(backend, RH_NEEDS_GPUS))
    return RH_OK;
  sweep->algorithm =
      run->method.algorithm ? rh_algorithm_name(run->method.algorithm) : getenv("NCCL_ALGO");
  sweep->protocol =
      run->method.protocol ? rh_protocol_name(run->method.protocol) : getenv("NCCL_PROTO");
  if (!run->launcher && shape->gpus_per_node && shape->gpus_per_node < shape->ranks)
    return RH_FAIL(RH_UNAVAILABLE,
                   "the nccl backend is unavailable: %u devices with --gpus-per-node %u need "
                   "several hosts; start it under mpirun or srun",
                   shape->ranks, shape->gpus_per_node);
  shape->gpus_per_node = run->launcher ? shape->gpus_per_node : shape->ranks;
  return RH_OK;
}

static rh_status run_row(const bench *b, measured_size *m) {
  const rh_bench_setup *setup = &b->setup;
  RH_TRY(rh_bench_scenario_create(setup, &m->row, &m->scenario, &m->handles));
  RH_TRY(rh_context_create(&m->context));
  RH_TRY(rh_scenario_build(m->scenario, m->context, NULL, 0, &m->job));
  rh_run_setup run = b->run;
  // The times come from whole devices' ops, of which a sample must hold at least one's.
  const rh_bench_counts counts = rh_bench_counts_of(setup);
  run.options.record_all |=
      setup->warmups + (counts.launches + 1) * counts.calls_in_launch > RH_OP_ROWS / 5;
  // As in nccl-tests, the calls of a group all write one buffer, and what NCCL cannot do in place
  // is timed in place all the same.
  run.options.skips_races |= setup->sweep.method.aggregated > 0 ||
                             !rh_benchmarks[setup->sweep.shape.collective].checks_in_place;
  RH_TRY(rh_dispatch_run(
      run.backends.items[0],
      &(rh_prepared_run){&run, m->scenario, .job = m->job, .machine = b->machine}, &m->report));
  return rh_advise_result(m->report.result);
}

static rh_status record_row(const bench *b, measured_size *m, const rh_algorithm_use *use) {
  const rh_run_setup *setup = &b->run;
  const rh_short_string scenario = rh_measured_scenario(&b->setup.sweep);
  rh_result kept = *m->report.result;
  if (!setup->options.record_all) {
    kept.ops.count = kept.buffers.count = 0;
    kept.answers = NULL;
  }
  RH_TRY(rh_measurement_of(&b->setup.sweep, &m->row, &m->measurement));
  m->measurement.algorithm = use ? use->algorithm : NULL;
  m->measurement.protocol = use ? use->protocol : NULL;
  rh_run_record record = {.scenario = scenario.text,
                          .source = m->scenario->document.source,
                          .source_size = m->scenario->document.size,
                          .environment = m->report.environment,
                          .result = &kept,
                          .measurement = &m->measurement};
  return rh_record_prepared_run(&b->cli->store, &(rh_prepared_run){setup, .machine = b->machine},
                                m->report.backend, record, &m->id);
}

static void report_fault(const measured_size *m, const char *kind, const char *message) {
  rh_print_error("rehearse: at %llu bytes on %s: %s: ", (unsigned long long)m->row.bytes,
                 m->report.backend->name, kind);
  rh_print_message(rh_print_error, message);
}

static void report_faults(const measured_size *m) {
  const rh_result *result = m->report.result;
  if (result->message)
    report_fault(m, rh_outcome_name(result->outcome), result->message);
  for (size_t i = 0; i < result->findings.count; i++)
    report_fault(m, rh_finding_kind_name(result->findings.items[i].kind),
                 result->findings.items[i].message);
}

// Under -C a row has the host's time, whatever decides the run's.
static void take_range_of_host(const rh_machine *machine, rh_timing *timing) {
  timing->time_low_us = timing->time_us * machine->range_low[RH_RANGE_HOST];
  timing->time_high_us = timing->time_us * machine->range_high[RH_RANGE_HOST];
}

static rh_status measure(bench *b, measured_size *m) {
  RH_TRY(run_row(b, m));
  const rh_result *result = m->report.result;
  const rh_algorithm_use *use = rh_bench_algorithm(&m->handles, result);
  b->setup.sweep.backend = m->report.backend->name;
  b->setup.sweep.clock = result->clock;
  // What stopped this size would stop the next.
  b->has_stopped = result->outcome != RH_OUTCOME_COMPLETED;
  rh_invocation_note(b->cli, rh_exit_of(result));
  report_faults(m);
  m->row.out_of_place = m->row.in_place = RH_NO_TIMING;
  if (!b->has_stopped)
    RH_TRY(rh_bench_time_row(&m->arena, &b->setup, &m->handles, result, &m->row));
  if (!b->has_stopped && result->answers && b->setup.sweep.method.is_cpu_time) {
    take_range_of_host(b->machine, &m->row.out_of_place);
    take_range_of_host(b->machine, &m->row.in_place);
  }
  if (m->row.bytes || b->has_stopped)
    RH_TRY(record_row(b, m, use));
  return b->has_stopped ? RH_OK : rh_bench_table_add(&b->table, &m->row, m->id.text, use);
}

static rh_status sweep_sizes(bench *b) {
  RH_TRY(fit_layout_to_backend(b));
  RH_TRY(rh_invocation_open_store(b->cli, RH_STORE_WRITE));
  for (size_t i = 0; i < b->setup.sweep.rows.count && !b->has_stopped; i++) {
    measured_size m = {b->setup.sweep.rows.items[i]};
    rh_progress_show("%zu/%zu: timing %s of %s", i + 1, b->setup.sweep.rows.count,
                     rh_benchmarks[b->setup.sweep.shape.collective].name,
                     rh_format_size((double)m.row.bytes).text);
    const rh_status status = measure(b, &m);
    json_decref(m.measurement.parameters);
    json_decref(m.report.environment);
    rh_result_destroy(m.report.result);
    rh_context_destroy(m.context);
    rh_scenario_destroy(m.scenario);
    rh_arena_free(&m.arena);
    RH_TRY(status);
  }
  if (!b->has_stopped)
    rh_bench_table_end(&b->table);
  rh_print_scale(b->description, b->setup.sweep.shape.ranks,
                 b->cli->is_json ? rh_print_error : rh_print, b->cli->is_json ? "rehearse:" : "#");
  return RH_OK;
}

static rh_status sweep_member(rh_invocation *cli, const rh_bench_setup *setup,
                              const rh_combination *member) {
  bench b = {cli, *setup, member->setup,
             .table = {&b.setup,
                       &b.run,
                       cli->is_json,
                       {.arena = &cli->arena},
                       .member = *member->label ? member->label : NULL}};
  const rh_status status = sweep_sizes(&b);
  json_decref(b.description);
  rh_context_destroy(b.context);
  return status;
}

static rh_status lead(rh_invocation *cli, const rh_mpi *launcher) {
  rh_sweep sweep = {0};
  rh_bench_setup setup;
  rh_axes axes;
  RH_TRY(rh_bench_setup_read(cli, launcher, &sweep.setup, &setup));
  setup.is_real = rh_run_setup_has_backend(&sweep.setup, RH_IS_REAL);
  RH_TRY(rh_parameter_sweep_read(cli, &sweep.paths, &sweep.axes));
  RH_TRY(rh_sweep_axes_of(&cli->arena, &sweep, NULL, &axes));
  do {
    rh_combination member;
    RH_TRY(rh_combine(&cli->arena, &sweep.setup, &axes, &member));
    RH_TRY(sweep_member(cli, &setup, &member));
  } while (rh_axes_advance(&axes));
  return RH_OK;
}

static rh_status run(rh_invocation *cli) {
  return rh_run_on_all_ranks(cli, lead, NULL);
}

const rh_command rh_bench_command = {
    .name = "bench",
    .operands = "COLLECTIVE",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Times one collective over a range of sizes, as nccl-tests does",
    .example = "all_reduce --devices 16 --backend sim -b 8 -e 1G -f 2",
    .options = rh_bench_options,
    .check_options = rh_check_bench_options,
    .run = run,
};

#include "base/atomic_write.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/output_paths.h"
#include "cli/options/plan_options.h"
#include "cli/print/layouts.h"
#include "cli/print/progress.h"
#include "planner/layout_record.h"
#include "record/machine_json.h"

typedef struct plan {
  rh_invocation *cli;
  rh_plan_setup setup;
  rh_target target;
  rh_cpu *cpu;
  rh_ranking ranking;
  json_t *rows;
} plan;

// The best is recorded last, so that `show` finds it.
static rh_status record_layouts(plan *p) {
  RH_TRY(rh_allocated(p->rows = json_array()));
  for (size_t i = p->ranking.count; i-- > 0;) {
    rh_ranked *layout = &p->ranking.items[i];
    json_t *row = NULL;
    rh_progress_show("%zu/%zu: recording", p->ranking.count - i, p->ranking.count);
    if (!layout->trial)
      RH_TRY(rh_trial_of_step(&p->target, &layout->step, &layout->trial));
    const rh_status status =
        rh_record_layout(&p->cli->store, layout, rh_option_value(p->cli, RH_OPT_TAG), i == 0, &row);
    const bool is_kept = json_array_insert_new(p->rows, 0, row) == 0;
    RH_TRY(status);
    if (!is_kept)
      return RH_OUT_OF_MEMORY;
    if (i == 0)
      break;
    rh_trial_destroy(layout->trial);
    layout->trial = NULL;
  }
  return RH_OK;
}

static void report_none_fits(plan *p) {
  const rh_ranked *smallest = &p->ranking.smallest;
  rh_print_error("rehearse: no layout fits in %s; the smallest needs %s, with %s\n",
                 rh_format_size(p->target.machine->memory).text,
                 rh_format_size((double)smallest->memory.total).text,
                 rh_format_layout(&smallest->step.layout).text);
  rh_invocation_note(p->cli, RH_EXIT_UNEXPECTED);
}

static rh_status print_text(const plan *p, size_t valid_layouts) {
  json_t *machine;
  RH_TRY(rh_machine_json(p->target.machine, &machine));
  const rh_status status =
      rh_print_layouts(p->rows, p->target.machine->name, machine, valid_layouts);
  json_decref(machine);
  return status;
}

static rh_status print_and_write(plan *p, size_t valid_layouts) {
  const rh_ranked *best = p->ranking.items;
  const char *output = rh_option_value(p->cli, RH_OPT_OUTPUT);
  for (size_t i = 0; p->cli->is_json && i < json_array_size(p->rows); i++)
    rh_print_json(json_array_get(p->rows, i));
  if (!p->cli->is_json)
    RH_TRY(print_text(p, valid_layouts));
  if (!best->fits)
    report_none_fits(p);
  if (!output)
    return RH_OK;
  RH_TRY(rh_replace_file(output, best->trial->scenario->document.source));
  if (!p->cli->is_json)
    rh_print("\nwrote its scenario to %s\n", output);
  return RH_OK;
}

static rh_status make_plan(plan *p) {
  rh_invocation *cli = p->cli;
  rh_cpu_options cores;
  RH_TRY(rh_plan_setup_read(cli, &p->setup));
  RH_TRY(rh_target_open(&p->target, rh_option_value(cli, RH_OPT_MACHINE)));
  rh_target_place(&p->target, p->setup.space.step.workload.devices);
  if (p->setup.space.step.workload.precision == RH_LLM_FP8 && p->target.machine->rates.f8 <= 1)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "--precision fp8: the machine %s has no faster rate for it (rates.f8 is %g)",
                   p->target.machine->name, p->target.machine->rates.f8);
  rh_layouts layouts = {0};
  RH_TRY(rh_space_list(&cli->arena, &p->setup.space, &layouts));
  const char *inputs[] = {p->setup.model_path, rh_option_value(cli, RH_OPT_FRAMEWORK)};
  RH_TRY(rh_check_output(cli, RH_OPT_OUTPUT, inputs, RH_LENGTH(inputs)));
  RH_TRY(rh_cpu_options_from_environment(&cores));
  RH_TRY(rh_cpu_create(cores, &p->cpu));
  RH_TRY(rh_invocation_open_store(cli, RH_STORE_WRITE));
  RH_TRY(rh_rank_layouts(&(rh_ranking_request){&p->setup.space.step, &layouts, &p->target,
                                               p->setup.top, p->cpu, rh_invocation_listener(cli)},
                         &p->ranking));
  RH_TRY(record_layouts(p));
  return print_and_write(p, layouts.count);
}

static rh_status run(rh_invocation *cli) {
  plan p = {cli};
  const rh_status status = make_plan(&p);
  json_decref(p.rows);
  rh_ranking_release(&p.ranking);
  rh_cpu_destroy(p.cpu);
  rh_target_close(&p.target);
  return status;
}

const rh_command rh_plan_command = {
    .name = "plan",
    .operands = "",
    .summary = "Finds the fastest layout for training a language model",
    .example = RH_PLAN_EXAMPLE,
    .options = rh_plan_options,
    .run = run,
};

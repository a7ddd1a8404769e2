#include "cli/options/shrink_flag.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/atomic_write.h"
#include "base/paths.h"
#include "base/units.h"
#include "cli/options/output_paths.h"
#include "cli/print/escape.h"
#include "cli/print/output.h"
#include "cli/print/progress.h"
#include "runtime/job/job.h"
#include "runtime/run_mode.h"
#include "shrink/shrink.h"

enum {
  DEFAULT_SECONDS = 30,
  FEWEST_SCHEDULES = 1000, // that the search of a candidate may take
  MOST_LINES_SHOWN = 12,
  MOST_BYTES_HELD = 1 << 20 // past which a candidate's run holds only the values that matter
};

typedef struct errand {
  const rh_run_config *config;
  rh_assumptions assumptions;       // under which it failed
  const rh_backend_choice *backend; // or NULL, to search
  bool needs_all_values;
  rh_search_options search;
  RH_VECTOR(rh_override) overrides;
} errand;

static rh_status check_order(const rh_run_plan *plan) {
  if (plan->paths.count > 1)
    return RH_FAIL(RH_INVALID_ARGUMENT, "it takes one scenario, and there are %zu",
                   plan->paths.count);
  bool is_virtual = false;
  for (size_t i = 0; i < plan->backends.count; i++)
    is_virtual |= plan->backends.items[i]->create != NULL;
  if (!is_virtual)
    return RH_FAIL(
        RH_INVALID_ARGUMENT,
        "a real backend cannot tell one hang from another; add mock or sim to --backend");
  return RH_OK;
}

rh_status rh_shrink_order_read(rh_invocation *cli, const rh_run_plan *plan,
                               rh_shrink_order *order) {
  *order = (rh_shrink_order){rh_option_value(cli, RH_OPT_SHRINK), DEFAULT_SECONDS * RH_SECOND};
  if (!order->path && rh_option_value(cli, RH_OPT_SHRINK_BUDGET))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--shrink-budget needs --shrink OUT.yaml");
  RH_TRY(rh_option_time(cli, RH_OPT_SHRINK_BUDGET, &order->budget));
  if (order->path)
    RH_TRY(rh_option_blame(check_order(plan), RH_OPT_SHRINK, order->path));
  return rh_check_output(cli, RH_OPT_SHRINK, plan->paths.items, plan->paths.count);
}

static bool is_bulky(const rh_job *job) {
  double bytes = 0;
  for (size_t i = 0; i < job->buffers.count; i++)
    bytes += job->buffers.items[i]->total_bytes;
  return bytes > MOST_BYTES_HELD;
}

// A scenario has no way to put figures of its own over a machine's file.
static bool needs_machine_option(const errand *e) {
  return e->config->plan->machine &&
         rh_machine_has_own_parameters(rh_node_get(e->config->scenario->document.root, "machine"));
}

static rh_status test_by_run(void *state, const rh_scenario *candidate, rh_job *job,
                             rh_limits limits, rh_result **result) {
  const errand *e = state;
  rh_run_plan plan = *e->config->plan;
  const rh_machine *machine;
  rh_real_report report;
  plan.machine = needs_machine_option(e) ? plan.machine : NULL;
  plan.options.limits = limits;
  const rh_run_mode light = {job->assumptions, RH_PAYLOAD_OBSERVED};
  if (!e->needs_all_values && is_bulky(job))
    plan.options.run_mode = &light;
  RH_TRY(rh_run_plan_machine(&plan, job->context, &candidate->document, &job->constants, plan.use,
                             &machine));
  RH_TRY(rh_backend_run(e->backend, machine, rh_run_plan_prepare(&plan, candidate, job), NULL,
                        &report));
  *result = report.result;
  return RH_OK;
}

static rh_status test_by_search(void *state, const rh_scenario *candidate, rh_job *job,
                                rh_limits limits, rh_result **result) {
  (void)candidate;
  rh_search_options options = ((const errand *)state)->search;
  rh_search *search;
  options.limits = limits;
  if (limits.time && (!options.budget || limits.time < options.budget))
    options.budget = limits.time;
  RH_TRY(rh_search_job(job, &options, &search));
  if (search->verdict == RH_FAILS) {
    *result = search->witness.result;
    search->witness.result = NULL;
  }
  rh_search_destroy(search);
  return RH_OK;
}

// The new file may lie elsewhere, so a machine's file gets its full path.
static rh_status override_machine(errand *e, const char **file) {
  const rh_document *document = &e->config->scenario->document;
  const rh_node *node = rh_node_get(document->root, "machine");
  const char *given = e->config->plan->machine;
  const char *name = given ? given : node && node->form == RH_SCALAR ? node->text : NULL;
  char path[PATH_MAX];
  char full[PATH_MAX];
  if (!name || needs_machine_option(e))
    return RH_OK;
  snprintf(path, sizeof path, "%.*s%s",
           given || *name == '/' ? 0 : rh_folder_length(document->path), document->path, name);
  if (!rh_machine_is_preset(name) && realpath(path, full))
    RH_TRY(rh_arena_keep(&e->config->cli->arena, full, file));
  return RH_PUSH(&e->config->cli->arena, e->overrides,
                 (rh_override){NULL, "machine", *file ? *file : name});
}

static rh_status override_assumptions(errand *e) {
  rh_arena *arena = &e->config->cli->arena;
  const rh_node *written = rh_node_get(e->config->scenario->document.root, "assume");
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++) {
    rh_override override = {"assume", rh_assumption_name(a)};
    RH_TRY(rh_arena_keep(arena, rh_format_assumption(&e->assumptions, a).text, &override.value));
    if (rh_node_get(written, override.key) ||
        e->assumptions.values[a] != rh_default_assumptions().values[a])
      RH_TRY(RH_PUSH(arena, e->overrides, override));
  }
  return RH_OK;
}

static rh_status gather_overrides(errand *e) {
  const char *machine_file = NULL;
  for (size_t i = 0; i < e->config->setting_count; i++)
    RH_TRY(RH_PUSH(
        &e->config->cli->arena, e->overrides,
        (rh_override){"params", e->config->settings[i].name, e->config->settings[i].value}));
  RH_TRY(override_assumptions(e));
  RH_TRY(override_machine(e, &machine_file));
  return rh_check_output_apart(e->config->cli, RH_OPT_SHRINK, &machine_file, 1);
}

// With what a scenario file has no key for.
static rh_string_builder command_of(const errand *e) {
  static const rh_option_id options[] = {RH_OPT_SEED, RH_OPT_ALGORITHM, RH_OPT_PROTOCOL,
                                         RH_OPT_MACHINE};
  rh_string_builder command = {.arena = &e->config->cli->arena};
  rh_append(&command, "rehearse %s", e->backend ? "run" : "check");
  if (e->backend && strcmp(e->backend->name, "mock") != 0)
    rh_append(&command, " --backend %s", e->backend->name);
  if (rh_option_value(e->config->cli, RH_OPT_NO_RACES))
    rh_append(&command, " --no-races");
  for (size_t i = 0; i < RH_LENGTH(options); i++) {
    const char *value = rh_option_value(e->config->cli, options[i]);
    if (!value || (options[i] == RH_OPT_MACHINE && !needs_machine_option(e)))
      continue;
    rh_append(&command, " --%s", rh_option_name(options[i]));
    rh_append_word(&command, value);
  }
  return command;
}

static void tell(const errand *e, const rh_shrunk *shrunk, const char *command) {
  rh_print_error("wrote %s: %s, after %" PRIu64 " runs\n", e->config->shrink->path,
                 shrunk->is_minimal ? "minimal" : "not minimal, since --shrink-budget ran out",
                 shrunk->candidates);
  const char *joint = " ";
  for (size_t i = 0; i < shrunk->counts.count; i++) {
    const rh_shrink_count *count = &shrunk->counts.items[i];
    if (count->before == count->after)
      continue;
    rh_print_error("%s %ss %" PRIu64 " -> %" PRIu64, joint, count->noun, count->before,
                   count->after);
    joint = ",";
  }
  if (*joint == ',')
    rh_print_error("\n");
  if (shrunk->lines.count && shrunk->lines.count <= MOST_LINES_SHOWN) {
    rh_print_error("  its thunks come from line%s", rh_plural(shrunk->lines.count));
    for (size_t i = 0; i < shrunk->lines.count; i++)
      rh_print_error("%s %u", i ? "," : "", shrunk->lines.items[i]);
    rh_print_error("\n");
  }
  rh_print_error("  to see the failure: %s\n", command);
}

static rh_status write_shrunk(errand *e) {
  rh_string_builder text = command_of(e);
  const char *command;
  RH_TRY(rh_string_finish(&text, &command));
  const rh_short_string description =
      rh_format("Shrunk from a larger scenario. '%s' shows the failure.", command);
  rh_shrunk shrunk;
  RH_TRY(gather_overrides(e));
  const rh_shrink_options options = {.test = e->backend ? test_by_run : test_by_search,
                                     .state = e,
                                     .budget = e->config->shrink->budget,
                                     .limits = e->config->plan->options.limits,
                                     .overrides = e->overrides.items,
                                     .override_count = e->overrides.count,
                                     .description = description.text};
  const rh_status status =
      rh_shrink(e->config->scenario, &options, &e->config->cli->arena, &shrunk);
  if (rh_failed(status))
    return RH_PREFIX(status, "cannot shrink %s: ", e->config->scenario->document.path);
  RH_TRY(rh_replace_file(e->config->shrink->path, shrunk.text));
  rh_append_path(&text, e->config->shrink->path);
  RH_TRY(rh_string_finish(&text, &command));
  tell(e, &shrunk, command);
  return RH_OK;
}

static void carry_out(errand e) {
  if (!e.config->shrink->path)
    return;
  rh_progress_show("shrinking %s", e.config->scenario->name);
  rh_invocation_report(e.config->cli, write_shrunk(&e));
  e.config->shrink->path = NULL;
}

void rh_shrink_run(const rh_run_config *config, const rh_backend_choice *backend,
                   rh_outcome outcome) {
  // An error may be an overflow in any buffer's values.
  carry_out((errand){config, config->job->assumptions, backend, outcome == RH_OUTCOME_ERROR});
}

void rh_shrink_search(const rh_run_config *config, const rh_search_options *options,
                      uint64_t schedules, const rh_witness *witness) {
  errand e = {config, witness->schedule.assumptions, .search = *options};
  e.search.skips_harsher = true;
  e.search.most_schedules = RH_MAX_OF(FEWEST_SCHEDULES, 4 * schedules);
  carry_out(e);
}

void rh_shrink_order_close(const rh_invocation *cli, const rh_shrink_order *order) {
  if (order->path && cli->exit != RH_EXIT_BAD_INPUT)
    rh_print_error("rehearse: there is no failure to shrink, so %s was not written\n", order->path);
}

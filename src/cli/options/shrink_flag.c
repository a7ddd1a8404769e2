#include "cli/options/shrink_flag.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/atomic_write.h"
#include "base/units.h"
#include "cli/options/output_paths.h"
#include "cli/paths.h"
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
  const rh_trial *trial;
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

rh_status rh_shrink_order_read(rh_invocation *call, const rh_run_plan *plan,
                               rh_shrink_order *order) {
  *order = (rh_shrink_order){rh_option_value(call, "shrink"), DEFAULT_SECONDS * RH_SECOND};
  if (!order->path && rh_option_value(call, "shrink-budget"))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--shrink-budget needs --shrink OUT.yaml");
  RH_TRY(rh_option_time(call, "shrink-budget", &order->budget));
  if (order->path)
    RH_TRY(rh_option_blame(check_order(plan), "shrink", order->path));
  return rh_check_output(call, "shrink", plan->paths.items, plan->paths.count);
}

static bool is_bulky(const rh_job *job) {
  double bytes = 0;
  for (size_t i = 0; i < job->buffers.count; i++)
    bytes += job->buffers.items[i]->total_bytes;
  return bytes > MOST_BYTES_HELD;
}

// A scenario has no way to put figures of its own over a machine's file.
static bool needs_machine_option(const errand *e) {
  return e->trial->plan->machine &&
         rh_machine_has_own_figures(rh_node_get(e->trial->scenario->document.root, "machine"));
}

static rh_status test_by_run(void *state, const rh_scenario *candidate, rh_job *job,
                             rh_limits limits, rh_result **result) {
  const errand *e = state;
  rh_run_plan plan = *e->trial->plan;
  const rh_machine *machine;
  rh_real_report report;
  plan.machine = needs_machine_option(e) ? plan.machine : NULL;
  plan.options.limits = limits;
  const rh_experiment light = {job->assumptions, RH_HOLD_OBSERVED};
  if (!e->needs_all_values && is_bulky(job))
    plan.options.experiment = &light;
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
  const rh_document *document = &e->trial->scenario->document;
  const rh_node *node = rh_node_get(document->root, "machine");
  const char *given = e->trial->plan->machine;
  const char *name = given ? given : node && node->form == RH_SCALAR ? node->text : NULL;
  char path[PATH_MAX];
  char full[PATH_MAX];
  if (!name || needs_machine_option(e))
    return RH_OK;
  snprintf(path, sizeof path, "%.*s%s",
           given || *name == '/' ? 0 : rh_folder_length(document->path), document->path, name);
  if (!rh_machine_is_preset(name) && realpath(path, full))
    RH_TRY(rh_arena_keep(&e->trial->call->arena, full, file));
  return RH_PUSH(&e->trial->call->arena, e->overrides,
                 (rh_override){NULL, "machine", *file ? *file : name});
}

static rh_status override_assumptions(errand *e) {
  rh_arena *arena = &e->trial->call->arena;
  const rh_node *written = rh_node_get(e->trial->scenario->document.root, "assume");
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++) {
    rh_override override = {"assume", rh_assumption_name(a)};
    RH_TRY(rh_arena_keep(arena, rh_assumption_phrase(&e->assumptions, a).text, &override.value));
    if (rh_node_get(written, override.key) ||
        e->assumptions.values[a] != rh_default_assumptions().values[a])
      RH_TRY(RH_PUSH(arena, e->overrides, override));
  }
  return RH_OK;
}

static rh_status gather_overrides(errand *e) {
  const char *machine_file = NULL;
  for (size_t i = 0; i < e->trial->setting_count; i++)
    RH_TRY(
        RH_PUSH(&e->trial->call->arena, e->overrides,
                (rh_override){"params", e->trial->settings[i].name, e->trial->settings[i].value}));
  RH_TRY(override_assumptions(e));
  RH_TRY(override_machine(e, &machine_file));
  return rh_check_output_apart(e->trial->call, "shrink", &machine_file, 1);
}

// With what a scenario file has no key for.
static rh_text command_of(const errand *e) {
  static const char *const options[] = {"seed", "algorithm", "protocol", "machine"};
  rh_text command = {.arena = &e->trial->call->arena};
  rh_text_add(&command, "rehearse %s", e->backend ? "run" : "check");
  if (e->backend && strcmp(e->backend->name, "mock") != 0)
    rh_text_add(&command, " --backend %s", e->backend->name);
  if (rh_option_value(e->trial->call, "no-races"))
    rh_text_add(&command, " --no-races");
  for (size_t i = 0; i < RH_LENGTH(options); i++) {
    const char *value = rh_option_value(e->trial->call, options[i]);
    if (!value || (strcmp(options[i], "machine") == 0 && !needs_machine_option(e)))
      continue;
    rh_text_add(&command, " --%s", options[i]);
    rh_text_add_word(&command, value);
  }
  return command;
}

static void tell(const errand *e, const rh_shrunk *shrunk, const char *command) {
  rh_print_error("wrote %s: %s, after %" PRIu64 " runs\n", e->trial->shrink->path,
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
  rh_text text = command_of(e);
  const char *command;
  RH_TRY(rh_text_finish(&text, &command));
  const rh_phrase description =
      rh_phrase_of("Shrunk from a larger scenario. '%s' shows the failure.", command);
  rh_shrunk shrunk;
  RH_TRY(gather_overrides(e));
  const rh_shrink_options options = {.test = e->backend ? test_by_run : test_by_search,
                                     .state = e,
                                     .budget = e->trial->shrink->budget,
                                     .limits = e->trial->plan->options.limits,
                                     .overrides = e->overrides.items,
                                     .override_count = e->overrides.count,
                                     .description = description.text};
  const rh_status status = rh_shrink(e->trial->scenario, &options, &e->trial->call->arena, &shrunk);
  if (rh_failed(status))
    return RH_PREFIX(status, "cannot shrink %s: ", e->trial->scenario->document.path);
  RH_TRY(rh_replace_file(e->trial->shrink->path, shrunk.text));
  rh_text_add_path(&text, e->trial->shrink->path);
  RH_TRY(rh_text_finish(&text, &command));
  tell(e, &shrunk, command);
  return RH_OK;
}

static void carry_out(errand e) {
  if (!e.trial->shrink->path)
    return;
  rh_progress_show("shrinking %s", e.trial->scenario->name);
  rh_invocation_report(e.trial->call, write_shrunk(&e));
  e.trial->shrink->path = NULL;
}

void rh_shrink_run(const rh_trial *trial, const rh_backend_choice *backend, rh_outcome outcome) {
  // An error may be an overflow in any buffer's values.
  carry_out((errand){trial, trial->job->assumptions, backend, outcome == RH_OUTCOME_ERROR});
}

void rh_shrink_search(const rh_trial *trial, const rh_search_options *options, uint64_t schedules,
                      const rh_witness *witness) {
  errand e = {trial, witness->schedule.assumptions, .search = *options};
  e.search.skips_harsher = true;
  e.search.most_schedules = RH_GREATER(FEWEST_SCHEDULES, 4 * schedules);
  carry_out(e);
}

void rh_shrink_order_close(const rh_invocation *call, const rh_shrink_order *order) {
  if (order->path && call->exit != RH_EXIT_BAD_INPUT)
    rh_print_error("rehearse: there is no failure to shrink, so %s was not written\n", order->path);
}

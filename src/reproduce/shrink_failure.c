#include "reproduce/shrink_failure.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "backends/dispatch/dispatch.h"
#include "base/paths.h"
#include "runtime/job/job.h"
#include "runtime/run_mode.h"
#include "yaml/fields.h"

enum {
  FEWEST_SCHEDULES = 1000,  // that the search of a candidate may take
  MOST_BYTES_HELD = 1 << 20 // past which a candidate's run holds only the values that matter
};

typedef RH_VECTOR(rh_override) overrides;

rh_failure rh_failure_of_run(const rh_prepared_run *run, const rh_backend_entry *backend,
                             rh_outcome outcome) {
  // An error may be an overflow in any buffer's values.
  return (rh_failure){run, run->job->assumptions, backend, outcome == RH_OUTCOME_ERROR};
}

rh_failure rh_failure_of_search(const rh_prepared_run *run, rh_search_options options,
                                const rh_search *search) {
  options.skips_harsher = true;
  options.most_schedules = RH_MAX_OF(FEWEST_SCHEDULES, 4 * search->schedules);
  return (rh_failure){run, search->witness.schedule.assumptions, .search = options};
}

static bool has_large_buffers(const rh_job *job) {
  double bytes = 0;
  for (size_t i = 0; i < job->buffers.count; i++)
    bytes += job->buffers.items[i]->total_bytes;
  return bytes > MOST_BYTES_HELD;
}

bool rh_shrunk_needs_machine(const rh_prepared_run *run) {
  return run->setup->machine &&
         rh_machine_has_own_parameters(rh_node_get(run->scenario->document.root, "machine"));
}

static rh_status test_by_run(void *state, const rh_scenario *candidate, rh_job *job,
                             rh_limits limits, rh_result **result) {
  const rh_failure *failure = state;
  rh_run_setup setup = *failure->run->setup;
  const rh_machine *machine;
  rh_run_report report;
  setup.machine = rh_shrunk_needs_machine(failure->run) ? setup.machine : NULL;
  setup.options.limits = limits;
  setup.options.keeps_values = false;
  const rh_run_mode light = {job->assumptions, RH_PAYLOAD_OBSERVED};
  const bool is_light = !failure->needs_all_values && has_large_buffers(job);
  RH_TRY(rh_run_setup_machine(&setup, job->context, &candidate->document, &job->constants,
                              setup.use, &machine));
  RH_TRY(rh_dispatch_run(failure->backend,
                         &(rh_prepared_run){&setup, candidate, .job = job, .machine = machine,
                                            .mode = is_light ? &light : NULL},
                         &report));
  *result = report.result;
  return RH_OK;
}

static rh_status test_by_search(void *state, const rh_scenario *candidate, rh_job *job,
                                rh_limits limits, rh_result **result) {
  (void)candidate;
  rh_search_options options = ((const rh_failure *)state)->search;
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

// The new scenario may lie in another folder, so it names a machine file by its full path.
rh_status rh_shrunk_machine(rh_arena *arena, const rh_prepared_run *run, const char **machine) {
  const rh_document *document = &run->scenario->document;
  const rh_node *node = rh_node_get(document->root, "machine");
  const char *given = run->setup->machine;
  const char *name = given ? given : node && node->form == RH_SCALAR ? node->text : NULL;
  char path[PATH_MAX];
  char full[PATH_MAX];
  *machine = rh_shrunk_needs_machine(run) ? NULL : name;
  if (!*machine || rh_machine_is_preset(name))
    return RH_OK;
  snprintf(path, sizeof path, "%.*s%s",
           given || *name == '/' ? 0 : rh_folder_length(document->path), document->path, name);
  return realpath(path, full) ? rh_arena_copy_string(arena, full, machine) : RH_OK;
}

static rh_status override_assumptions(rh_arena *arena, const rh_failure *failure, overrides *all) {
  const rh_node *written = rh_node_get(failure->run->scenario->document.root, "assume");
  for (rh_assumption a = 0; a < RH_ASSUMPTION_COUNT; a++) {
    rh_override override = {"assume", rh_assumption_name(a)};
    RH_TRY(rh_arena_copy_string(arena, rh_format_assumption(&failure->assumptions, a).text,
                                &override.value));
    if (rh_node_get(written, override.key) ||
        failure->assumptions.values[a] != rh_default_assumptions().values[a])
      RH_TRY(RH_PUSH(arena, *all, override));
  }
  return RH_OK;
}

rh_status rh_shrink_failure(rh_arena *arena, rh_failure failure, rh_nanoseconds budget,
                            const char *description, rh_shrunk *shrunk) {
  const rh_prepared_run *run = failure.run;
  overrides all = {0};
  const char *machine;
  for (size_t i = 0; i < run->setting_count; i++)
    RH_TRY(RH_PUSH(arena, all,
                   (rh_override){"params", run->settings[i].name, run->settings[i].value}));
  RH_TRY(override_assumptions(arena, &failure, &all));
  RH_TRY(rh_shrunk_machine(arena, run, &machine));
  if (machine)
    RH_TRY(RH_PUSH(arena, all, (rh_override){NULL, "machine", machine}));
  const rh_shrink_options options = {.test = failure.backend ? test_by_run : test_by_search,
                                     .state = &failure,
                                     .budget = budget,
                                     .limits = run->setup->options.limits,
                                     .overrides = all.items,
                                     .override_count = all.count,
                                     .description = description};
  const rh_status status = rh_shrink(run->scenario, &options, arena, shrunk);
  return rh_failed(status) ? RH_PREFIX(status, "cannot shrink %s: ", run->scenario->document.path)
                           : RH_OK;
}

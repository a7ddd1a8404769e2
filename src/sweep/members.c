#include "sweep/members.h"

#include <assert.h>
#include <limits.h>
#include <stdio.h>

#include "base/paths.h"
#include "reproduce/shrink_failure.h"
#include "runtime/context/context.h"
#include "runtime/job/job.h"
#include "scenario/scenario.h"

static bool is_heeded(const rh_run_setup *setup, rh_axis_kind kind) {
  static const unsigned needs[] = {[RH_AXIS_PARAMETER] = RH_IS_VIRTUAL | RH_IS_REAL,
                                   [RH_AXIS_FIGURE] = RH_SIMULATES | RH_IS_REAL,
                                   [RH_AXIS_MACHINE] = RH_SIMULATES | RH_IS_REAL,
                                   [RH_AXIS_ALGORITHM] = RH_SIMULATES | RH_CALLS_NCCL,
                                   [RH_AXIS_PROTOCOL] = RH_SIMULATES | RH_CALLS_NCCL,
                                   [RH_AXIS_SEED] = RH_IS_VIRTUAL};
  return rh_run_setup_has_backend(setup, needs[kind]);
}

rh_status rh_sweep_axes_of(rh_arena *arena, const rh_sweep *sweep, const rh_scenario *scenario,
                           rh_axes *axes) {
  *axes = (rh_axes){0};
  for (size_t i = 0; i < sweep->axes.count; i++) {
    rh_sweep_axis axis = sweep->axes.items[i];
    const bool is_parameter = scenario && rh_scenario_has_parameter(scenario, axis.name);
    if (axis.kind == RH_AXIS_PARAMETER_OR_FIGURE)
      axis.kind = is_parameter ? RH_AXIS_PARAMETER : RH_AXIS_FIGURE;
    if (!is_heeded(&sweep->setup, axis.kind))
      axis.values.count = 1;
    // A single scenario reports a parameter that it lacks when it is built.
    if (axis.kind != RH_AXIS_PARAMETER || is_parameter || sweep->paths.count == 1)
      RH_TRY(RH_PUSH(arena, *axes, axis));
  }
  return RH_OK;
}

static rh_status apply(rh_arena *arena, const rh_sweep_axis *axis, rh_combination *combination) {
  rh_run_setup *setup = &combination->setup;
  const char *value = axis->values.items[axis->at];
  if (axis->kind == RH_AXIS_PARAMETER)
    return RH_PUSH(arena, combination->settings, (rh_setting){axis->name, value});
  if (axis->kind == RH_AXIS_FIGURE)
    return RH_PUSH(arena, setup->figures, (rh_setting){axis->name, value});
  if (axis->kind == RH_AXIS_MACHINE)
    setup->machine = value;
  else if (axis->kind == RH_AXIS_ALGORITHM)
    setup->use.algorithm = value;
  else if (axis->kind == RH_AXIS_PROTOCOL)
    setup->use.protocol = value;
  else
    setup->options.seed = strtoull(value, NULL, 10);
  return RH_OK;
}

rh_status rh_combine(rh_arena *arena, const rh_run_setup *shared, const rh_axes *axes,
                     rh_combination *combination) {
  rh_string_builder label = {.arena = arena};
  rh_run_setup *setup = &combination->setup;
  assert(!shared->figures.capacity);
  *combination = (rh_combination){*shared};
  for (size_t i = 0; i < axes->count; i++) {
    const rh_sweep_axis *axis = &axes->items[i];
    RH_TRY(apply(arena, axis, combination));
    if (axis->kind == RH_AXIS_FIGURE ? is_heeded(shared, axis->kind)
                                     : axis->kind != RH_AXIS_PARAMETER && axis->values.count > 1)
      rh_append(&label, "%s%s=%s", label.length ? " " : "", axis->name,
                axis->values.items[axis->at]);
  }
  RH_TRY(rh_method_parse(setup->use.algorithm, setup->use.protocol, &setup->method));
  return rh_string_finish(&label, &combination->label);
}

static double count_combinations(const rh_axes *axes) {
  double count = 1;
  for (size_t i = 0; i < axes->count; i++)
    count *= (double)axes->items[i].values.count;
  return count;
}

double rh_sweep_most_members(const rh_sweep *sweep) {
  return (double)sweep->paths.count * count_combinations(&sweep->axes);
}

static bool digest_file(const char *path, rh_key *digest) {
  char bytes[1 << 14];
  FILE *file = rh_is_plain_file(path) ? fopen(path, "rbe") : NULL;
  *digest = rh_key_of_bytes(path, strlen(path), digest->low);
  if (!file)
    return false;
  for (size_t size; (size = fread(bytes, 1, sizeof bytes, file)) > 0;)
    *digest = rh_key_of_bytes(bytes, size, digest->low);
  fclose(file);
  return true;
}

static bool digest_machine(const char *name, rh_key *digest) {
  return !name || rh_machine_is_preset(name) || digest_file(name, digest);
}

static bool digest_scenario(const char *path, rh_key *digest) {
  if (!digest_file(path, digest))
    return false;
  rh_arena arena = {0};
  rh_scenario *scenario = NULL;
  const char *machine = NULL;
  if (rh_succeeds(rh_scenario_read(path, &scenario)))
    rh_status_free(rh_shrunk_machine(
        &arena, &(rh_prepared_run){&(rh_run_setup){.repeat = 1}, scenario}, &machine));
  const bool is_plain = digest_machine(machine, digest);
  rh_scenario_destroy(scenario);
  rh_arena_free(&arena);
  return is_plain;
}

bool rh_sweep_digest_inputs(const rh_sweep *sweep, rh_key *digest) {
  char folder[PATH_MAX];
  *digest = rh_key_of_text(realpath(".", folder) ? folder : "");
  bool is_plain = !sweep->schedule || digest_file(sweep->schedule, digest);
  for (size_t i = 0; i < sweep->paths.count; i++)
    is_plain &= digest_scenario(sweep->paths.items[i], digest);
  for (size_t i = 0; i < sweep->axes.count; i++) {
    const rh_sweep_axis *axis = &sweep->axes.items[i];
    for (size_t j = 0; axis->kind == RH_AXIS_MACHINE && j < axis->values.count; j++)
      is_plain &= digest_machine(axis->values.items[j], digest);
  }
  return is_plain;
}

static rh_status open_file(rh_member_walk *walk) {
  rh_member *next = &walk->next;
  rh_arena_free(&walk->arena);
  walk->axes = (rh_axes){0};
  next->unreadable = rh_scenario_read(walk->sweep->paths.items[next->file], &next->scenario);
  if (next->scenario)
    RH_TRY(rh_sweep_axes_of(&walk->arena, walk->sweep, next->scenario, &walk->axes));
  next->count = count_combinations(&walk->axes);
  return RH_OK;
}

rh_status rh_member_walk_take(rh_member_walk *walk, rh_member *member) {
  assert(rh_member_walk_has_more(walk));
  *member = (rh_member){0};
  if (!walk->next.scenario)
    RH_TRY(open_file(walk));
  *member = walk->next;
  const rh_status status =
      rh_combine(&member->arena, &walk->sweep->setup, &walk->axes, &member->combination);
  member->is_last_of_file = !rh_axes_advance(&walk->axes);
  walk->next.position++;
  if (member->is_last_of_file)
    walk->next = (rh_member){.file = member->file + 1};
  walk->next.number = member->number + 1;
  return status;
}

void rh_member_walk_end(rh_member_walk *walk) {
  rh_scenario_destroy(walk->next.scenario);
  rh_arena_free(&walk->arena);
}

void rh_member_release(rh_member *member) {
  if (member->is_last_of_file)
    rh_scenario_destroy(member->scenario);
  rh_status_free(member->unreadable);
  rh_arena_free(&member->arena);
}

rh_status rh_member_load(const rh_sweep *sweep, const rh_member *member, rh_context **context,
                         rh_prepared_run *run) {
  const rh_combination *combination = &member->combination;
  const rh_run_setup *setup = &combination->setup;
  *run = (rh_prepared_run){setup, member->scenario, combination->settings.items,
                           combination->settings.count};
  *context = NULL;
  RH_TRY(rh_context_create(context));
  (*context)->on_progress = sweep->on_progress;
  RH_TRY(rh_scenario_build_within(run->scenario, *context, run->settings, run->setting_count,
                                  setup->options.limits.memory, &run->job));
  for (size_t i = 0; i < setup->assumptions.count; i++) {
    const rh_setting *assumed = &setup->assumptions.items[i];
    const rh_status status = rh_job_assume(run->job, assumed->name, assumed->value);
    if (rh_failed(status))
      return RH_PREFIX(status, "--assume %s=%s: ", assumed->name, assumed->value);
  }
  return rh_run_setup_machine(setup, *context, &run->scenario->document, &run->job->constants,
                              setup->use, &run->machine);
}

#include "cli/options/parameter_sweep.h"

#include <string.h>

#include "expression/cursor.h"
#include "expression/scope.h"
#include "runtime/job/method.h"
#include "sim/machine/figures.h"

static rh_status check_is_there(const char *value) {
  return *value ? RH_OK
                : RH_FAIL(RH_INVALID_ARGUMENT,
                          "a value is missing after a comma; leave no space there");
}

// Refuses a value which shows that the comma before it was not meant to make a sweep.
static rh_status check_after_comma(const char *value) {
  const char *after_name = value + rh_name_length(value);
  if (*value == '0' && strspn(value, "0123456789") == 3)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "a comma separates the values of a sweep; write 1000 or 1_000");
  if (after_name[0] == '=' && after_name[1] != '=')
    return RH_FAIL(RH_INVALID_ARGUMENT, "give each parameter a --set of its own");
  return check_is_there(value);
}

static rh_status read_setting(rh_arena *arena, const char *text, rh_sweep_axis *axis) {
  rh_skip_spaces(&text);
  const char *equals = strchr(text, '=');
  if (!equals || equals == text)
    return RH_FAIL(RH_INVALID_ARGUMENT, "write NAME=VALUE, or NAME=VALUE,VALUE for a sweep");
  RH_TRY(rh_allocated(axis->name = rh_arena_copy_text(arena, text, strcspn(text, " ="))));
  RH_TRY(rh_split_at_commas(arena, equals + 1, &axis->values));
  for (size_t i = 1; i < axis->values.count; i++)
    RH_TRY(check_after_comma(axis->values.items[i]));
  return RH_OK;
}

// A file that cannot be read is reported when its turn comes.
static bool any_has_parameter(const rh_words *paths, const char *name) {
  bool is_found = false;
  for (size_t i = 0; !is_found && i < paths->count; i++) {
    rh_scenario *scenario = NULL;
    rh_status_free(rh_scenario_read(paths->items[i], &scenario));
    is_found = scenario && rh_scenario_has_parameter(scenario, name);
    rh_scenario_destroy(scenario);
  }
  return is_found;
}

// A parameter's name has no dot, and goes before a figure of the same name.
static rh_status find_kind(const rh_words *paths, rh_sweep_axis *axis) {
  static const char prefix[] = "machine.";
  const rh_parameter *figure;
  if (strchr(axis->name, '.') || paths->count == 0) {
    axis->kind = RH_AXIS_FIGURE;
    axis->name += rh_starts_with(axis->name, prefix) ? strlen(prefix) : 0;
    return rh_figure_find(axis->name, &figure);
  }
  if (paths->count > 1 && any_has_parameter(paths, axis->name))
    return RH_OK;
  if (rh_succeeds(rh_figure_find(axis->name, &figure)))
    axis->kind = RH_AXIS_PARAMETER_OR_FIGURE;
  else if (paths->count > 1)
    return RH_FAIL(RH_INVALID_ARGUMENT, "none of these scenarios has a parameter '%s'", axis->name);
  return RH_OK;
}

static rh_status add_setting(rh_arena *arena, const char *text, const rh_words *paths,
                             rh_axes *axes) {
  rh_sweep_axis axis = {RH_AXIS_PARAMETER};
  RH_TRY(read_setting(arena, text, &axis));
  RH_TRY(find_kind(paths, &axis));
  for (size_t i = 0; i < axes->count; i++)
    if (strcmp(axes->items[i].name, axis.name) == 0 &&
        (axes->items[i].kind == RH_AXIS_PARAMETER) == (axis.kind == RH_AXIS_PARAMETER))
      return RH_FAIL(RH_INVALID_ARGUMENT, "'%s' is set twice; for a sweep, write %s=1,2", axis.name,
                     axis.name);
  return RH_PUSH(arena, *axes, axis);
}

static rh_status read_machines(rh_arena *arena, const char *list, rh_words *machines) {
  for (;; list++) {
    const size_t length = rh_first_machine_length(list);
    const char *name = rh_arena_copy_text(arena, list, length);
    RH_TRY(rh_allocated(name));
    RH_TRY(check_is_there(name));
    RH_TRY(RH_PUSH(arena, *machines, name));
    list += length;
    if (!*list)
      return RH_OK;
  }
}

static rh_status read_list(rh_arena *arena, const char *list, rh_sweep_axis *axis) {
  rh_words parts = {0};
  if (axis->kind == RH_AXIS_MACHINE)
    return read_machines(arena, list, &axis->values);
  RH_TRY(rh_split_at_commas(arena, list, &parts));
  for (size_t i = 0; i < parts.count; i++) {
    RH_TRY(axis->kind == RH_AXIS_SEED && i ? check_after_comma(parts.items[i])
                                           : check_is_there(parts.items[i]));
    RH_TRY(axis->kind == RH_AXIS_SEED ? rh_seeds_read(arena, parts.items[i], &axis->values)
                                      : RH_PUSH(arena, axis->values, parts.items[i]));
  }
  return RH_OK;
}

static rh_status add_list(rh_invocation *cli, rh_option_id id, rh_axis_kind kind, rh_axes *axes) {
  rh_sweep_axis axis = {kind, rh_option_name(id)};
  rh_method method = {0};
  for (size_t i = 0; i < cli->options.count; i++) {
    const char *list = cli->options.items[i].value;
    if (cli->options.items[i].id == id)
      RH_TRY(rh_option_blame(read_list(&cli->arena, list, &axis), id, list));
  }
  for (size_t i = 0; i < axis.values.count; i++)
    RH_TRY(rh_method_parse(kind == RH_AXIS_ALGORITHM ? axis.values.items[i] : NULL,
                           kind == RH_AXIS_PROTOCOL ? axis.values.items[i] : NULL, &method));
  RH_TRY(rh_axis_drop_repeats(&cli->arena, &axis));
  return axis.values.count ? RH_PUSH(&cli->arena, *axes, axis) : RH_OK;
}

rh_status rh_parameter_sweep_read(rh_invocation *cli, const rh_words *paths, rh_axes *axes) {
  for (size_t i = 0; i < cli->options.count; i++) {
    const char *text = cli->options.items[i].value;
    if (cli->options.items[i].id == RH_OPT_SET)
      RH_TRY(rh_option_blame(add_setting(&cli->arena, text, paths, axes), RH_OPT_SET, text));
  }
  RH_TRY(add_list(cli, RH_OPT_MACHINE, RH_AXIS_MACHINE, axes));
  RH_TRY(add_list(cli, RH_OPT_ALGORITHM, RH_AXIS_ALGORITHM, axes));
  RH_TRY(add_list(cli, RH_OPT_PROTOCOL, RH_AXIS_PROTOCOL, axes));
  return add_list(cli, RH_OPT_SEED, RH_AXIS_SEED, axes);
}

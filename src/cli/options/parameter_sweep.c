#include "cli/options/parameter_sweep.h"

#include <string.h>

#include "expression/cursor.h"
#include "expression/scope.h"
#include "rehearse/scenario.h"

// Refuses a value which shows that the comma before it was not meant to make a sweep.
static rh_status check_after_comma(const char *value) {
  const char *after_name = value + rh_name_length(value);
  if (*value == '0' && strspn(value, "0123456789") == 3)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "a comma separates the values of a sweep; write 1000 or 1_000");
  if (after_name[0] == '=' && after_name[1] != '=')
    return RH_FAIL(RH_INVALID_ARGUMENT, "give each parameter a --set of its own");
  if (!*value)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a value is missing after a comma; leave no space there");
  return RH_OK;
}

static rh_status add_axis(rh_arena *arena, const char *text, rh_parameter_sweep *sweep) {
  rh_skip_spaces(&text);
  const char *equals = strchr(text, '=');
  if (!equals || equals == text)
    return RH_FAIL(RH_INVALID_ARGUMENT, "write NAME=VALUE, or NAME=VALUE,VALUE for a sweep");
  rh_parameter_sweep_axis axis = {.name = rh_arena_copy_text(arena, text, strcspn(text, " ="))};
  RH_TRY(rh_allocated(axis.name));
  RH_TRY(rh_split_at_commas(arena, equals + 1, &axis.values));
  for (size_t i = 1; i < axis.values.count; i++)
    RH_TRY(check_after_comma(axis.values.items[i]));
  for (size_t i = 0; i < sweep->count; i++)
    if (strcmp(sweep->items[i].name, axis.name) == 0)
      return RH_FAIL(RH_INVALID_ARGUMENT, "'%s' is set twice; for a sweep, write %s=1,2", axis.name,
                     axis.name);
  return RH_PUSH(arena, *sweep, axis);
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

rh_status rh_parameter_sweep_read(rh_invocation *cli, const rh_words *paths,
                                  rh_parameter_sweep *sweep) {
  for (size_t i = 0; i < cli->options.count; i++) {
    const rh_given_option *option = &cli->options.items[i];
    if (option->id != RH_OPT_SET)
      continue;
    RH_TRY(rh_option_blame(add_axis(&cli->arena, option->value, sweep), RH_OPT_SET, option->value));
    const char *name = sweep->items[sweep->count - 1].name;
    if (paths->count > 1 && !any_has_parameter(paths, name))
      return RH_FAIL(RH_INVALID_ARGUMENT, "--set %s: none of these scenarios has a parameter '%s'",
                     option->value, name);
  }
  return RH_OK;
}

bool rh_parameter_sweep_advance(rh_parameter_sweep *sweep) {
  for (size_t i = sweep->count; i-- > 0;) {
    rh_parameter_sweep_axis *axis = &sweep->items[i];
    if (++axis->at < axis->values.count)
      return true;
    axis->at = 0;
  }
  return false;
}

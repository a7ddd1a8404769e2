#include "cli/options/shrink_flag.h"

#include <inttypes.h>

#include "base/atomic_write.h"
#include "base/units.h"
#include "cli/options/output_paths.h"
#include "cli/print/escape.h"
#include "cli/print/progress.h"

enum {
  DEFAULT_SECONDS = 30,
  MOST_LINES_SHOWN = 12
};

static rh_status check_setup(const rh_run_setup *setup, size_t scenarios) {
  if (scenarios > 1)
    return RH_FAIL(RH_INVALID_ARGUMENT, "it takes one scenario, and there are %zu", scenarios);
  if (rh_run_setup_has_backend(setup, RH_IS_VIRTUAL))
    return RH_OK;
  return RH_FAIL(RH_INVALID_ARGUMENT,
                 "a real backend cannot tell one hang from another; add mock or sim to --backend");
}

rh_status rh_shrink_flag_read(rh_invocation *cli, const rh_run_setup *setup, const rh_words *paths,
                              rh_shrink_flag *flag) {
  *flag = (rh_shrink_flag){cli, rh_option_value(cli, RH_OPT_SHRINK), DEFAULT_SECONDS * RH_SECOND};
  if (!flag->path && rh_option_value(cli, RH_OPT_SHRINK_BUDGET))
    return RH_FAIL(RH_INVALID_ARGUMENT, "--shrink-budget needs --shrink OUT.yaml");
  RH_TRY(rh_option_time(cli, RH_OPT_SHRINK_BUDGET, &flag->budget));
  if (flag->path)
    RH_TRY(rh_option_blame(check_setup(setup, paths->count), RH_OPT_SHRINK, flag->path));
  return rh_check_output(cli, RH_OPT_SHRINK, paths->items, paths->count);
}

// The command that shows the failure repeats the options for which a scenario has no key.
static rh_string_builder command_of(rh_invocation *cli, const rh_failure *failure) {
  const rh_run_setup *setup = failure->run->setup;
  const rh_short_string seed = rh_format("%" PRIu64, setup->options.seed);
  const rh_setting options[] = {
      {"seed", rh_option_value(cli, RH_OPT_SEED) ? seed.text : NULL},
      {"algorithm", setup->use.algorithm},
      {"protocol", setup->use.protocol},
      {"machine", rh_shrunk_needs_machine(failure->run) ? setup->machine : NULL}};
  rh_string_builder command = {.arena = &cli->arena};
  rh_append(&command, "rehearse %s", failure->backend ? "run" : "check");
  if (failure->backend && failure->backend != RH_DEFAULT_BACKEND)
    rh_append(&command, " --backend %s", failure->backend->name);
  if (rh_option_value(cli, RH_OPT_NO_RACES))
    rh_append(&command, " --no-races");
  for (size_t i = 0; i < RH_LENGTH(options); i++) {
    if (!options[i].value)
      continue;
    rh_append(&command, " --%s", options[i].name);
    rh_append_word(&command, options[i].value);
  }
  for (size_t i = 0; i < setup->figures.count; i++) {
    const rh_setting *figure = &setup->figures.items[i];
    rh_append(&command, " --set");
    rh_append_word(&command, rh_format("machine.%s=%s", figure->name, figure->value).text);
  }
  return command;
}

static void print_summary(const char *path, const rh_shrunk *shrunk, const char *command) {
  rh_print_error("wrote %s: %s, after %" PRIu64 " runs\n", path,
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

static rh_status write_shrunk(const rh_shrink_flag *flag, rh_failure failure) {
  rh_invocation *cli = flag->cli;
  rh_string_builder text = command_of(cli, &failure);
  const char *command, *machine;
  rh_shrunk shrunk;
  RH_TRY(rh_string_finish(&text, &command));
  RH_TRY(rh_shrunk_machine(&cli->arena, failure.run, &machine));
  if (machine && !rh_machine_is_preset(machine))
    RH_TRY(rh_check_output_apart(cli, RH_OPT_SHRINK, &machine, 1));
  RH_TRY(rh_shrink_failure(
      &cli->arena, failure, flag->budget,
      rh_format("Shrunk from a larger scenario. '%s' shows the failure.", command).text, &shrunk));
  RH_TRY(rh_replace_file(flag->path, shrunk.text));
  rh_append_path(&text, flag->path);
  RH_TRY(rh_string_finish(&text, &command));
  print_summary(flag->path, &shrunk, command);
  return RH_OK;
}

void rh_shrink_flag_apply(rh_shrink_flag *flag, rh_failure failure) {
  if (!flag->path)
    return;
  rh_progress_show("shrinking %s", failure.run->scenario->name);
  rh_invocation_report(flag->cli, write_shrunk(flag, failure));
  flag->path = NULL;
}

void rh_shrink_flag_close(const rh_shrink_flag *flag) {
  if (flag->path && flag->cli->exit != RH_EXIT_BAD_INPUT)
    rh_print_error("rehearse: there is no failure to shrink, so %s was not written\n", flag->path);
}

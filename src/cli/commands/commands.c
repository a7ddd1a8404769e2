#include "cli/commands/commands.h"

#include "base/suggest.h"

const rh_command *const rh_commands[] = {&rh_run_command,
                                         &rh_check_command,
                                         &rh_compare_command,
                                         &rh_runs_command,
                                         &rh_history_command,
                                         &rh_show_command,
                                         &rh_query_command,
                                         &rh_tag_command,
                                         &rh_prune_command,
                                         &rh_merge_command,
                                         &rh_exec_command,
                                         &rh_bench_command,
                                         &rh_plan_command,
                                         &rh_import_command,
                                         &rh_calibrate_command,
                                         &rh_diagnose_command,
                                         &rh_report_command,
                                         &rh_help_command,
                                         NULL};

rh_status rh_command_find(const char *name, const rh_command **command) {
  if (*name == '-')
    return RH_FAIL(RH_INVALID_ARGUMENT, "a command comes before %s, as in 'rehearse runs --json'",
                   name);
  rh_suggester suggester = {.word = name};
  for (size_t i = 0; (*command = rh_commands[i]); i++) {
    if (strcmp(name, (*command)->name) == 0)
      return RH_OK;
    rh_suggester_offer(&suggester, (*command)->name);
  }
  return RH_FAIL_UNKNOWN(&suggester, "command");
}

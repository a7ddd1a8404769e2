// The table of commands. Each has a file here that reads its options, calls a library and prints.
#ifndef RH_CLI_COMMANDS_COMMANDS_H
#define RH_CLI_COMMANDS_COMMANDS_H

#include "cli/options/command.h"

extern const rh_command rh_run_command, rh_check_command, rh_compare_command, rh_runs_command,
    rh_show_command, rh_query_command, rh_merge_command, rh_exec_command, rh_bench_command,
    rh_plan_command, rh_import_command, rh_calibrate_command, rh_diagnose_command,
    rh_report_command, rh_history_command, rh_tag_command, rh_prune_command, rh_help_command;

// Ends with NULL.
extern const rh_command *const rh_commands[];

rh_status rh_command_find(const char *name, const rh_command **command);

#endif

// Prints the runs of rh_runs_list and rh_history_read as tables, and cuts them down to do so.
#ifndef RH_CLI_PRINT_RUN_LIST_H
#define RH_CLI_PRINT_RUN_LIST_H

#include "cli/print/output.h"

// "1a2b3c4d", with a "+" if files differed from the commit, or a "?" if that is not known. It is
// empty for a run with no commit.
rh_short_string rh_format_commit(const json_t *run);

// "nightly, v2".
rh_short_string rh_format_tags(const json_t *run);

// "h100, seed 3, algorithm=ring": what tells runs of the same parameters apart.
rh_short_string rh_format_setup(const json_t *run);

// Takes a column out of a table's rows if they all have the same in it.
void rh_drop_if_uniform(const json_t *rows, size_t count, const char *column);

// Prints the first `most`.
rh_status rh_print_run_list(const json_t *runs, size_t most);

// Prints a table for each series, with a row for each point.
rh_status rh_print_history(const json_t *runs);

#endif

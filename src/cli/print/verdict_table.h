// The table with which `compare` opens: a row for each pair, and one for all the sizes of a sweep.
#ifndef RH_CLI_PRINT_VERDICT_TABLE_H
#define RH_CLI_PRINT_VERDICT_TABLE_H

#include "rehearse/tools/compare.h"

rh_status rh_print_verdict_table(const rh_comparison *comparison);

#endif

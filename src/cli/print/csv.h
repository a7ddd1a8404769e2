// Comma-separated values that a spreadsheet can open safely.
#ifndef RH_CLI_PRINT_CSV_H
#define RH_CLI_PRINT_CSV_H

#include "cli/print/output.h"

// Prints an array as one line.
void rh_print_csv(const json_t *row);

#endif

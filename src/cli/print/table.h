// Prints JSON rows as aligned tables.
#ifndef RH_CLI_PRINT_TABLE_H
#define RH_CLI_PRINT_TABLE_H

#include "cli/print/output.h"

// Aligns an array of rows, each an array, under `columns`. Numbers are set to the right. With
// `has_units`, columns named *_us, *_bytes and *_percent are shown in those units.
rh_status rh_print_table(const char *indent, const json_t *columns, const json_t *rows,
                         bool has_units);

// Prints an array of objects, with units. It shows the members in `keys`, which ends with
// NULL, but for those that no row has a value for.
rh_status rh_print_rows(const char *indent, const json_t *rows, const char *const *keys);

// Prints only the first `most` of those rows.
rh_status rh_print_first_rows(const char *indent, const json_t *rows, size_t most,
                              const char *const *keys);

#endif

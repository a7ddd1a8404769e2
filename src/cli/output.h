// All that the program prints goes through here, so that a name cannot steer the terminal: control
// characters other than line ends come out as \x1b and the like.
#ifndef RH_CLI_OUTPUT_H
#define RH_CLI_OUTPUT_H

#include <jansson.h>

#include "base/text.h"

void rh_print(const char *format, ...) RH_PRINTF(1, 2);
void rh_print_error(const char *format, ...) RH_PRINTF(1, 2);

// After a space, and in quotes if a shell needs them.
void rh_print_word(const char *word);

// On a line of its own.
void rh_print_json(const json_t *json);

// A text as it is, a number in digits, and nothing for null. `room` holds the digits.
const char *rh_json_text(const json_t *value, rh_phrase *room);

// Aligns an array of rows, each an array, under `columns`. Numbers are set to the right. With
// `has_units`, columns named *_us, *_bytes and *_percent are shown in those units.
rh_status rh_print_table(const char *indent, const json_t *columns, const json_t *rows,
                         bool has_units);

// The same, with units, for an array of objects. It shows the members in `keys`, which ends with
// NULL, but for those that no row has a value for.
rh_status rh_print_rows(const char *indent, const json_t *rows, const char *const *keys);

#endif

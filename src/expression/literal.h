// Numbers as people type them: 12, 0x1f, 1_000, 1e6, 2.5ms, 64 MiB, 3j.
#ifndef RH_EXPRESSION_LITERAL_H
#define RH_EXPRESSION_LITERAL_H

#include "base/number.h"

// Reads the number at `*cursor`, which starts with a digit or with a point and a digit, and moves
// past it. Times come out in nanoseconds.
rh_status rh_literal_read(const char **cursor, rh_number *number);

// strtod with a point for the decimal sign, whatever locale the library's user has set.
rh_status rh_parse_double(const char *text, double *real);

#endif

// Matches the wording of messages, which may be cut, wrapped or run together.
#ifndef RH_IMPORT_CONSOLE_SCAN_H
#define RH_IMPORT_CONSOLE_SCAN_H

#include "base/text.h"

// A part of a text that ends with a NUL.
typedef struct rh_text_span {
  const char *start, *end;
} rh_text_span;

// Moves `*at` past the pattern, or else leaves it and returns false. A space matches any white
// space or none. %u reads a uint64_t, which is UINT64_MAX for -1, and %w reads a word into an
// rh_short_string.
bool rh_scan(const char **at, const char *pattern, ...);

// Returns what follows the first `mark` in the span, or NULL.
const char *rh_span_after(rh_text_span span, const char *mark);

// Whether it has one of the phrases, which end with NULL.
bool rh_span_has_any(rh_text_span span, const char *const *phrases);

// As rh_span_after, for the last `mark`.
const char *rh_span_after_last(rh_text_span span, const char *mark);

// Gives up to `length` bytes from `at` on.
rh_text_span rh_span_ahead(const char *at, size_t length);

// Gives the span without the white space at its ends, cut to fit.
rh_short_string rh_format_span(rh_text_span span);

#endif

// Formatted strings: a builder that reports a lack of memory once, at the end, and short strings
// that are returned by value.
#ifndef RH_BASE_TEXT_H
#define RH_BASE_TEXT_H

#include "base/arena.h"

// Start with `{.arena = arena}`.
typedef struct rh_string_builder {
  rh_arena *arena;
  char *data;
  size_t length;
  size_t capacity;
  bool failed;
} rh_string_builder;

void rh_append(rh_string_builder *text, const char *format, ...) RH_PRINTF(2, 3);

// The text so far, which lives in the arena.
rh_status rh_string_finish(const rh_string_builder *text, const char **finished);

// A short text returned by value, for use as a printf argument.
typedef struct rh_short_string {
  char text[160];
} rh_short_string;

// Truncates what does not fit, between UTF-8 characters.
rh_short_string rh_format(const char *format, ...) RH_PRINTF(1, 2);

// Replaces the newlines in a user's name, so that it cannot pass for a further line of a message.
rh_short_string rh_one_line(const char *name);

rh_short_string rh_lower_case(const char *text);

// Adds an item to a list, after `joint` unless it is the first.
void rh_join(rh_short_string *list, const char *joint, const char *item);

static inline bool rh_starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

// The "s" of a plural.
static inline const char *rh_plural(uint64_t count) {
  return count == 1 ? "" : "s";
}

#endif

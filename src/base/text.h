// Builds messages piece by piece. Running out of memory is reported once, at the end.
#ifndef RH_BASE_TEXT_H
#define RH_BASE_TEXT_H

#include "base/arena.h"

// Start with `{.arena = arena}`.
typedef struct rh_text {
  rh_arena *arena;
  char *data;
  size_t length;
  size_t capacity;
  bool failed;
} rh_text;

void rh_text_add(rh_text *text, const char *format, ...) RH_PRINTF(2, 3);

// The text so far, which lives in the arena.
rh_status rh_text_finish(const rh_text *text, const char **finished);

// A short text returned by value, for use as a printf argument.
typedef struct rh_phrase {
  char text[160];
} rh_phrase;

// Cuts what does not fit, between characters.
rh_phrase rh_phrase_of(const char *format, ...) RH_PRINTF(1, 2);

// A user's name, which must not pass for a further line of a message.
rh_phrase rh_one_line(const char *name);

// The "s" of a plural.
static inline const char *rh_plural(uint64_t count) {
  return count == 1 ? "" : "s";
}

#endif

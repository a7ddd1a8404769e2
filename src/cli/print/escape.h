// Users' text, made safe for a terminal and for a shell.
#ifndef RH_CLI_PRINT_ESCAPE_H
#define RH_CLI_PRINT_ESCAPE_H

#include "base/text.h"

// The first character of a text, as it is shown.
typedef struct rh_glyph {
  size_t length; // in the text
  size_t columns;
  bool is_escaped; // it could steer a terminal, or is not UTF-8
  uint32_t code;
  char shown[sizeof "\\u202e"];
} rh_glyph;

rh_glyph rh_unusual_glyph_at(const char *at);

static inline rh_glyph rh_glyph_at(const char *at) {
  return *at >= ' ' && *at <= '~' ? (rh_glyph){1, 1, .code = (uint32_t)*at, .shown = {*at}}
                                  : rh_unusual_glyph_at(at);
}

size_t rh_columns_of(const char *text);

// Adds a space and then a word, quoted so that a shell reads it back.
void rh_append_word(rh_string_builder *text, const char *word);

// Does the same for a path, and keeps it from being read as an option.
void rh_append_path(rh_string_builder *text, const char *path);

#endif

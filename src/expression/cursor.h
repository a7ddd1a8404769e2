// Steps through the small languages inside a scenario: expressions, slices and group texts.
#ifndef RH_EXPRESSION_CURSOR_H
#define RH_EXPRESSION_CURSOR_H

#include <string.h>

#include "base/text.h"

static inline void rh_skip_spaces(const char **cursor) {
  *cursor += strspn(*cursor, " \t\r\n");
}

// Moves past `token` and the spaces around it, if it comes next.
static inline bool rh_accept(const char **cursor, const char *token) {
  rh_skip_spaces(cursor);
  const size_t length = strlen(token);
  if (strncmp(*cursor, token, length) != 0)
    return false;
  *cursor += length;
  rh_skip_spaces(cursor);
  return true;
}

static inline rh_status rh_expected(const char *at, const char *what) {
  if (!*at)
    return RH_FAIL_AT(at, "expected %s, but the text ends", what);
  return RH_FAIL_AT(at, "expected %s before '%s'", what, rh_format("%s", at).text);
}

static inline rh_status rh_expect(const char **cursor, const char *token) {
  return rh_accept(cursor, token) ? RH_OK : rh_expected(*cursor, rh_format("'%s'", token).text);
}

#endif

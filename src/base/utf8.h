// Decodes and validates UTF-8.
#ifndef RH_BASE_UTF8_H
#define RH_BASE_UTF8_H

#include "base/arena.h"

// The length of the character at `at`, or 0 if it is malformed. It reads no further than a NUL.
int rh_utf8_decode(const char *at, uint32_t *code);

// A copy in which each byte that is not UTF-8 is U+FFFD, or NULL if memory has run out.
const char *rh_utf8_repair(rh_arena *arena, const char *bytes);

#endif

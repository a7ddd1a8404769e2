// Decodes and validates UTF-8.
#ifndef RH_BASE_UTF8_H
#define RH_BASE_UTF8_H

#include <stdint.h>

// The length of the character at `at`, or 0 if it is malformed. It reads no further than a NUL.
int rh_utf8_decode(const char *at, uint32_t *code);

#endif

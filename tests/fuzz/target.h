// What a NAME_target.c defines and may use. docs/testing.md describes the frame.
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"

// Returns 0. `data` is not terminated, and may hold any byte.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); // NOLINT: libFuzzer's name

// A property that must hold for every input.
#define insist(condition, ...)                                            \
  do {                                                                    \
    if (!(condition)) {                                                   \
      fprintf(stderr, "%s:%d: not %s: ", __FILE__, __LINE__, #condition); \
      fprintf(stderr, __VA_ARGS__);                                       \
      fputc('\n', stderr);                                                \
      abort();                                                            \
    }                                                                     \
  } while (0)

#define insist_ok(call)                                            \
  do {                                                             \
    const rh_status checked = (call);                              \
    insist(!rh_failed(checked), "%s", rh_status_message(checked)); \
  } while (0)

// The input up to its first NUL, in a block of just that size. The caller frees it.
static inline char *text_of(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size);
  insist(text, "out of memory");
  return text;
}

// The failure has a message, and its culprit lies in `text`. Frees it.
static inline void insist_blames(rh_status status, const char *text) {
  const char *message = rh_status_message(status);
  insist(status.code == RH_INVALID_ARGUMENT && *message, "%s", message);
  insist((uintptr_t)rh_status_culprit(status) - (uintptr_t)text <= strlen(text), "%s", message);
  rh_status_free(status);
}

#endif

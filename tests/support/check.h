// cmocka, and assertions about statuses and texts.
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

// cmocka.h needs these four first.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

// A failed assertion leaves by longjmp. The abort says so to the compiler and the analyzer.
#define require(condition, ...) \
  do {                          \
    if (!(condition)) {         \
      print_error(__VA_ARGS__); \
      print_error("\n");        \
      fail();                   \
      abort();                  \
    }                           \
  } while (0)

// tests/structure/skips reads the reason, so no test may skip without one.
#undef skip
#define skip_because(...)       \
  do {                          \
    print_message("Skipped: "); \
    print_message(__VA_ARGS__); \
    print_message("\n");        \
    _skip(__FILE__, __LINE__);  \
  } while (0)

#define assert_ok(call)                                                        \
  do {                                                                         \
    const rh_status checked = (call);                                          \
    require(!rh_failed(checked), "%s: %s", #call, rh_status_message(checked)); \
  } while (0)

#define assert_contains(text, part)                                         \
  do {                                                                      \
    const char *searched = (text);                                          \
    require(searched &&strstr(searched, part), "'%s' is not in:\n%s", part, \
            searched ? searched : "NULL");                                  \
  } while (0)

// The call fails with that code, and `part` is in its message.
#define assert_fails(call, expected_code, part)                                          \
  do {                                                                                   \
    const rh_status checked = (call);                                                    \
    require(checked.code == (expected_code), "%s gave code %d: %s", #call, checked.code, \
            rh_status_message(checked));                                                 \
    assert_contains(rh_status_message(checked), part);                                   \
    rh_status_free(checked);                                                             \
  } while (0)

// Seeded tests divide their count of trials by this.
#ifdef RH_SANITIZED
#define SLOWDOWN 5
#else
#define SLOWDOWN 1
#endif

#endif

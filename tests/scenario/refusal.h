// Checks where, and in what words, a scenario is refused.
#ifndef TESTS_SCENARIO_REFUSAL_H
#define TESTS_SCENARIO_REFUSAL_H

#include "base/text.h"
#include "rehearse/rehearse.h"
#include "support/check.h"

// Reads and builds a scenario as the file test.yaml, and keeps nothing.
static inline rh_status load(const char *text, size_t size) {
  rh_scenario *scenario;
  rh_context *context;
  rh_job *job;
  RH_TRY(rh_scenario_parse("test.yaml", text, size, &scenario));
  assert_ok(rh_context_create(&context));
  const rh_status status = rh_scenario_build(scenario, context, NULL, 0, &job);
  rh_context_destroy(context);
  rh_scenario_destroy(scenario);
  return status;
}

typedef struct refusal {
  const char *text; // an @, which is taken out, stands before the character to be blamed
  const char *words;
} refusal;

static inline rh_short_string place_of(const char *text, const char *mark) {
  unsigned line = 1;
  unsigned column = 1;
  for (; text < mark; text++) {
    line += *text == '\n';
    column = *text == '\n' ? 1 : column + ((*text & 0xc0) != 0x80);
  }
  return rh_format("test.yaml:%u:%u: ", line, column);
}

static inline bool is_refused(const char *opening, refusal expected) {
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  rh_append(&text, "%s%s\n", opening, expected.text);
  char *mark = text.failed ? NULL : strchr(text.data, '@');
  require(mark, "no place is marked in: %s", expected.text);
  const rh_short_string place = place_of(text.data, mark);
  memmove(mark, mark + 1, strlen(mark));
  const rh_status status = load(text.data, strlen(text.data));
  const char *message = rh_failed(status) ? rh_status_message(status) : "no error";
  const bool is_right = status.code == RH_INVALID_ARGUMENT &&
                        strstr(message, place.text) == message && strstr(message, expected.words);
  if (!is_right)
    print_error("%s\n  wanted: %s... %s\n  got: %s\n", expected.text, place.text, expected.words,
                message);
  rh_status_free(status);
  rh_arena_free(&arena);
  return is_right;
}

// Tries every row of an array, each after `opening`, before it fails.
#define assert_refused(opening, rows)                  \
  do {                                                 \
    size_t wrong = 0;                                  \
    for (size_t row = 0; row < RH_LENGTH(rows); row++) \
      wrong += !is_refused(opening, (rows)[row]);      \
    assert_int_equal(wrong, 0);                        \
  } while (0)

#endif

// Checks the lines that --json prints.
#ifndef TESTS_SUPPORT_JSON_MATCH_H
#define TESTS_SUPPORT_JSON_MATCH_H

#include "base/text.h"
#include "support/shell.h"

// An object may have more members than its pattern; all else must be equal.
static inline bool json_matches(json_t *value, json_t *pattern) {
  if (!json_is_object(pattern) && !json_is_array(pattern))
    return json_equal(value, pattern);
  bool matches = value && json_typeof(value) == json_typeof(pattern) &&
                 json_array_size(value) == json_array_size(pattern);
  for (size_t i = 0; matches && i < json_array_size(pattern); i++)
    matches = json_matches(json_array_get(value, i), json_array_get(pattern, i));
  for (void *at = json_object_iter(pattern); matches && at; at = json_object_iter_next(pattern, at))
    matches =
        json_matches(json_object_get(value, json_object_iter_key(at)), json_object_iter_value(at));
  return matches;
}

// `patterns` has an object for each line, with commas between them and ' in place of ".
static inline void assert_lines(reply printed, const char *patterns) {
  rh_arena arena = {0};
  rh_string_builder text = {.arena = &arena};
  rh_append(&text, "[%s]", patterns);
  for (size_t i = 0; i < text.length; i++)
    if (text.data[i] == '\'')
      text.data[i] = '"';
  json_t *pattern = json_loads(text.data, 0, NULL);
  rh_arena_free(&arena);
  require(pattern, "this is no JSON: %s", patterns);
  const bool matches = json_matches(json_lines(printed), pattern);
  json_decref(pattern);
  require(matches, "wanted %s\nbut got:\n%s", patterns, printed.out);
}

#endif

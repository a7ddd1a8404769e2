#include "import/hlo/ir/module.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool rh_is_among(const char *word, const char *words) {
  const size_t length = strlen(word);
  for (const char *at = words; length && (at = strstr(at, word)); at += length)
    if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
      return true;
  return false;
}

bool rh_string_view_starts(rh_string_view excerpt, const char *text) {
  return excerpt.start && (size_t)(excerpt.end - excerpt.start) >= strlen(text) &&
         memcmp(excerpt.start, text, strlen(text)) == 0;
}

bool rh_string_view_is(rh_string_view excerpt, const char *text) {
  return rh_string_view_starts(excerpt, text) && excerpt.start + strlen(text) == excerpt.end;
}

bool rh_string_view_is_true(rh_string_view excerpt) {
  const size_t length = strlen("true");
  return excerpt.start && (size_t)(excerpt.end - excerpt.start) == length &&
         strncasecmp(excerpt.start, "true", length) == 0;
}

rh_string_view rh_string_view_after(rh_string_view excerpt, const char *text) {
  for (; excerpt.start && excerpt.start < excerpt.end; excerpt.start++)
    if (*excerpt.start == *text && rh_string_view_starts(excerpt, text))
      return (rh_string_view){excerpt.start + strlen(text), excerpt.end};
  return (rh_string_view){0};
}

rh_string_view rh_string_view_until(rh_string_view excerpt, const char *stops) {
  const char *end = excerpt.start;
  while (end && end < excerpt.end && !strchr(stops, *end))
    end++;
  return (rh_string_view){excerpt.start, end};
}

bool rh_string_view_next_number(rh_string_view *excerpt, int64_t *number) {
  for (const char *at = excerpt->start; at && at < excerpt->end; at++) {
    if (!isdigit((unsigned char)at[*at == '-']))
      continue;
    char *end;
    *number = strtoll(at, &end, 10);
    excerpt->start = RH_MIN_OF(end, excerpt->end);
    return true;
  }
  return false;
}

int64_t rh_string_view_number(rh_string_view excerpt, int64_t otherwise) {
  rh_string_view_next_number(&excerpt, &otherwise);
  return otherwise;
}

rh_string_view rh_hlo_attribute_of(const rh_hlo_instruction *instruction, const char *key) {
  for (uint32_t i = 0; i < instruction->attribute_count; i++)
    if (rh_string_view_is(instruction->attributes[i].key, key))
      return instruction->attributes[i].value;
  return (rh_string_view){0};
}

// Moves past a key, which may be in quotes that may be escaped, and past the `=` or `:` after it.
static rh_string_view after_key(rh_string_view rest, const char *key) {
  while ((rest = rh_string_view_after(rest, key)).start) {
    const char before = *(rest.start - strlen(key) - 1);
    const char *at = rest.start + strspn(rest.start, "\\\" ");
    if (!isalnum((unsigned char)before) && before != '_' && (*at == '=' || *at == ':') &&
        at < rest.end)
      return (rh_string_view){RH_MIN_OF(at + 1 + strspn(at + 1, " \t\r\n"), rest.end), rest.end};
  }
  return rest;
}

rh_string_view rh_hlo_setting(const rh_hlo_instruction *instruction, const char *key) {
  return after_key(rh_hlo_attribute_of(instruction, "backend_config"), key);
}

rh_string_view rh_hlo_frontend_attribute(const rh_hlo_instruction *instruction, const char *key) {
  const rh_string_view value =
      after_key(rh_hlo_attribute_of(instruction, "frontend_attributes"), key);
  if (!value.start || *value.start == '"')
    return rh_string_view_until(rh_string_view_after(value, "\""), "\"");
  const char *end = value.start;
  for (int depth = 0; end < value.end && (depth || (*end != ',' && *end != '}')); end++)
    depth += (*end == '{') - (*end == '}');
  return (rh_string_view){value.start, end};
}

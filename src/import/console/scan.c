#include "import/console/scan.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
  LONGEST_FIELD = 128
};

static const char *read_number(const char *at, uint64_t *number) {
  const size_t sign = *at == '-';
  size_t length = 0;
  while (length < LONGEST_FIELD && isdigit((unsigned char)at[sign + length]))
    length++;
  if (length == 0 || length == LONGEST_FIELD)
    return NULL;
  *number = sign ? UINT64_MAX : strtoull(at, NULL, 10);
  return at + sign + length;
}

static const char *read_word(const char *at, rh_short_string *word) {
  size_t length = 0;
  while (length < LONGEST_FIELD && isgraph((unsigned char)at[length]) &&
         !strchr(",()[]", at[length]))
    length++;
  memcpy(word->text, at, length);
  word->text[length] = '\0';
  return length ? at + length : NULL;
}

bool rh_scan(const char **at, const char *pattern, ...) {
  const char *text = *at;
  va_list fields;
  va_start(fields, pattern);
  for (; text && *pattern; pattern++) {
    if (*pattern == ' ') {
      for (size_t i = 0; i < LONGEST_FIELD && isspace((unsigned char)*text); i++)
        text++;
    } else if (*pattern == '%') {
      text = *++pattern == 'u' ? read_number(text, va_arg(fields, uint64_t *))
                               : read_word(text, va_arg(fields, rh_short_string *));
    } else {
      text = *text == *pattern ? text + 1 : NULL;
    }
  }
  va_end(fields);
  *at = text ? text : *at;
  return text != NULL;
}

const char *rh_span_after(rh_text_span span, const char *mark) {
  const char *found = span.start < span.end
                          ? memmem(span.start, (size_t)(span.end - span.start), mark, strlen(mark))
                          : NULL;
  return found ? found + strlen(mark) : NULL;
}

bool rh_span_has_any(rh_text_span span, const char *const *phrases) {
  while (*phrases && !rh_span_after(span, *phrases))
    phrases++;
  return *phrases != NULL;
}

const char *rh_span_after_last(rh_text_span span, const char *mark) {
  const char *last = NULL;
  while ((span.start = rh_span_after(span, mark)))
    last = span.start;
  return last;
}

rh_text_span rh_span_ahead(const char *at, size_t length) {
  return (rh_text_span){at, at + strnlen(at, length)};
}

rh_short_string rh_format_span(rh_text_span span) {
  while (span.start < span.end && isspace((unsigned char)*span.start))
    span.start++;
  while (span.start < span.end && isspace((unsigned char)span.end[-1]))
    span.end--;
  const size_t length = span.start < span.end ? (size_t)(span.end - span.start) : 0;
  return rh_format("%.*s", (int)RH_MIN_OF(length, sizeof(rh_short_string)), span.start);
}

#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void rh_append(rh_string_builder *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  text->failed |= length < 0;
  while (!text->failed && text->length + (size_t)length >= text->capacity)
    text->failed = !rh_vector_grow(text->arena, &text->data, &text->capacity, 1);
  if (text->failed)
    return;
  va_start(arguments, format);
  vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
  va_end(arguments);
  text->length += (size_t)length;
}

rh_status rh_string_finish(const rh_string_builder *text, const char **finished) {
  *finished = text->data ? text->data : "";
  return text->failed ? RH_OUT_OF_MEMORY : RH_OK;
}

rh_short_string rh_format(const char *format, ...) {
  rh_short_string result;
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf(result.text, sizeof result.text, format, arguments);
  va_end(arguments);
  if (length >= (int)sizeof result.text) {
    size_t cut = sizeof result.text - sizeof "...";
    while (cut > 0 && (result.text[cut] & 0xc0) == 0x80)
      cut--;
    memcpy(result.text + cut, "...", sizeof "...");
  }
  return result;
}

rh_short_string rh_one_line(const char *name) {
  rh_short_string line = rh_format("%s", name);
  for (char *at = line.text; (at = strchr(at, '\n'));)
    *at = ' ';
  return line;
}

rh_short_string rh_lower_case(const char *text) {
  rh_short_string lower = rh_format("%s", text);
  for (char *at = lower.text; *at; at++)
    *at = (char)tolower((unsigned char)*at);
  return lower;
}

void rh_join(rh_short_string *list, const char *joint, const char *item) {
  *list = rh_format("%s%s%s", list->text, *list->text ? joint : "", item);
}

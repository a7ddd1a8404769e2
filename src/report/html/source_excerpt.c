#include "report/html/source_excerpt.h"

#include <stdlib.h>

enum {
  MOST_WHOLE = 200,
  FIRST_LINES = 30,
  AROUND = 5,
  LONGEST_LINE = 300,
};

// Moves past one line and returns its length. Lines end wherever they do for the YAML parser.
static size_t take_line(const char **at) {
  static const char *const ends[] = {"\r\n",     "\n",           "\r",
                                     "\xc2\x85", "\xe2\x80\xa8", "\xe2\x80\xa9"};
  const char *line = *at;
  for (size_t length = 0;; length++) {
    length += strcspn(line + length, "\r\n\xc2\xe2");
    *at = line + length;
    if (!**at)
      return length;
    for (size_t i = 0; i < RH_LENGTH(ends); i++)
      if (rh_starts_with(*at, ends[i])) {
        *at += strlen(ends[i]);
        return length;
      }
  }
}

static bool is_near(const json_t *marked, size_t number) {
  for (size_t i = 0; i < json_array_size(marked); i++)
    if (llabs(rh_row_integer(json_array_get(marked, i), "line") - (json_int_t)number) <= AROUND)
      return true;
  return false;
}

rh_status rh_page_add_excerpt(const char *source, const json_t *marked, json_t *lines,
                              size_t *line_count) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  if (rh_starts_with(source, byte_order_mark))
    source += strlen(byte_order_mark);
  *line_count = 0;
  for (const char *at = source; *at; take_line(&at))
    ++*line_count;
  for (size_t number = 1; *source; number++) {
    const char *line = source;
    const size_t length = take_line(&source);
    if (*line_count > MOST_WHOLE && number > FIRST_LINES && !is_near(marked, number))
      continue;
    size_t kept = RH_MIN_OF(length, LONGEST_LINE);
    while (kept > 0 && (line[kept] & 0xc0) == 0x80)
      kept--;
    RH_TRY(rh_json_append(
        lines, json_pack("[I, s%+]", (json_int_t)number, line, kept, kept < length ? " ..." : "")));
  }
  return RH_OK;
}

#include "import/nccl_tests/tokens.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "import/nccl_tests/nccl_tests.h"

#define DIGITS "0123456789"

// Besides spaces: comment marks, what markdown and spreadsheets put between cells, and a rank in
// brackets as MPICH prints it.
static size_t separator_length(const char *at) {
  if (strchr(" \t\f#|*`\",;", *at))
    return 1;
  const size_t digits = *at == '[' ? strspn(at + 1, DIGITS) : 0;
  return digits && at[digits + 1] == ']' ? digits + 2 : 0;
}

bool rh_line_next(rh_line *line, const char **text) {
  const char *at = *text;
  if (!*at)
    return false;
  const char *end = at + strcspn(at, "\r\n");
  size_t length = 0;
  line->number++;
  line->count = 0;
  const size_t mark = strlen(RH_UNMEASURED_ROW_END);
  line->is_unmeasured =
      (size_t)(end - at) > mark && memcmp(end - mark, RH_UNMEASURED_ROW_END, mark) == 0;
  for (bool is_in_word = false; at < end && length + 1 < RH_LONGEST_LINE;) {
    const size_t separator = separator_length(at);
    if (separator) {
      if (is_in_word)
        line->storage[length++] = '\0';
      is_in_word = false;
      at += separator;
      continue;
    }
    if (!is_in_word && line->count == RH_MOST_WORDS)
      break;
    if (!is_in_word)
      line->words[line->count++] = line->storage + length;
    is_in_word = true;
    line->storage[length++] = *at++;
  }
  line->storage[length] = '\0';
  end += strspn(end, "\r");
  *text = end + (*end == '\n');
  return true;
}

// How many words from `index` on spell the phrase; 0 if they do not.
static size_t match(const rh_line *line, size_t index, const char *phrase) {
  for (size_t count = 1;; count++) {
    const char *word = rh_line_word(line, index++);
    if ((*word | ' ') != (*phrase | ' '))
      return 0;
    const size_t length = strcspn(phrase, " ");
    if (strncasecmp(word, phrase, length) != 0 || word[length])
      return 0;
    if (!phrase[length])
      return count;
    phrase += length + 1;
  }
}

size_t rh_line_find(const rh_line *line, const char *phrase) {
  for (size_t i = 0; i < line->count; i++)
    if (match(line, i, phrase))
      return i;
  return SIZE_MAX;
}

const char *rh_line_after(const rh_line *line, const char *phrase) {
  const size_t index = rh_line_find(line, phrase);
  return index == SIZE_MAX ? "" : rh_line_word(line, index + match(line, index, phrase));
}

const char *rh_line_setting(const rh_line *line, const char *name) {
  const size_t length = strlen(name);
  for (size_t i = 0; i < line->count; i++)
    if (strncasecmp(line->words[i], name, length) == 0 &&
        (!line->words[i][length] || strcmp(line->words[i] + length, ":") == 0))
      return rh_line_word(line, i + 1);
  return "";
}

double rh_word_number(const char *word) {
  if (!*word || word[strspn(word, DIGITS ".eE+-")])
    return NAN;
  char *end;
  const double number = strtod(word, &end);
  return *end || !isfinite(number) ? NAN : number;
}

uint32_t rh_word_count(const char *word) {
  const double number = rh_word_number(word);
  return number >= 0 && number <= UINT32_MAX && number == floor(number) ? (uint32_t)number : 0;
}

// The words of a line of output, without what launchers and documents put around them.
#ifndef RH_IMPORT_NCCL_TESTS_TOKENS_H
#define RH_IMPORT_NCCL_TESTS_TOKENS_H

#include "base/arena.h"

enum {
  RH_LONGEST_LINE = 4096,
  RH_MOST_WORDS = 256
};

// What lies past the limits is dropped.
typedef struct rh_line {
  uint32_t number;
  bool is_unmeasured; // it has the end that `bench` gives to such a row
  size_t count;
  char *words[RH_MOST_WORDS];
  char storage[RH_LONGEST_LINE];
} rh_line;

// Takes the line at `*text`, and moves past it. False at the end. Start with a zeroed line.
bool rh_line_next(rh_line *line, const char **text);

// "" past the end.
static inline const char *rh_line_word(const rh_line *line, size_t index) {
  return index < line->count ? line->words[index] : "";
}

// Where the words of `phrase` stand in a row, in any letter case. SIZE_MAX if nowhere.
size_t rh_line_find(const rh_line *line, const char *phrase);

// The word after `phrase`, or "".
const char *rh_line_after(const rh_line *line, const char *phrase);

// The word after `name`, which older rccl-tests end with a colon.
const char *rh_line_setting(const rh_line *line, const char *name);

// NaN unless all of the word is a finite decimal number.
double rh_word_number(const char *word);

// The same for a whole number below 2^32, with 0 for anything else.
uint32_t rh_word_count(const char *word);

#endif

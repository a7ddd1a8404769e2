#include "base/suggest.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
  LONGEST_COMPARED = 48
};

static bool same_letter(char a, char b) {
  return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, changes and swaps of neighbours each count one.
static size_t edit_distance(const char *a, const char *b) {
  const size_t rows = strnlen(a, LONGEST_COMPARED);
  const size_t columns = strnlen(b, LONGEST_COMPARED);
  uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
  for (size_t r = 0; r <= rows; r++) {
    for (size_t c = 0; c <= columns; c++) {
      int best = (int)(r + c);
      if (r && c) {
        best = RH_MIN_OF(cost[r - 1][c], cost[r][c - 1]) + 1;
        best = RH_MIN_OF(best, cost[r - 1][c - 1] + !same_letter(a[r - 1], b[c - 1]));
      }
      if (r > 1 && c > 1 && same_letter(a[r - 1], b[c - 2]) && same_letter(a[r - 2], b[c - 1]))
        best = RH_MIN_OF(best, cost[r - 2][c - 2] + 1);
      cost[r][c] = (uint8_t)best;
    }
  }
  return cost[rows][columns];
}

void rh_suggester_offer(rh_suggester *suggester, const char *known) {
  const size_t distance = edit_distance(suggester->word, known);
  if (!suggester->nearest || distance < suggester->distance) {
    suggester->nearest = known;
    suggester->distance = distance;
  }
  suggester->known =
      rh_format("%s%s%s", suggester->known.text, suggester->offered++ ? ", " : "", known);
}

rh_short_string rh_suggester_hint(const rh_suggester *suggester) {
  if (!suggester->nearest)
    return rh_format("none is defined");
  if (suggester->distance <= 1 + strlen(suggester->word) / 4)
    return rh_format("did you mean '%s'?", suggester->nearest);
  if (suggester->offered == 1)
    return rh_format("there is only '%s'", suggester->nearest);
  return rh_format("the nearest is '%s', of: %s", suggester->nearest, suggester->known.text);
}

rh_status rh_choose(const char *word, const char *what, const char *const *choices, size_t count,
                    size_t *index) {
  for (*index = 0; *index < count; ++*index)
    if (strcasecmp(word, choices[*index]) == 0)
      return RH_OK;
  rh_suggester suggester = {.word = word};
  for (size_t i = 0; i < count; i++)
    rh_suggester_offer(&suggester, choices[i]);
  return RH_FAIL_UNKNOWN(&suggester, what);
}

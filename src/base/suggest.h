// Looks a word up in a fixed list, and suggests the likely fix for one that is not on it.
#ifndef RH_BASE_SUGGEST_H
#define RH_BASE_SUGGEST_H

#include "base/text.h"

// Start with `{.word = word}`, offer every known word, then ask for the hint.
typedef struct rh_suggester {
  const char *word;
  const char *nearest;
  size_t distance;
  size_t offered;
  rh_short_string known;
} rh_suggester;

void rh_suggester_offer(rh_suggester *suggester, const char *known);

// "did you mean 'x'?", or, if nothing is close, the nearest and what else there is.
rh_short_string rh_suggester_hint(const rh_suggester *suggester);

// "unknown `what` 'word'; ...", blamed on the word.
#define RH_FAIL_UNKNOWN(suggester, what)                       \
  RH_FAIL_AT((suggester)->word, "unknown %s '%s'; %s", (what), \
             rh_format("%s", (suggester)->word).text, rh_suggester_hint(suggester).text)

// Finds `word` among `choices`, in any letter case.
rh_status rh_choose(const char *word, const char *what, const char *const *choices, size_t count,
                    size_t *index);

#endif

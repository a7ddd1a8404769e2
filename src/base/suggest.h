// Words from a fixed list, and the likely fix for a word that is not on it.
#ifndef RH_BASE_SUGGEST_H
#define RH_BASE_SUGGEST_H

#include "base/text.h"

// Start with `{.word = word}`, offer every known word, then ask for the hint.
typedef struct rh_speller {
  const char *word;
  const char *nearest;
  size_t distance;
  size_t offered;
  rh_phrase known;
} rh_speller;

void rh_speller_offer(rh_speller *speller, const char *known);

// "did you mean 'x'?", or, if nothing is close, the nearest and what else there is.
rh_phrase rh_speller_hint(const rh_speller *speller);

// "unknown `what` 'word'; ...", blamed on the word.
#define RH_FAIL_UNKNOWN(speller, what)                       \
  RH_FAIL_AT((speller)->word, "unknown %s '%s'; %s", (what), \
             rh_phrase_of("%s", (speller)->word).text, rh_speller_hint(speller).text)

// Finds `word` among `choices`, in any letter case.
rh_status rh_choose(const char *word, const char *what, const char *const *choices, size_t count,
                    size_t *index);

#endif

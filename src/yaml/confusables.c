#include "yaml/confusables.h"

#include "base/arena.h"

// Both ends of a range take the same number of bytes, and UTF-8 sorts as its code points do.
static const struct {
  const char *first;
  const char *last;
  const char *name;
} ranges[] = {
    {u8"\u00a0", u8"\u00a0", "a no-break space"},
    {u8"\u00ad", u8"\u00ad", "an invisible soft hyphen"},
    {u8"\u00d7", u8"\u00d7", "a multiplication sign in place of *"},
    {u8"\u0300", u8"\u036f", "an accent that is stored apart from its letter"},
    {u8"\u2000", u8"\u200a", "a typographic space"},
    {u8"\u200b", u8"\u200f", "an invisible character of no width"},
    {u8"\u2010", u8"\u2015", "a dash in place of -"},
    {u8"\u2018", u8"\u201f", "a curly quote"},
    {u8"\u202f", u8"\u202f", "a narrow no-break space"},
    {u8"\u2060", u8"\u2060", "an invisible character of no width"},
    {u8"\u2212", u8"\u2212", "a minus sign in place of -"},
    {u8"\u3000", u8"\u3000", "a full-width space"},
    {u8"\ufeff", u8"\ufeff", "an invisible byte order mark"},
    {u8"\uff01", u8"\uff5e", "a full-width letter or sign"},
};

const char *rh_find_confusable(const char *text) {
  for (; *text && *text != '\n' && *text != '\r'; text++) {
    for (size_t i = 0; *text & 0x80 && i < RH_LENGTH(ranges); i++) {
      const size_t length = strlen(ranges[i].first);
      if (strncmp(text, ranges[i].first, length) >= 0 && strncmp(text, ranges[i].last, length) <= 0)
        return ranges[i].name;
    }
  }
  return NULL;
}

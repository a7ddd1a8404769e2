#include "cli/print/escape.h"

#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "base/utf8.h"

// The C0 and C1 controls, Unicode's own line ends, and all that changes the direction of writing.
static bool is_control(uint32_t code) {
  return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
         code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

// The program stays in the C locale, so that numbers have a point, and borrows one for the widths.
static size_t columns_of_code(uint32_t code) {
  static locale_t unicode;
  if (!unicode)
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
  const locale_t usual = uselocale(unicode);
  const int columns = wcwidth((wchar_t)code);
  uselocale(usual);
  return columns < 0 ? 1 : (size_t)columns;
}

rh_glyph rh_unusual_glyph_at(const char *at) {
  rh_glyph glyph = {0};
  const size_t length = (size_t)rh_utf8_decode(at, &glyph.code);
  glyph.length = RH_MAX_OF(length, 1);
  glyph.is_escaped = !length || is_control(glyph.code);
  if (!glyph.is_escaped)
    memcpy(glyph.shown, at, length);
  else if (*at == '\n')
    memcpy(glyph.shown, "\\n", sizeof "\\n");
  else if (length > 1)
    snprintf(glyph.shown, sizeof glyph.shown, "\\u%04x", (uint16_t)glyph.code);
  else
    snprintf(glyph.shown, sizeof glyph.shown, "\\x%02x", (unsigned char)*at);
  glyph.columns = glyph.is_escaped ? strlen(glyph.shown) : columns_of_code(glyph.code);
  return glyph;
}

size_t rh_columns_of(const char *text) {
  size_t columns = 0;
  while (*text) {
    const rh_glyph glyph = rh_glyph_at(text);
    columns += glyph.columns;
    text += glyph.length;
  }
  return columns;
}

static void add_quoted(rh_string_builder *text, const char *word) {
  static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:";
  const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
  rh_append(text, "%s", quote);
  while (*word) {
    const rh_glyph glyph = rh_glyph_at(word);
    // In $'...' a shell turns the escape back into the byte.
    for (size_t i = 0; glyph.is_escaped && i < glyph.length; i++)
      rh_append(text, "'$'\\x%02x''", (unsigned char)word[i]);
    if (!glyph.is_escaped)
      rh_append(text, "%s", *word == '\'' ? "'\\''" : glyph.shown);
    word += glyph.length;
  }
  rh_append(text, "%s", quote);
}

void rh_append_word(rh_string_builder *text, const char *word) {
  rh_append(text, " ");
  add_quoted(text, word);
}

void rh_append_path(rh_string_builder *text, const char *path) {
  rh_append(text, " %s", *path == '-' ? "./" : "");
  add_quoted(text, path);
}

#include "base/utf8.h"

#include <stdbool.h>

int rh_utf8_decode(const char *at, uint32_t *code) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  const uint32_t lead = (unsigned char)*at;
  const int length = lead < 0x80                  ? 1
                     : lead < 0xc0 || lead > 0xf7 ? 0
                     : lead < 0xe0                ? 2
                     : lead < 0xf0                ? 3
                                                  : 4;
  *code = length == 1 ? lead : lead & (0xffU >> length);
  for (int i = 1; i < length; i++) {
    if ((at[i] & 0xc0) != 0x80)
      return 0;
    *code = *code << 6 | ((unsigned char)at[i] & 0x3fU);
  }
  const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
  return *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

const char *rh_utf8_repair(rh_arena *arena, const char *bytes) {
  uint32_t code;
  size_t size = 0;
  for (const char *at = bytes; *at;) {
    const int length = rh_utf8_decode(at, &code);
    size += length ? (size_t)length : strlen(u8"\ufffd");
    at += length ? length : 1;
  }
  char *text = rh_arena_allocate(arena, size + 1, 1);
  for (char *to = text; to && *bytes;) {
    const int length = rh_utf8_decode(bytes, &code);
    to = length ? mempcpy(to, bytes, (size_t)length) : stpcpy(to, u8"\ufffd");
    bytes += length ? length : 1;
  }
  return text;
}

#include "import/scenario_text.h"

#include <string.h>
#include <strings.h>

#include "base/utf8.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

rh_status rh_imported_count(rh_arena *arena, rh_imported *imported, const char *kind,
                            uint64_t count) {
  for (size_t i = 0; i < imported->collectives.count; i++) {
    if (strcmp(imported->collectives.items[i].kind, kind) == 0) {
      imported->collectives.items[i].count += count;
      return RH_OK;
    }
  }
  return RH_PUSH(arena, imported->collectives, (rh_call_count){kind, count});
}

// YAML refuses these, or takes them for the end of a line.
static bool is_unprintable(uint32_t code) {
  return code < ' ' || (code >= 0x7f && code <= 0xa0) || code == 0x2028 || code == 0x2029 ||
         code == 0xfeff || code == 0xfffe || code == 0xffff;
}

void rh_append_escaped(rh_string_builder *text, const char *value) {
  while (*value) {
    uint32_t code;
    const int length = rh_utf8_decode(value, &code);
    if (!length || is_unprintable(code))
      rh_append(text, "\\u%04x", length ? code : 0xfffd);
    else
      rh_append(text, "%s%.*s", code == '"' || code == '\\' ? "\\" : "", length, value);
    value += length ? length : 1;
  }
}

static bool is_plain(const char *value) {
  static const char *const words[] = {"null", "true", "false", "yes", "no", "on", "off"};
  if (!strspn(value, LETTERS) || value[strspn(value, LETTERS "0123456789.-/")])
    return false;
  for (size_t i = 0; i < RH_LENGTH(words); i++)
    if (strcasecmp(value, words[i]) == 0)
      return false;
  return true;
}

void rh_append_yaml(rh_string_builder *text, const char *value) {
  if (is_plain(value)) {
    rh_append(text, "%s", value);
    return;
  }
  rh_append(text, "\"");
  rh_append_escaped(text, value);
  rh_append(text, "\"");
}

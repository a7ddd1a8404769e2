#include "yaml/json.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/utf8.h"
#include "yaml/limits.h"

#define DIGITS "0123456789"

typedef struct parser {
  rh_document *document;
  const char *at; // the source ends with a NUL
  rh_node place;  // of `at`
  uint32_t nodes;
} parser;

typedef struct members {
  RH_VECTOR(const rh_node *) items;
  rh_map places; // of each key's value among the items
} members;

static void advance(parser *p, size_t length) {
  for (; length; length--, p->at++) {
    const bool ends_line = *p->at == '\n' || (*p->at == '\r' && p->at[1] != '\n');
    p->place.line += ends_line;
    p->place.column = ends_line ? 1 : p->place.column + ((*p->at & 0xc0) != 0x80);
  }
}

static char peek(parser *p) {
  advance(p, strspn(p->at, " \t\r\n"));
  return *p->at;
}

static bool take(parser *p, char wanted) {
  const bool is_next = peek(p) == wanted;
  advance(p, is_next);
  return is_next;
}

static bool has_ended(const parser *p) {
  return p->at == p->document->source + p->document->size;
}

static rh_status refuse(const parser *p, const char *wanted) {
  return RH_FAIL_NODE(p->document, &p->place, "this is not valid JSON: expected %s%s", wanted,
                      has_ended(p) ? ", but the file ends" : "");
}

// The value of \uXXXX, or -1.
static long unit_at(const char *at) {
  char digits[5] = "";
  if (strncmp(at, "\\u", 2) != 0 || strnlen(at + 2, 4) < 4)
    return -1;
  memcpy(digits, at + 2, 4);
  return strspn(digits, DIGITS "abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static char *put_character(char *out, long code) {
  static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (char)(leads[following] | code >> 6 * following);
  while (following--)
    *out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
  return out;
}

static rh_status read_escape(parser *p, long *code) {
  static const char letters[] = "\"\\/bfnrt";
  const char *letter = p->at[1] ? strchr(letters, p->at[1]) : NULL;
  *code = letter ? "\"\\/\b\f\n\r\t"[letter - letters] : unit_at(p->at);
  if (*code < 0)
    return refuse(p, "an escape such as \\\\ or \\u00e9");
  advance(p, letter ? 2 : 6);
  if (*code >> 10 == 0x36 && unit_at(p->at) / 0x400 == 0x37) {
    *code = 0x10000 + (*code - 0xd800) * 0x400 + unit_at(p->at) - 0xdc00;
    advance(p, 6);
  } else if (*code == 0 || (*code >= 0xd800 && *code <= 0xdfff)) {
    *code = 0xfffd;
  }
  return RH_OK;
}

// It starts after the opening quote.
static rh_status read_string(parser *p, rh_node *node) {
  size_t room = 0;
  while (p->at[room] && p->at[room] != '"')
    room += p->at[room] == '\\' && p->at[room + 1] ? 2 : 1;
  char *out;
  RH_TRY(RH_NEW(&p->document->arena, out, room + 1));
  node->text = out;
  node->is_quoted = true;
  while (*p->at != '"') {
    uint32_t plain = 0;
    const int length = rh_utf8_decode(p->at, &plain);
    long code = plain;
    if ((uint8_t)*p->at < ' ' || !length)
      return refuse(p, (uint8_t)*p->at < ' ' ? "a closing quote" : "UTF-8 text");
    if (code == '\\')
      RH_TRY(read_escape(p, &code));
    else
      advance(p, (size_t)length);
    out = put_character(out, code);
  }
  advance(p, 1);
  return RH_OK;
}

// Whoever wants a number checks its form.
static rh_status read_word(parser *p, rh_node *node) {
  static const char *const words[] = {"null", "true", "false", "NaN", "Infinity", "-Infinity"};
  size_t length = strspn(p->at + (*p->at == '-'), DIGITS) ? strspn(p->at, DIGITS "+-.eE") : 0;
  for (size_t i = 0; i < RH_LENGTH(words); i++)
    if (strncmp(p->at, words[i], strlen(words[i])) == 0)
      length = strlen(words[i]);
  if (!length)
    return refuse(p, "a value");
  RH_TRY(rh_allocated(node->text = rh_arena_copy_text(&p->document->arena, p->at, length)));
  node->form = *p->at == 'n' ? RH_NULL : RH_SCALAR;
  advance(p, length);
  return RH_OK;
}

static rh_status read_value(parser *p, uint32_t depth, const rh_node **value);

static rh_status read_member(parser *p, uint32_t depth, bool has_key, members *m) {
  rh_arena *arena = &p->document->arena;
  const rh_node *item;
  if (has_key && peek(p) != '"')
    return refuse(p, "a key in double quotes");
  RH_TRY(read_value(p, depth, &item));
  if (!has_key)
    return RH_PUSH(arena, m->items, item);
  size_t *place;
  RH_TRY(RH_ENSURE(&m->places, arena, rh_key_of_text(item->text), place));
  if (!*place) {
    RH_TRY(RH_PUSH(arena, m->items, item));
    *place = m->items.count;
    RH_TRY(RH_PUSH(arena, m->items, item));
  }
  return take(p, ':') ? read_value(p, depth, &m->items.items[*place]) : refuse(p, "':'");
}

// It starts after the opening bracket.
static rh_status read_collection(parser *p, uint32_t depth, rh_node_form form, rh_node *node) {
  const bool is_map = form == RH_MAP;
  members m = {0};
  if (depth > RH_DEEPEST_NESTING)
    return RH_FAIL_NODE(p->document, node, "the file is past the nesting limit of %d",
                        RH_DEEPEST_NESTING);
  while (!take(p, is_map ? '}' : ']')) {
    if (m.items.count && !take(p, ','))
      return refuse(p, is_map ? "',' or '}'" : "',' or ']'");
    RH_TRY(read_member(p, depth, is_map, &m));
  }
  node->form = (uint8_t)form;
  node->items = m.items.items;
  node->count = (uint32_t)(is_map ? m.items.count / 2 : m.items.count);
  return RH_OK;
}

static rh_status read_value(parser *p, uint32_t depth, const rh_node **value) {
  rh_node *node;
  RH_TRY(RH_NEW(&p->document->arena, node, 1));
  peek(p);
  *node = p->place;
  *value = node;
  if (++p->nodes > RH_MOST_NODES)
    return RH_FAIL_NODE(p->document, node, "the file is past the limit of 10 million nodes");
  if (take(p, '{'))
    return read_collection(p, depth + 1, RH_MAP, node);
  if (take(p, '['))
    return read_collection(p, depth + 1, RH_LIST, node);
  return take(p, '"') ? read_string(p, node) : read_word(p, node);
}

rh_status rh_document_parse_json(rh_document *document, const char *path, const char *text,
                                 size_t size) {
  // libyaml reads UTF-16, as PowerShell writes it.
  if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
    return rh_document_parse(document, path, text, size);
  RH_TRY(rh_check_file_size(path, size));
  RH_TRY(rh_arena_copy_string(&document->arena, path, &document->path));
  RH_TRY(rh_allocated(document->source = rh_arena_copy_text(&document->arena, text, size)));
  document->size = size;
  parser p = {document, rh_document_line(document, 1), {RH_SCALAR, .line = 1, .column = 1}};
  RH_TRY(read_value(&p, 0, &document->root));
  peek(&p);
  return has_ended(&p) ? RH_OK : refuse(&p, "the end of the file");
}

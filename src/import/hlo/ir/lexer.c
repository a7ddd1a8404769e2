#include "import/hlo/ir/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MOST_ELEMENTS (UINT64_C(1) << 52)

static bool skip_comment(rh_hlo_lexer *s) {
  if (s->at[0] != '/' || (s->at[1] != '/' && s->at[1] != '*'))
    return false;
  const bool is_line = s->at[1] == '/';
  s->at += 2;
  while (*s->at && (is_line ? !strchr("\r\n", *s->at) : s->at[0] != '*' || s->at[1] != '/'))
    s->at++;
  s->at += *s->at && !is_line ? 2 : 0;
  return true;
}

char rh_lexer_peek(rh_hlo_lexer *s) {
  do
    while (isspace((unsigned char)*s->at))
      s->at++;
  while (skip_comment(s));
  return *s->at;
}

bool rh_lexer_accept(rh_hlo_lexer *s, const char *mark) {
  if (rh_lexer_peek(s) != *mark || !rh_starts_with(s->at, mark))
    return false;
  s->at += strlen(mark);
  return true;
}

static size_t name_length(const char *at) {
  size_t length = 0;
  while (isalnum((unsigned char)at[length]) || (at[length] && strchr("_.-", at[length])))
    length++;
  return length;
}

bool rh_lexer_keyword(rh_hlo_lexer *s, const char *word) {
  return rh_lexer_peek(s) == *word && name_length(s->at) == strlen(word) &&
         rh_lexer_accept(s, word);
}

rh_status rh_lexer_refuse(const rh_hlo_lexer *s, const char *expected) {
  if (!*s->at)
    return RH_FAIL_AT(s->at, "expected %s, but the file ends; was it cut short?", expected);
  int length = 0;
  while (length < 24 ? !strchr("\r\n", s->at[length]) : (s->at[length] & 0xc0) == 0x80)
    length++;
  return RH_FAIL_AT(s->at, "expected %s before '%.*s'", expected, length, s->at);
}

rh_status rh_lexer_expect(rh_hlo_lexer *s, const char *mark) {
  return rh_lexer_accept(s, mark) ? RH_OK : rh_lexer_refuse(s, rh_format("'%s'", mark).text);
}

rh_status rh_lexer_name(rh_hlo_lexer *s, const char *what, rh_string_view *name) {
  rh_lexer_accept(s, "%");
  *name = (rh_string_view){s->at, s->at + name_length(s->at)};
  s->at = name->end;
  return name->end > name->start ? RH_OK : rh_lexer_refuse(s, what);
}

static rh_status skip_string(rh_hlo_lexer *s) {
  const char *start = s->at++;
  for (; *s->at != '"'; s->at += s->at[0] == '\\' && s->at[1] ? 2 : 1)
    if (!*s->at)
      return RH_FAIL_AT(start, "this quote is never closed; was the file cut short?");
  s->at++;
  return RH_OK;
}

rh_status rh_lexer_brackets(rh_hlo_lexer *s) {
  const char *open[RH_HLO_DEEPEST];
  size_t depth = 0;
  do {
    const char c = rh_lexer_peek(s);
    if (c == '"') {
      RH_TRY(skip_string(s));
      continue;
    }
    if (c == '(' || c == '[' || c == '{') {
      if (depth == RH_HLO_DEEPEST)
        return RH_FAIL_AT(s->at, "this is past the nesting limit of %d", RH_HLO_DEEPEST);
      open[depth++] = s->at;
    } else if (!depth) {
      return rh_lexer_refuse(s, "a bracket");
    } else if (!c || c == ')' || c == ']' || c == '}') {
      const char opener = *open[--depth];
      if (c != (opener == '(' ? ')' : opener == '[' ? ']' : '}'))
        return RH_FAIL_AT(open[depth], "this '%c' is never closed%s", opener,
                          c ? "" : "; was the file cut short?");
    }
    s->at++;
  } while (depth);
  return RH_OK;
}

bool rh_lexer_is_at_shape(rh_hlo_lexer *s) {
  return rh_lexer_peek(s) == '(' || s->at[name_length(s->at)] == '[' || !strncmp(s->at, "b(", 2);
}

// Types of a byte or less that scenarios lack are moved as bytes.
static rh_status read_type(rh_string_view word, rh_hlo_shape *shape) {
  char name[24] = {0};
  memcpy(name, word.start, RH_MIN_OF((size_t)(word.end - word.start), sizeof name - 1));
  shape->elements = !rh_is_among(name, "token opaque");
  shape->type = RH_U8;
  if (!shape->elements)
    return RH_OK;
  const rh_status status = rh_type_parse(name, &shape->type);
  if (!rh_failed(status))
    return RH_OK;
  rh_status_free(status);
  shape->type = RH_U8;
  if (strchr("suf", name[0]) && name[1] >= '1' && name[1] <= '8' && (!name[2] || name[2] == 'e'))
    return RH_OK;
  return RH_FAIL_AT(word.start, "'%s' is no element type", name);
}

// A dynamic size counts as its bound, or as 1 if it has none.
static rh_status read_dimension(rh_hlo_lexer *s, rh_hlo_shape *shape) {
  uint64_t size = 1;
  rh_lexer_accept(s, "<=");
  const char *start = s->at;
  if (isdigit((unsigned char)rh_lexer_peek(s))) {
    char *end;
    size = strtoull(s->at, &end, 10);
    s->at = end;
  } else if (!rh_lexer_accept(s, "?")) {
    return rh_lexer_refuse(s, "a dimension's size");
  }
  if (size > MOST_ELEMENTS / RH_MAX_OF(shape->elements, 1))
    return RH_FAIL_AT(start, "this shape is past the limit of 2^52 elements");
  shape->elements *= size;
  return RH_PUSH(s->arena, s->dimensions, size);
}

static rh_status read_array(rh_hlo_lexer *s, rh_hlo_shape *shape) {
  rh_string_view type;
  RH_TRY(rh_lexer_name(s, "a shape", &type));
  RH_TRY(read_type(type, shape));
  RH_TRY(rh_lexer_expect(s, "["));
  for (s->dimensions.count = 0; !rh_lexer_accept(s, "]");) {
    if (s->dimensions.count)
      RH_TRY(rh_lexer_expect(s, ","));
    RH_TRY(read_dimension(s, shape));
  }
  uint64_t *dimensions;
  RH_TRY(RH_NEW(s->arena, dimensions, s->dimensions.count));
  for (; shape->count < s->dimensions.count; shape->count++)
    dimensions[shape->count] = s->dimensions.items[shape->count];
  shape->dimensions = dimensions;
  shape->bytes = (double)shape->elements * (double)rh_type_size(shape->type);
  // A computation's body can follow its result as closely as a layout does.
  const bool has_layout = rh_lexer_peek(s) == '{' && s->at[1] && strchr("0123456789:}", s->at[1]);
  return has_layout ? rh_lexer_brackets(s) : RH_OK;
}

static rh_status read_shape(rh_hlo_lexer *s, int depth, rh_hlo_shape *shape) {
  *shape = (rh_hlo_shape){0};
  if (depth > RH_HLO_DEEPEST)
    return RH_FAIL_AT(s->at, "this shape is past the nesting limit of %d", RH_HLO_DEEPEST);
  if (rh_lexer_accept(s, "b(")) {
    RH_TRY(read_shape(s, depth + 1, shape));
    return rh_lexer_expect(s, ")");
  }
  if (!rh_lexer_accept(s, "("))
    return read_array(s, shape);
  RH_VECTOR(rh_hlo_shape) items = {0};
  while (!rh_lexer_accept(s, ")")) {
    rh_hlo_shape item;
    if (items.count)
      RH_TRY(rh_lexer_expect(s, ","));
    RH_TRY(read_shape(s, depth + 1, &item));
    RH_TRY(RH_PUSH(s->arena, items, item));
    shape->bytes += item.bytes;
  }
  shape->is_tuple = true;
  shape->items = items.items;
  shape->count = (uint32_t)items.count;
  return RH_OK;
}

rh_status rh_lexer_shape(rh_hlo_lexer *s, rh_hlo_shape *shape) {
  return read_shape(s, 0, shape);
}

// A value ends at a comma or a space outside brackets, but a literal and a mesh have several parts.
static rh_status read_value(rh_hlo_lexer *s, rh_hlo_attribute *attribute) {
  const char *ends = rh_string_view_is(attribute->key, "literal") ? ",)]}\r\n" : ",)]} \t\r\n";
  rh_lexer_peek(s);
  attribute->value.start = s->at;
  if (strncmp(s->at, "mesh[", 5) == 0) {
    s->at += strcspn(s->at, "{\r\n");
    RH_TRY(rh_lexer_brackets(s));
  }
  while (!strchr(ends, *s->at)) {
    if (strchr("([{\"", *s->at))
      RH_TRY(rh_lexer_brackets(s));
    else
      s->at++;
  }
  attribute->value.end = s->at;
  return RH_OK;
}

rh_status rh_lexer_attributes(rh_hlo_lexer *s) {
  for (s->attributes.count = 0; rh_lexer_accept(s, ",");) {
    rh_hlo_attribute attribute;
    RH_TRY(rh_lexer_name(s, "an attribute", &attribute.key));
    RH_TRY(rh_lexer_expect(s, "="));
    RH_TRY(read_value(s, &attribute));
    RH_TRY(RH_PUSH(s->arena, s->attributes, attribute));
  }
  return RH_OK;
}

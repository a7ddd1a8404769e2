#include "cli/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

// The bytes of a control character at `at`, which C1 controls have two of in UTF-8; else 0.
static size_t control_length(const char *at) {
  const unsigned char byte = (unsigned char)*at;
  if (byte == 0xc2 && ((unsigned char)at[1] & 0xe0) == 0x80)
    return 2;
  return byte < ' ' || byte == 0x7f;
}

// Writes `text` if there is a file, and returns its width.
static size_t put(FILE *file, const char *text, bool keeps_lines) {
  size_t width = 0;
  for (const char *at = text; *at; at++) {
    const size_t length = *at == '\n' && keeps_lines ? 0 : control_length(at);
    if (length) {
      at += length - 1;
      const rh_phrase escape =
          *at == '\n' ? rh_phrase_of("\\n") : rh_phrase_of("\\x%02x", (unsigned char)*at);
      width += put(file, escape.text, false);
      continue;
    }
    width += (*at & 0xc0) != 0x80;
    if (file)
      putc(*at, file);
  }
  return width;
}

RH_PRINTF(2, 0) static void print_to(FILE *file, const char *format, va_list arguments) {
  char *text = NULL;
  size_t size;
  FILE *memory = open_memstream(&text, &size);
  if (memory) {
    vfprintf(memory, format, arguments);
    fclose(memory);
  }
  put(file, text ? text : "(out of memory)\n", true);
  free(text);
}

void rh_print(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_to(stdout, format, arguments);
  va_end(arguments);
}

void rh_print_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fflush(stdout);
  print_to(stderr, format, arguments);
  va_end(arguments);
}

void rh_print_word(const char *word) {
  static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:";
  if (*word && !word[strspn(word, plain)]) {
    rh_print(" %s", word);
    return;
  }
  rh_print(" '");
  for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
    rh_print("%.*s'\\''", (int)(quote - word), word);
  rh_print("%s'", word);
}

void rh_print_json(const json_t *json) {
  json_dumpf(json, stdout, JSON_REAL_PRECISION(15));
  putchar('\n');
}

const char *rh_json_text(const json_t *value, rh_phrase *room) {
  if (json_is_integer(value))
    *room = rh_phrase_of("%lld", json_integer_value(value));
  else
    *room = json_is_real(value) ? rh_phrase_of("%.15g", json_real_value(value)) : (rh_phrase){""};
  return json_is_string(value) ? json_string_value(value) : room->text;
}

typedef struct column {
  rh_phrase title;
  bool is_time;
  bool is_size;
  bool is_percent;
  bool is_number;
  size_t width;
} column;

static bool cut_ending(char *text, const char *ending) {
  const size_t length = strlen(text);
  const bool has_ending =
      length > strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
  if (has_ending)
    text[length - strlen(ending)] = '\0';
  return has_ending;
}

static const char *cell_text(const column *c, const json_t *value, bool has_units,
                             rh_phrase *room) {
  if (!has_units || !json_is_real(value))
    return rh_json_text(value, room);
  const double real = json_real_value(value);
  *room = c->is_time      ? rh_time_phrase(real * 1000)
          : c->is_size    ? rh_size_phrase(real)
          : c->is_percent ? rh_phrase_of("%.1f%%", real)
                          : rh_phrase_of("%.4g", real);
  return room->text;
}

// A NULL row is the heading.
static void print_line(const char *indent, const column *columns, size_t count, const json_t *row,
                       bool has_units) {
  size_t spaces = strlen(indent);
  for (size_t c = 0; c < count; c++) {
    rh_phrase room;
    const char *text = row ? cell_text(&columns[c], json_array_get(row, c), has_units, &room)
                           : columns[c].title.text;
    const size_t padding = columns[c].width - put(NULL, text, false);
    spaces += columns[c].is_number ? padding : 0;
    for (; *text && spaces; spaces--)
      putchar(' ');
    put(stdout, text, false);
    spaces += (columns[c].is_number ? 0 : padding) + 2;
  }
  putchar('\n');
}

rh_status rh_print_table(const char *indent, const json_t *columns, const json_t *rows,
                         bool has_units) {
  const size_t count = json_array_size(columns);
  column *layout = calloc(count + 1, sizeof *layout);
  RH_TRY(rh_allocated(layout));
  for (size_t c = 0; c < count; c++) {
    column *laid = &layout[c];
    laid->title = rh_phrase_of("%s", json_string_value(json_array_get(columns, c)));
    laid->is_time = has_units && cut_ending(laid->title.text, "_us");
    laid->is_size = has_units && strstr(laid->title.text, "bytes");
    laid->is_percent = has_units && cut_ending(laid->title.text, "_percent");
    laid->width = put(NULL, laid->title.text, false);
    for (size_t r = 0; r < json_array_size(rows); r++) {
      rh_phrase room;
      const json_t *value = json_array_get(json_array_get(rows, r), c);
      const size_t width = put(NULL, cell_text(laid, value, has_units, &room), false);
      laid->is_number |= json_is_number(value);
      laid->width = RH_GREATER(laid->width, width);
    }
  }
  print_line(indent, layout, count, NULL, has_units);
  for (size_t r = 0; r < json_array_size(rows); r++)
    print_line(indent, layout, count, json_array_get(rows, r), has_units);
  free(layout);
  return RH_OK;
}

static bool any_has(const json_t *rows, const char *key) {
  rh_phrase room;
  for (size_t r = 0; r < json_array_size(rows); r++)
    if (*rh_json_text(json_object_get(json_array_get(rows, r), key), &room))
      return true;
  return false;
}

rh_status rh_print_rows(const char *indent, const json_t *rows, const char *const *keys) {
  json_t *columns = json_array();
  json_t *cells = json_array();
  int failed = 0;
  for (size_t r = 0; r < json_array_size(rows); r++)
    failed |= json_array_append_new(cells, json_array());
  for (; *keys; keys++) {
    if (!any_has(rows, *keys))
      continue;
    failed |= json_array_append_new(columns, json_string(*keys));
    for (size_t r = 0; r < json_array_size(rows); r++)
      failed |= json_array_append(json_array_get(cells, r),
                                  json_object_get(json_array_get(rows, r), *keys));
  }
  rh_status status = failed ? RH_OUT_OF_MEMORY : RH_OK;
  if (!failed && json_array_size(rows))
    status = rh_print_table(indent, columns, cells, true);
  json_decref(columns);
  json_decref(cells);
  return status;
}

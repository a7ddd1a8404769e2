#include "cli/print/table.h"

#include <stdlib.h>

#include "base/units.h"
#include "cli/print/escape.h"

typedef struct column {
  rh_short_string title;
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
                             rh_short_string *digits) {
  if (!has_units || !json_is_real(value))
    return rh_json_text(value, digits);
  const double real = json_real_value(value);
  *digits = c->is_time      ? rh_format_time(real * 1000)
            : c->is_size    ? rh_format_size(real)
            : c->is_percent ? rh_format("%.1f%%", real)
                            : rh_format("%.4g", real);
  return digits->text;
}

static void print_spaces(size_t count) {
  static const char spaces[] = "                ";
  for (size_t now; (now = RH_MIN_OF(count, sizeof spaces - 1)); count -= now)
    rh_print_styled(RH_PLAIN, spaces + sizeof spaces - 1 - now);
}

// A NULL row is the heading.
static void print_line(const char *indent, const column *columns, size_t count, const json_t *row,
                       bool has_units) {
  size_t spaces = strlen(indent);
  for (size_t c = 0; c < count; c++) {
    rh_short_string digits;
    const char *text = row ? cell_text(&columns[c], json_array_get(row, c), has_units, &digits)
                           : columns[c].title.text;
    const size_t padding = columns[c].width - rh_columns_of(text);
    spaces += columns[c].is_number ? padding : 0;
    if (*text) {
      print_spaces(spaces);
      rh_print_styled(row ? RH_PLAIN : RH_HEADING, text);
      spaces = 0;
    }
    spaces += (columns[c].is_number ? 0 : padding) + 2;
  }
  rh_print("\n");
}

rh_status rh_print_table(const char *indent, const json_t *columns, const json_t *rows,
                         bool has_units) {
  const size_t count = json_array_size(columns);
  column *layout = calloc(count + 1, sizeof *layout);
  RH_TRY(rh_allocated(layout));
  for (size_t c = 0; c < count; c++) {
    column *laid = &layout[c];
    laid->title = rh_format("%s", json_string_value(json_array_get(columns, c)));
    laid->is_time = has_units && cut_ending(laid->title.text, "_us");
    laid->is_size = has_units && strstr(laid->title.text, "bytes");
    laid->is_percent = has_units && cut_ending(laid->title.text, "_percent");
    laid->width = rh_columns_of(laid->title.text);
    for (size_t r = 0; r < json_array_size(rows); r++) {
      rh_short_string digits;
      const json_t *value = json_array_get(json_array_get(rows, r), c);
      const size_t width = rh_columns_of(cell_text(laid, value, has_units, &digits));
      laid->is_number |= json_is_number(value);
      laid->width = RH_MAX_OF(laid->width, width);
    }
  }
  print_line(indent, layout, count, NULL, has_units);
  for (size_t r = 0; r < json_array_size(rows); r++)
    print_line(indent, layout, count, json_array_get(rows, r), has_units);
  free(layout);
  return RH_OK;
}

static bool any_has(const json_t *rows, const char *key) {
  rh_short_string digits;
  for (size_t r = 0; r < json_array_size(rows); r++)
    if (*rh_json_text(json_object_get(json_array_get(rows, r), key), &digits))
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
    for (size_t r = 0; r < json_array_size(rows); r++) {
      json_t *cell = json_object_get(json_array_get(rows, r), *keys);
      failed |= json_array_append(json_array_get(cells, r), cell ? cell : json_null());
    }
  }
  rh_status status = failed ? RH_OUT_OF_MEMORY : RH_OK;
  if (!failed && json_array_size(rows))
    status = rh_print_table(indent, columns, cells, true);
  json_decref(columns);
  json_decref(cells);
  return status;
}

rh_status rh_print_first_rows(const char *indent, const json_t *rows, size_t most,
                              const char *const *keys) {
  json_t *first = json_array();
  int failed = 0;
  for (size_t i = 0; i < most && i < json_array_size(rows); i++)
    failed |= json_array_append(first, json_array_get(rows, i));
  const rh_status status = failed ? RH_OUT_OF_MEMORY : rh_print_rows(indent, first, keys);
  json_decref(first);
  return status;
}

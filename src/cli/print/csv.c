#include "cli/print/csv.h"

#include <stdlib.h>

#include "cli/print/escape.h"

// SQL's printf gives numbers as text, and a negative one is no formula.
static bool is_negative_number(const char *text) {
  char *end;
  strtod(text, &end);
  return *text == '-' && !*end && !text[strspn(text, "0123456789.eE+-")];
}

// Whether a spreadsheet would run the text as a formula. Some trim it first.
static bool is_formula(const char *text) {
  const char first = text[strspn(text, " \n")];
  return first && strchr("=+-@\t\r", first) && !is_negative_number(text);
}

static void print_field(const char *text) {
  const bool is_guarded = is_formula(text);
  if (!is_guarded && !strpbrk(text, ",;\"\t\r\n")) {
    rh_print_data(text, false);
    return;
  }
  rh_print_data(is_guarded ? "\"'" : "\"", false);
  while (*text) {
    char character[sizeof "\U0010ffff"] = "";
    const size_t length = rh_glyph_at(text).length;
    rh_print_data(*text == '"' ? "\"\"" : memcpy(character, text, length), false);
    text += length;
  }
  rh_print_data("\"", false);
}

void rh_print_csv(const json_t *row) {
  for (size_t c = 0; c < json_array_size(row); c++) {
    rh_short_string digits;
    print_field(rh_json_text(json_array_get(row, c), &digits));
    rh_print_data(c + 1 < json_array_size(row) ? "," : "\n", true);
  }
}

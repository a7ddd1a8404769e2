#include "cli/csv.h"

#include <stdlib.h>

// As SQL's printf gives one.
static bool is_negative_number(const char *text) {
  char *end;
  strtod(text, &end);
  return *text == '-' && !*end && !text[strspn(text, "0123456789.eE+-")];
}

// A spreadsheet would run it, some after trimming it.
static bool is_formula(const char *text) {
  const char first = text[strspn(text, " \n")];
  return first && strchr("=+-@\t\r", first) && !is_negative_number(text);
}

static void add_field(rh_text *line, const char *text) {
  const bool is_guarded = is_formula(text);
  const char *quote = is_guarded || strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
  rh_text_add(line, "%s%s", quote, is_guarded ? "'" : "");
  for (const char *inner; (inner = strchr(text, '"')); text = inner + 1)
    rh_text_add(line, "%.*s\"\"", (int)(inner - text), text);
  rh_text_add(line, "%s%s", text, quote);
}

rh_status rh_print_csv(const json_t *row) {
  rh_arena arena = {0};
  rh_text line = {.arena = &arena};
  const char *finished;
  for (size_t c = 0; c < json_array_size(row); c++) {
    rh_phrase room;
    if (c)
      rh_text_add(&line, ",");
    add_field(&line, rh_json_text(json_array_get(row, c), &room));
  }
  const rh_status status = rh_text_finish(&line, &finished);
  if (!rh_failed(status)) {
    rh_print_data(finished, false);
    rh_print_data("\n", true);
  }
  rh_arena_free(&arena);
  return status;
}

// Writes a JSON value as Python would pickle it.
#ifndef TESTS_DIAGNOSE_PICKLE_WRITER_H
#define TESTS_DIAGNOSE_PICKLE_WRITER_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static inline void put_text(FILE *file, const char *text) {
  const uint32_t length = (uint32_t)strlen(text);
  fputc('X', file);
  fwrite(&length, sizeof length, 1, file);
  fputs(text, file);
}

static inline void put_pickle(FILE *file, json_t *json) {
  const int64_t whole = json_integer_value(json);
  if (json_is_string(json))
    put_text(file, json_string_value(json));
  else if (json_is_boolean(json))
    fputs(json_is_true(json) ? "\x88" : "\x89", file);
  else
    fputs(json_is_integer(json) ? "\x8a\x08" : json_is_array(json) ? "](" : "}(", file);
  if (json_is_integer(json))
    fwrite(&whole, sizeof whole, 1, file);
  for (size_t i = 0; i < json_array_size(json); i++)
    put_pickle(file, json_array_get(json, i));
  for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
    put_text(file, json_object_iter_key(at));
    put_pickle(file, json_object_iter_value(at));
  }
  fputs(json_is_array(json) ? "e" : json_is_object(json) ? "u" : "", file);
}

static inline void write_pickle(FILE *file, json_t *root) {
  fputs("\x80\x02", file);
  put_pickle(file, root);
  fputc('.', file);
}

#endif

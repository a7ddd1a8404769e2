// Reads and builds the JSON objects in which rows leave the database.
#ifndef RH_STORE_JSON_H
#define RH_STORE_JSON_H

#include <jansson.h>

#include "base/text.h"

// These give NULL or 0 for a column that is absent or null.
static inline const char *rh_row_text(const json_t *row, const char *column) {
  return json_string_value(json_object_get(row, column));
}

static inline json_int_t rh_row_integer(const json_t *row, const char *column) {
  return json_integer_value(json_object_get(row, column));
}

static inline double rh_row_number(const json_t *row, const char *column) {
  return json_number_value(json_object_get(row, column));
}

// Whether the column holds exactly this text.
static inline bool rh_row_is(const json_t *row, const char *column, const char *text) {
  return rh_row_text(row, column) && strcmp(rh_row_text(row, column), text) == 0;
}

// Both take ownership of `value`, which is NULL if there was no memory for it.
rh_status rh_json_set(json_t *object, const char *key, json_t *value);
rh_status rh_json_append(json_t *array, json_t *value);

// Like json_string, but bytes that are not UTF-8, as in a path, become U+FFFD.
json_t *rh_json_string(const char *text);

// Makes an array of such strings. Returns NULL if memory ran out.
json_t *rh_json_strings(const char *const *texts, size_t count);

// Gives a string as it is, a number in digits, and "" for null. `digits` holds the digits.
const char *rh_json_text(const json_t *value, rh_short_string *digits);

#endif

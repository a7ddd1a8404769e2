// The members of a JSON object, whose numbers may come as strings.
#ifndef RH_IMPORT_NCCL_TESTS_JSON_VALUES_H
#define RH_IMPORT_NCCL_TESTS_JSON_VALUES_H

#include <jansson.h>
#include <stdint.h>

// True is 1. Whatever else is no number is NaN.
double rh_number_at(const json_t *object, const char *key);

// The same for a number from 0 to below 2^32, with 0 for anything else.
uint32_t rh_count_at(const json_t *object, const char *key);

static inline const char *rh_text_at(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

#endif

#include "import/nccl_tests/json_values.h"

#include <math.h>
#include <string.h>

#include "import/nccl_tests/tokens.h"

double rh_number_at(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  const char *text = json_string_value(value);
  if (text)
    return strcmp(text, "true") == 0 ? 1 : rh_word_number(text + strspn(text, " "));
  return json_is_number(value) ? json_number_value(value) : json_is_true(value) ? 1 : NAN;
}

uint32_t rh_count_at(const json_t *object, const char *key) {
  const double number = rh_number_at(object, key);
  return number >= 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

#include "store/json.h"

#include "base/utf8.h"

rh_status rh_json_set(json_t *object, const char *key, json_t *value) {
  return json_object_set_new(object, key, value) == 0 ? RH_OK : RH_OUT_OF_MEMORY;
}

rh_status rh_json_append(json_t *array, json_t *value) {
  return json_array_append_new(array, value) == 0 ? RH_OK : RH_OUT_OF_MEMORY;
}

json_t *rh_json_string(const char *text) {
  rh_arena arena = {0};
  json_t *json = json_string(text);
  if (!json && text)
    json = json_string(rh_utf8_repair(&arena, text));
  rh_arena_free(&arena);
  return json;
}

json_t *rh_json_strings(const char *const *texts, size_t count) {
  json_t *array = json_array();
  for (size_t i = 0; i < count; i++) {
    if (json_array_append_new(array, rh_json_string(texts[i])) != 0) {
      json_decref(array);
      return NULL;
    }
  }
  return array;
}

const char *rh_json_text(const json_t *value, rh_short_string *digits) {
  if (json_is_integer(value))
    *digits = rh_format("%lld", json_integer_value(value));
  else
    *digits =
        json_is_real(value) ? rh_format("%.15g", json_real_value(value)) : (rh_short_string){""};
  return json_is_string(value) ? json_string_value(value) : digits->text;
}

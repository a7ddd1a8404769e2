#include "import/flight_recorder/value.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/number.h"

rh_dump_value rh_dump_value_get(rh_dump_value dict, const char *key) {
  const rh_container members = rh_dump_value_items(dict, RH_DUMP_VALUE_DICT);
  for (uint32_t i = 0; i < members.count; i += 2)
    if (rh_dump_value_is(members.items[i], key))
      return members.items[i + 1];
  return (rh_dump_value){0};
}

rh_short_string rh_format_dump_value(rh_dump_value value) {
  if (value.kind == RH_DUMP_VALUE_WHOLE)
    return rh_format("%" PRId64, value.whole);
  return value.kind == RH_DUMP_VALUE_TEXT
             ? rh_format("%.*s", (int)RH_MIN_OF(value.length, sizeof(rh_short_string)), value.text)
             : (rh_short_string){""};
}

static rh_status convert_text(rh_arena *arena, const char *text, rh_dump_value *value) {
  *value = (rh_dump_value){RH_DUMP_VALUE_TEXT, (uint32_t)strlen(text)};
  return rh_arena_copy_string(arena, text, &value->text);
}

// Jansson has refused what nests deeper than 2048.
static rh_status convert(rh_arena *arena, json_t *json, rh_dump_value *value) {
  if (json_is_string(json))
    return convert_text(arena, json_string_value(json), value);
  if (json_is_integer(json) || json_is_boolean(json))
    *value = (rh_dump_value){RH_DUMP_VALUE_WHOLE,
                             .whole = json_integer_value(json) + json_is_true(json)};
  rh_number number = rh_real(json_real_value(json));
  if (json_is_real(json) && rh_number_make_whole(&number) && number.kind == RH_NUMBER_INTEGER)
    *value = (rh_dump_value){RH_DUMP_VALUE_WHOLE, .whole = number.integer};
  if (!json_is_array(json) && !json_is_object(json))
    return RH_OK;
  rh_container *all;
  RH_TRY(RH_NEW(arena, all, 1));
  RH_TRY(RH_NEW(arena, all->items, json_array_size(json) + 2 * json_object_size(json)));
  *value = (rh_dump_value){json_is_array(json) ? RH_DUMP_VALUE_LIST : RH_DUMP_VALUE_DICT,
                           .container = all};
  for (size_t i = 0; i < json_array_size(json); i++)
    RH_TRY(convert(arena, json_array_get(json, i), &all->items[all->count++]));
  for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
    RH_TRY(convert_text(arena, json_object_iter_key(at), &all->items[all->count++]));
    RH_TRY(convert(arena, json_object_iter_value(at), &all->items[all->count++]));
  }
  return RH_OK;
}

rh_status rh_json_read(rh_arena *arena, const char *text, rh_dump_value *root) {
  json_error_t error;
  json_t *json = json_loads(text, 0, &error);
  if (!json)
    return RH_FAIL(RH_INVALID_ARGUMENT, "line %d, column %d: %s", error.line, error.column,
                   json_error_code(&error) == json_error_stack_overflow
                       ? "the JSON is past the nesting limit of 2048"
                       : error.text);
  const rh_status status = convert(arena, json, root);
  json_decref(json);
  return status;
}

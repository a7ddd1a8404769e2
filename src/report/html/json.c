#include "report/html/json.h"

#include <stdlib.h>

#include "base/device_ranges.h"
#include "store/extrapolation.h"

#define FORM (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9))
#define LESS_THAN "\\u003c"

static rh_status refine(rh_arena *scratch, json_t *row) {
  static const char *const parsed[] = {
      "parameters", "derived_parameters", "options",  "subject_parameters",
      "machine",    "versions",           "hardware", "points",
      "awaits"};
  for (size_t i = 0; i < RH_LENGTH(parsed); i++) {
    const char *text = rh_row_text(row, parsed[i]);
    json_t *value = text ? json_loads(text, 0, NULL) : NULL;
    if (text)
      RH_TRY(rh_json_set(row, parsed[i], value ? value : json_array()));
  }
  const json_t *machine = json_object_get(row, "machine");
  if (json_is_object(machine)) {
    const json_int_t devices = rh_row_integer(row, "devices");
    const char *name = rh_row_text(machine, "name");
    RH_TRY(rh_json_set(row, "is_beyond_scale",
                       json_boolean(rh_is_beyond_measured_scale(machine, devices))));
    RH_TRY(rh_json_set(row, "machine", name ? json_string(name) : json_null()));
  }
  if (!rh_row_text(row, "ranges"))
    return RH_OK;
  rh_device_set set = {0};
  RH_TRY(rh_device_ranges_parse(scratch, rh_row_text(row, "ranges"), &set));
  json_object_del(row, "ranges");
  return rh_json_set(row, "devices", json_string(rh_format_devices(&set).text));
}

rh_status rh_page_select(const rh_store *store, const char *sql, const char *parameter,
                         json_t *object, const char *key) {
  json_t *rows;
  RH_TRY(rh_select(store, sql, parameter, NULL, &rows));
  RH_TRY(rh_json_set(object, key, rows));
  for (size_t i = 0; i < json_array_size(rows); i++) {
    rh_arena scratch = {0};
    const rh_status status = refine(&scratch, json_array_get(rows, i));
    rh_arena_free(&scratch);
    RH_TRY(status);
  }
  return RH_OK;
}

void rh_page_add_json(rh_string_builder *text, const json_t *json) {
  char *dumped = json_dumps(json, FORM);
  text->failed |= !dumped;
  for (char *rest = dumped; rest;) {
    const char *piece = strsep(&rest, "<");
    rh_append(text, "%s%s", piece, rest ? LESS_THAN : "");
  }
  free(dumped);
}

static int count_bytes(const char *bytes, size_t size, void *total) {
  for (size_t i = 0; i < size; i++)
    *(size_t *)total += bytes[i] == '<' ? strlen(LESS_THAN) : 1;
  return 0;
}

size_t rh_page_size(const json_t *json) {
  size_t total = 0;
  json_dump_callback(json, count_bytes, &total, FORM);
  return total;
}

size_t rh_page_trim(json_t *array, size_t room) {
  size_t used = 0;
  size_t kept = 0;
  for (size_t i = 0; i < json_array_size(array); i++) {
    const size_t size = rh_page_size(json_array_get(array, i)) + strlen(",");
    if (size <= room - used) {
      used += size;
      json_array_set(array, kept++, json_array_get(array, i));
    }
  }
  while (json_array_size(array) > kept)
    json_array_remove(array, json_array_size(array) - 1);
  return used;
}

#include "store/shared_settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/tuning_settings.h"

void rh_keep_tuning_settings(json_t *versions) {
  json_t *settings = json_object_get(versions, "settings");
  for (void *at = json_object_iter(settings), *next; at; at = next) {
    const char *name = json_object_iter_key(at);
    const char *value = json_string_value(json_object_iter_value(at));
    next = json_object_iter_next(settings, at);
    if (!value || !rh_is_tuning_setting(name, value))
      json_object_del(settings, name);
  }
}

rh_status rh_bind_shared_versions(rh_statement *statement, int index, sqlite3_value *versions) {
  const char *text = (const char *)sqlite3_value_text(versions);
  RH_TRY(rh_allocated(text));
  json_t *parsed = strstr(text, "\"settings\"") ? json_loads(text, 0, NULL) : NULL;
  if (!parsed)
    return rh_store_check(statement->store, sqlite3_bind_value(statement->handle, index, versions));
  rh_keep_tuning_settings(parsed);
  char *kept = json_dumps(parsed, JSON_SORT_KEYS);
  json_decref(parsed);
  RH_TRY(rh_allocated(kept));
  return rh_store_check(statement->store,
                        sqlite3_bind_text(statement->handle, index, kept, -1, free));
}

// What a pickle or a JSON file holds, as one kind of tree.
#ifndef RH_IMPORT_FLIGHT_RECORDER_VALUE_H
#define RH_IMPORT_FLIGHT_RECORDER_VALUE_H

#include <string.h>

#include "base/text.h"

typedef enum rh_dump_value_kind {
  RH_DUMP_VALUE_NONE,  // fractions too, which nothing here has a use for
  RH_DUMP_VALUE_WHOLE, // true and false too
  RH_DUMP_VALUE_TEXT,
  RH_DUMP_VALUE_LIST,
  RH_DUMP_VALUE_DICT, // keys and values in turn
} rh_dump_value_kind;

// A pickle can put one container in many places, and in itself.
typedef struct rh_container {
  struct rh_dump_value *items;
  uint32_t count;
  uint32_t capacity;
} rh_container;

typedef struct rh_dump_value {
  rh_dump_value_kind kind;
  uint32_t length; // of a text, which ends with no NUL; of a container, how deep it nests
  union {
    int64_t whole;
    const char *text;
    rh_container *container;
  };
} rh_dump_value;

// Texts point into `bytes`, and the rest lives in `arena`. A failure's message starts with its
// position in the file.
rh_status rh_pickle_read(rh_arena *arena, const char *bytes, size_t size, rh_dump_value *root);
rh_status rh_json_read(rh_arena *arena, const char *text, rh_dump_value *root);

// Returns an empty container unless the value is of that kind.
static inline rh_container rh_dump_value_items(rh_dump_value value, rh_dump_value_kind kind) {
  return value.kind == kind ? *value.container : (rh_container){0};
}

static inline bool rh_dump_value_is(rh_dump_value value, const char *text) {
  return value.kind == RH_DUMP_VALUE_TEXT && value.length == strlen(text) &&
         memcmp(value.text, text, value.length) == 0;
}

// Gives a text or a number, cut to fit, and an empty string for other values.
rh_short_string rh_format_dump_value(rh_dump_value value);

// Returns RH_DUMP_VALUE_NONE if the key is absent.
rh_dump_value rh_dump_value_get(rh_dump_value dict, const char *key);

#endif

// What a pickle or a JSON file holds, as one kind of tree.
#ifndef RH_IMPORT_FLIGHT_RECORDER_VALUE_H
#define RH_IMPORT_FLIGHT_RECORDER_VALUE_H

#include <string.h>

#include "base/text.h"

typedef enum rh_datum_kind {
  RH_DATUM_NONE,  // fractions too, which nothing here has a use for
  RH_DATUM_WHOLE, // true and false too
  RH_DATUM_TEXT,
  RH_DATUM_LIST,
  RH_DATUM_DICT, // keys and values in turn
} rh_datum_kind;

// A pickle can put one container in many places, and in itself.
typedef struct rh_container {
  struct rh_datum *items;
  uint32_t count;
  uint32_t capacity;
} rh_container;

typedef struct rh_datum {
  rh_datum_kind kind;
  uint32_t length; // of a text, which ends with no NUL; of a container, how deep it nests
  union {
    int64_t whole;
    const char *text;
    rh_container *container;
  };
} rh_datum;

// Texts point into `bytes`, and the rest lives in `arena`. A failure starts with the place.
rh_status rh_pickle_read(rh_arena *arena, const char *bytes, size_t size, rh_datum *root);
rh_status rh_json_read(rh_arena *arena, const char *text, rh_datum *root);

// Empty unless the datum is of that kind.
static inline rh_container rh_datum_items(rh_datum datum, rh_datum_kind kind) {
  return datum.kind == kind ? *datum.container : (rh_container){0};
}

static inline bool rh_datum_is(rh_datum datum, const char *text) {
  return datum.kind == RH_DATUM_TEXT && datum.length == strlen(text) &&
         memcmp(datum.text, text, datum.length) == 0;
}

// A text or a number, cut to fit; otherwise empty.
rh_phrase rh_datum_phrase(rh_datum datum);

// RH_DATUM_NONE if absent.
rh_datum rh_datum_get(rh_datum dict, const char *key);

#endif

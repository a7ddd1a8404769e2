// What every importer needs in order to write a scenario, and what it hands back.
#ifndef RH_IMPORT_SCENARIO_TEXT_H
#define RH_IMPORT_SCENARIO_TEXT_H

#include "scenario/builder.h"

typedef struct rh_call_count {
  const char *kind; // a thunk's
  uint64_t count;
} rh_call_count;

typedef struct rh_imported {
  const char *scenario;
  uint32_t devices;
  RH_VECTOR(rh_call_count) collectives; // as written in the input, so a loop's count once
  RH_VECTOR(const char *) notes;        // what was assumed, chosen or left out
} rh_imported;

// `kind` must outlive the result.
rh_status rh_imported_count(rh_arena *arena, rh_imported *imported, const char *kind,
                            uint64_t count);

// Any bytes, as one YAML text that may be a key or a value, in a block or in brackets. It has
// quotes only if it needs them. Bytes that are not UTF-8 become U+FFFD.
void rh_append_yaml(rh_string_builder *text, const char *value);

// Any bytes, escaped in the same way but with no quotes, for the rest of a comment's line.
void rh_append_escaped(rh_string_builder *text, const char *value);

#endif

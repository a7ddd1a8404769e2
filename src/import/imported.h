// What every importer hands back: the text of a scenario, and a summary of the job.
#ifndef RH_IMPORT_IMPORTED_H
#define RH_IMPORT_IMPORTED_H

#include "base/map.h"
#include "rehearse/thunk.h"
#include "rehearse/tools/import.h"

typedef struct rh_imported {
  const char *scenario;
  uint32_t devices;
  RH_VECTOR(rh_call_count) collectives; // as written in the input, so a loop's count once
  RH_VECTOR(const char *) notes;        // what was assumed, chosen or left out
  rh_map places;                        // in `collectives`, counted from 1, by kind and variant
} rh_imported;

// Counts one call. `variant` is an rh_call_variant, and `name` must outlive the result.
rh_status rh_imported_count(rh_arena *arena, rh_imported *imported, rh_thunk_kind kind,
                            unsigned variant, const char *name);

#endif

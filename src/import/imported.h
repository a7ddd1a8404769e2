// What every importer hands back: the text of a scenario, and a summary of the job.
#ifndef RH_IMPORT_IMPORTED_H
#define RH_IMPORT_IMPORTED_H

#include "base/arena.h"
#include "rehearse/tools/import.h"

typedef struct rh_imported {
  const char *scenario;
  uint32_t devices;
  RH_VECTOR(rh_call_count) collectives; // as written in the input, so a loop's count once
  RH_VECTOR(const char *) notes;        // what was assumed, chosen or left out
} rh_imported;

// Adds to the number of calls of `kind`, which must outlive the result.
rh_status rh_imported_count(rh_arena *arena, rh_imported *imported, const char *kind,
                            uint64_t count);

#endif

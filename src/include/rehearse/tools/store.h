// The results database, which the `rehearse` program reads too. docs/database.md describes it.
#ifndef REHEARSE_TOOLS_STORE_H
#define REHEARSE_TOOLS_STORE_H

#include "rehearse/types.h"

RH_BEGIN_DECLARATIONS

// One thread uses it at a time.
typedef struct rh_store rh_store;

// The id of a recorded run.
typedef struct rh_uuid {
  char text[37];
} rh_uuid;

// Only names the file. The first call that records something creates it, and its folder.
rh_status rh_store_create(const char *path, rh_store **store);

// Accepts NULL.
void rh_store_destroy(rh_store *store);

RH_END_DECLARATIONS

#endif

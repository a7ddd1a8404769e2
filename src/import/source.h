// A file that another tool wrote, as text.
#ifndef RH_IMPORT_SOURCE_H
#define RH_IMPORT_SOURCE_H

#include "base/arena.h"

typedef struct rh_source {
  const char *path;
  const char *text; // ends with its only NUL, and has no byte order mark
  size_t size;
} rh_source;

// The text lives in `arena`. "-" is standard input.
rh_status rh_source_read(rh_arena *arena, const char *path, rh_source *source);

#endif

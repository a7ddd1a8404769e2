// Reads a dump's rank, and perhaps its host, from its path, since the dump itself has neither.
#ifndef RH_IMPORT_FLIGHT_RECORDER_RANK_FROM_PATH_H
#define RH_IMPORT_FLIGHT_RECORDER_RANK_FROM_PATH_H

#include "base/arena.h"

typedef struct rh_dump_name {
  const char *path;
  int64_t rank;     // -1 if the path has none
  const char *host; // or NULL
} rh_dump_name;

// Fills in the ranks and hosts, by comparing all the paths.
rh_status rh_dump_names_read(rh_arena *arena, rh_dump_name *names, size_t count);

// Whether two files' names differ in their digits alone.
bool rh_names_are_alike(const char *a, const char *b);

#endif

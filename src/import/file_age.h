// What a file's time and name say about its age: its attempt, and its place among rotated logs.
#ifndef RH_IMPORT_FILE_AGE_H
#define RH_IMPORT_FILE_AGE_H

#include "base/map.h"
#include "base/units.h"

// Copying a folder gives its files times that are closer than this, in any order.
#define RH_SURE_DELAY (2 * RH_SECOND)

typedef struct rh_named_attempt {
  rh_key run;      // the same for all attempts of one run
  uint64_t number; // from 1, or 0 if the path has none
} rh_named_attempt;

// Reads the last "attempt_3" or "restart_3" of a path. torchrun names its folders so.
rh_named_attempt rh_attempt_in_path(const char *path);

typedef struct rh_rotation {
  rh_key log;    // the same for job.log, job.log.1 and job.log-20250101
  int64_t order; // higher is later: 0 for the first of those, and -1 for the second
} rh_rotation;

// The order of every name that ends in a date, among which the names themselves decide.
#define RH_DATED_ROTATION INT64_MIN

rh_rotation rh_rotation_in_path(const char *path);

#endif

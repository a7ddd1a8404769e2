// The results database. docs/database.md describes it.
#ifndef RH_RESULTS_STORE_H
#define RH_RESULTS_STORE_H

#include <sqlite3.h>

#include "rehearse/status.h"

typedef struct rh_store {
  sqlite3 *db;
  const char *path; // the caller's
  bool is_missing;  // it was opened for reading and is not there, so it reads as empty
} rh_store;

typedef enum rh_store_mode {
  RH_STORE_READ,
  RH_STORE_WRITE, // creates the file and its folder
} rh_store_mode;

// Brings an older database up to date: for writing the file itself, for reading a private copy.
// Refuses, untouched, one of a later release or of another program. The caller closes the store
// whatever happens.
rh_status rh_store_open(rh_store *store, const char *path, rh_store_mode mode);
void rh_store_close(rh_store *store);

// RH_OK for a code that is no error.
rh_status rh_store_check(const rh_store *store, int code);

rh_status rh_store_execute(const rh_store *store, const char *sql);

// Takes the write lock at once: a plain BEGIN would fail, not wait, when another writer got in
// first.
rh_status rh_store_begin(const rh_store *store);

// Commits if `status` is fine, else rolls back and returns it.
rh_status rh_store_end(const rh_store *store, rh_status status);

#endif

// The results database. docs/database.md describes it.
#ifndef RH_STORE_STORE_H
#define RH_STORE_STORE_H

#include <sqlite3.h>
#include <time.h>

#include "rehearse/tools/store.h"
#include "rehearse/tools/types.h"

// What every run that is recorded through a store gets.
typedef struct rh_labels {
  const char *const *tags;
  size_t tag_count;
  rh_uuid batch; // or empty
} rh_labels;

// A store must not be moved while it is open, since SQLite's busy handler points to it.
struct rh_store {
  sqlite3 *db;
  const char *path; // the caller's, or `fallback_path`
  bool is_missing;  // it was opened for reading and is not there, so it reads as empty

  // The caller may set these three once it is open. With a listener's `fail`, a run that the file
  // cannot take goes to a fallback database.
  rh_listener listener;
  int lock_timeout_ms; // for a lock, while the file does not change
  rh_labels labels;

  int waited_ms;
  struct timespec changed_at;
  char *fallback_path;
};

typedef enum rh_store_mode {
  RH_STORE_READ,
  RH_STORE_WRITE, // creates the file and its folder
} rh_store_mode;

// Brings an older database up to date: for writing the file itself, for reading a private copy.
// Refuses, untouched, one of a later release or of another program. The caller closes the store
// whatever happens.
rh_status rh_store_open(rh_store *store, const char *path, rh_store_mode mode);
void rh_store_close(rh_store *store);

// Opens `store->path` unless the store is open, and keeps its listener and labels. A failure leaves
// it closed.
rh_status rh_store_ensure_open(rh_store *store, rh_store_mode mode);

// An empty database that is gone when it is closed. `name` is for messages.
rh_status rh_store_open_memory(rh_store *store, const char *name);

// Closes the store's connection and moves that of `other` into it.
void rh_store_take_over(rh_store *store, rh_store *other);

// Turns a result code of SQLite's into a status.
rh_status rh_store_check(const rh_store *store, int code);

rh_status rh_store_execute(const rh_store *store, const char *sql);

// Takes the write lock at once: a plain BEGIN would fail, not wait, when another writer got in
// first.
rh_status rh_store_begin(const rh_store *store);

// Also waits for readers to leave, so that nothing in the transaction has to wait.
rh_status rh_store_begin_exclusive(const rh_store *store);

// What is read until the end is one state of the database.
rh_status rh_store_begin_reading(const rh_store *store);

// Commits if `status` is fine, else rolls back and returns it.
rh_status rh_store_end(const rh_store *store, rh_status status);

#endif

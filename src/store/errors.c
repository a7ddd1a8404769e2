// Says what SQLite's codes mean for the user, who knows the file and not SQLite.
#include <string.h>

#include "base/arena.h"
#include "store/lock_file.h"
#include "store/store.h"

// SQLite's own words for a quota or a limit on a file's size are "disk I/O error".
static int system_error(const rh_store *store) {
  int cause = 0;
  sqlite3_file_control(store->db, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
  return cause ? cause : sqlite3_system_errno(store->db);
}

static const char *why_read_only(const rh_store *store) {
  switch (sqlite3_extended_errcode(store->db)) {
  case SQLITE_READONLY_ROLLBACK:
    return "a writer was interrupted, and undoing its work needs permission to write; copy this "
           "file and its -journal to a folder of your own, and name the copy";
  case SQLITE_READONLY_DBMOVED:
    return "this database was moved or deleted while it was in use";
  case SQLITE_READONLY_DIRECTORY:
    return "its folder is read-only; name another file";
  default:
    return "this database is read-only; name another file";
  }
}

static rh_status still_locked(const rh_store *store) {
  const rh_short_string holder = rh_lock_file_holder(store->db);
  const int seconds = store->lock_timeout_ms / 1000;
  if (!*holder.text)
    return RH_FAIL(RH_UNAVAILABLE, "%s: another program has kept this database locked for %d s",
                   store->path, seconds);
  return RH_FAIL(RH_UNAVAILABLE,
                 "%s: %s has kept this database locked for %d s; if it has ended, remove "
                 "%s" RH_LOCK_FILE_ENDING,
                 store->path, holder.text, seconds, sqlite3_db_filename(store->db, "main"));
}

rh_status rh_store_check(const rh_store *store, int code) {
  const char *path = store->path;
  switch (code) {
  case SQLITE_OK:
  case SQLITE_ROW:
  case SQLITE_DONE:
    return RH_OK;
  case SQLITE_NOMEM:
    return RH_OUT_OF_MEMORY;
  case SQLITE_NOTADB:
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: this is not a results database; name another file",
                   path);
  case SQLITE_CORRUPT:
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: this database is damaged or cut short; copy it again, or save what is "
                   "left with sqlite3's .recover",
                   path);
  case SQLITE_FULL:
    return RH_FAIL(RH_UNAVAILABLE, "%s: the disk is full", path);
  case SQLITE_READONLY:
    return RH_FAIL(RH_UNAVAILABLE, "%s: %s", path, why_read_only(store));
  case SQLITE_BUSY:
    return still_locked(store);
  default:
    break;
  }
  const int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? system_error(store) : 0;
  return RH_FAIL(RH_UNAVAILABLE, "%s: %s%s%s", path,
                 sqlite3_errcode(store->db) == code ? sqlite3_errmsg(store->db)
                                                    : sqlite3_errstr(code),
                 cause ? ": " : "", cause ? strerror(cause) : "");
}

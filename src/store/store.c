#include "store/store.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "store/lock_file.h"
#include "store/schema_version.h"
#include "store/timelines.h"

enum {
  LOCK_TIMEOUT_MS = 120000,
  LONGEST_PAUSE_MS = 50
};

rh_status rh_store_execute(const rh_store *store, const char *sql) {
  return rh_store_check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

// A later release may have migrated the file since it was opened.
static rh_status begin(const rh_store *store, const char *sql) {
  int version;
  RH_TRY(rh_store_execute(store, sql));
  const rh_status status = rh_version_read(store, &version);
  return rh_failed(status) ? rh_store_end(store, status) : RH_OK;
}

rh_status rh_store_begin(const rh_store *store) {
  return begin(store, "BEGIN IMMEDIATE");
}

rh_status rh_store_begin_exclusive(const rh_store *store) {
  return begin(store, "BEGIN EXCLUSIVE");
}

rh_status rh_store_begin_reading(const rh_store *store) {
  return begin(store, "BEGIN");
}

rh_status rh_store_end(const rh_store *store, rh_status status) {
  if (!rh_failed(status))
    status = rh_store_execute(store, "COMMIT");
  if (rh_failed(status))
    sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
  return status;
}

// SQLite's own timeout would give up on a long queue that moves, and would start anew with each
// statement of a large run when nothing does. This one counts from the file's last change.
static int wait_for_lock(void *state, int tries) {
  rh_store *store = state;
  struct stat about;
  if (stat(store->path, &about) == 0 && (about.st_mtim.tv_sec != store->changed_at.tv_sec ||
                                         about.st_mtim.tv_nsec != store->changed_at.tv_nsec)) {
    store->changed_at = about.st_mtim;
    store->waited_ms = 0;
  }
  if (store->waited_ms >= store->lock_timeout_ms)
    return false;
  store->waited_ms += sqlite3_sleep(RH_MIN_OF(1 + 2 * tries, LONGEST_PAUSE_MS));
  return true;
}

static rh_status make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
      return RH_FAIL(RH_UNAVAILABLE, "%s: cannot make this folder: %s", path, strerror(errno));
    *slash = '/';
  }
  return RH_OK;
}

// One thread uses a store, so it goes without the lock that each bound value would take.
static int open_file(const char *name, sqlite3 **db) {
  const int code = sqlite3_open_v2(
      name, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
  return code == SQLITE_OK ? rh_timelines_attach(*db) : code;
}

static void disconnect(sqlite3 *db) {
  for (sqlite3_stmt *kept; db && (kept = sqlite3_next_stmt(db, NULL));)
    sqlite3_finalize(kept);
  sqlite3_close(db);
}

// The journal is a second file, so the folder has to take it.
static rh_status check_folder(const rh_store *store, const char *file) {
  char copy[PATH_MAX];
  snprintf(copy, sizeof copy, "%s", file);
  return access(dirname(copy), W_OK) == 0
             ? RH_OK
             : RH_FAIL(RH_UNAVAILABLE, "%s: its folder is read-only; name another file",
                       store->path);
}

static rh_status create(rh_store *store, char *path) {
  RH_TRY(make_folders(path));
  RH_TRY(check_folder(store, path));
  return rh_store_check(store, open_file(path, &store->db));
}

static rh_status connect(rh_store *store, rh_store_mode mode) {
  struct stat about;
  const bool exists = stat(store->path, &about) == 0;
  if (!exists && errno != ENOENT)
    return RH_FAIL(errno == ENOTDIR ? RH_INVALID_ARGUMENT : RH_UNAVAILABLE, "%s: %s", store->path,
                   errno == ENOTDIR ? "a part of this path is a file, not a folder"
                                    : strerror(errno));
  if (exists && S_ISDIR(about.st_mode))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: this is a folder; name a database file", store->path);
  store->is_missing = mode == RH_STORE_READ && (!exists || about.st_size == 0);
  if (exists && !S_ISREG(about.st_mode) && !(store->is_missing && S_ISCHR(about.st_mode)))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: this is a pipe or a device; name a database file",
                   store->path);
  if (store->is_missing)
    return rh_store_check(store, open_file(":memory:", &store->db));
  // With a folder in front of it, SQLite gives no name a meaning of its own, as it does to
  // ":memory:".
  char *path = sqlite3_mprintf("%s%s", *store->path == '/' ? "" : "./", store->path);
  RH_TRY(rh_allocated(path));
  // A reader needs to write too, to roll back what a killed writer left.
  const rh_status status =
      exists ? rh_store_check(store, open_file(path, &store->db)) : create(store, path);
  sqlite3_free(path);
  return rh_failed(status) ? status : rh_store_check(store, rh_lock_file_attach(store->db));
}

// Switches to a temporary copy, which SQLite removes when it is closed.
static rh_status switch_to_copy(rh_store *store) {
  sqlite3 *copy;
  int code = open_file("", &copy);
  if (code == SQLITE_OK) {
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", store->db, "main");
    code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
    sqlite3_backup_finish(backup);
  }
  disconnect(store->db);
  store->db = copy;
  const rh_status status = rh_store_check(store, code);
  return rh_failed(status)
             ? RH_PREFIX(status, "cannot make a temporary copy of an older database: ")
             : status;
}

// On closing, SQLite would checkpoint a write-ahead log that the file's owner left into the file.
static void leave_log(const rh_store *store) {
  struct stat log;
  const char *name = sqlite3_db_filename(store->db, "main");
  if (*name && stat(sqlite3_filename_wal(name), &log) == 0 && log.st_size > 0)
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true, NULL);
}

static rh_status examine(const rh_store *store, int *version) {
  RH_TRY(rh_version_check_header(store));
  // The page size applies only to a new file. Larger pages are split less often as rows go in.
  RH_TRY(rh_store_execute(store, "PRAGMA page_size = 16384"));
  const rh_status status = rh_version_read(store, version);
  if (rh_failed(status))
    leave_log(store);
  return status;
}

static rh_status migrate(const rh_store *store) {
  RH_TRY(rh_store_execute(store, "BEGIN IMMEDIATE"));
  return rh_store_end(store, rh_version_migrate(store));
}

rh_status rh_store_open(rh_store *store, const char *path, rh_store_mode mode) {
  int version;
  *store = (rh_store){.path = path, .lock_timeout_ms = LOCK_TIMEOUT_MS};
  RH_TRY(connect(store, mode));
  sqlite3_busy_handler(store->db, wait_for_lock, store);
  RH_TRY(examine(store, &version));
  if (mode == RH_STORE_WRITE && sqlite3_db_readonly(store->db, "main"))
    return rh_store_check(store, SQLITE_READONLY);
  if (mode == RH_STORE_WRITE)
    RH_TRY(check_folder(store, sqlite3_db_filename(store->db, "main")));
  if (version < rh_latest_version()) {
    if (mode == RH_STORE_READ && !store->is_missing)
      RH_TRY(switch_to_copy(store));
    RH_TRY(migrate(store));
  }
  return rh_store_execute(store, mode == RH_STORE_READ ? "PRAGMA query_only = ON"
                                                       : "PRAGMA foreign_keys = ON");
}

rh_status rh_store_open_memory(rh_store *store, const char *name) {
  *store = (rh_store){.path = name};
  RH_TRY(rh_store_check(store, open_file(":memory:", &store->db)));
  return migrate(store);
}

void rh_store_take_over(rh_store *store, rh_store *other) {
  disconnect(store->db);
  store->db = other->db;
  other->db = NULL;
  sqlite3_busy_handler(store->db, wait_for_lock, store);
}

void rh_store_close(rh_store *store) {
  disconnect(store->db);
  store->db = NULL;
  free(store->fallback_path);
  store->fallback_path = NULL;
}

rh_status rh_store_ensure_open(rh_store *store, rh_store_mode mode) {
  const rh_listener listener = store->listener;
  const rh_labels labels = store->labels;
  const rh_status status = store->db ? RH_OK : rh_store_open(store, store->path, mode);
  store->listener = listener;
  store->labels = labels;
  if (rh_failed(status))
    rh_store_close(store);
  return status;
}

rh_status rh_store_create(const char *path, rh_store **store) {
  *store = NULL;
  if (!path || !*path)
    return RH_FAIL(RH_INVALID_ARGUMENT, "a store needs the path of a database file");
  const size_t size = strlen(path) + 1;
  RH_TRY(rh_allocated(*store = malloc(sizeof **store + size)));
  **store = (rh_store){.path = memcpy(*store + 1, path, size)};
  return RH_OK;
}

void rh_store_destroy(rh_store *store) {
  if (store)
    rh_store_close(store);
  free(store);
}

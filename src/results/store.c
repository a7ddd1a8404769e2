#include "results/store.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/embedded_file.h"
#include "base/text.h"

// The files of migrations/, in order. `user_version` counts those that a database has had, so a
// released one never changes.
extern const rh_embedded_file rh_migrations[];

enum {
  APPLICATION_ID = 0x52485253 /* "RHRS" */,
  BUSY_TIMEOUT_MS = 120000
};

rh_status rh_store_check(const rh_store *store, int code) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
    return RH_OK;
  if (code == SQLITE_NOTADB)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: this is not a results database; name another file",
                   store->path);
  return RH_FAIL(RH_UNAVAILABLE, "%s: %s", store->path,
                 sqlite3_errcode(store->db) == code ? sqlite3_errmsg(store->db)
                                                    : sqlite3_errstr(code));
}

rh_status rh_store_execute(const rh_store *store, const char *sql) {
  return rh_store_check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL));
}

rh_status rh_store_begin(const rh_store *store) {
  return rh_store_execute(store, "BEGIN IMMEDIATE");
}

rh_status rh_store_end(const rh_store *store, rh_status status) {
  if (!rh_failed(status))
    status = rh_store_execute(store, "COMMIT");
  if (rh_failed(status))
    sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
  return status;
}

static int latest_version(void) {
  int version = 0;
  while (rh_migrations[version].name)
    version++;
  return version;
}

static rh_status read_version(const rh_store *store, int *version) {
  sqlite3_stmt *statement;
  RH_TRY(rh_store_check(
      store, sqlite3_prepare_v2(
                 store->db,
                 "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
                 "FROM pragma_application_id, pragma_user_version",
                 -1, &statement, NULL)));
  const rh_status status = rh_store_check(store, sqlite3_step(statement));
  const int application = sqlite3_column_int(statement, 0);
  *version = sqlite3_column_int(statement, 1);
  const bool is_empty = application == 0 && *version == 0 && sqlite3_column_int(statement, 2) == 0;
  sqlite3_finalize(statement);
  RH_TRY(status);
  if (!is_empty && (application != APPLICATION_ID || *version < 1))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: this database is another program's; name another file",
                   store->path);
  if (*version > latest_version())
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: this database has version %d, from a later release; this one reads up to "
                   "%d, so upgrade rehearse",
                   store->path, *version, latest_version());
  return RH_OK;
}

// Another process may have done it while this one waited for the lock.
static rh_status migrate(const rh_store *store) {
  int version;
  RH_TRY(read_version(store, &version));
  for (; version < latest_version(); version++)
    RH_TRY(rh_store_execute(store, rh_migrations[version].text));
  return rh_store_execute(
      store,
      rh_phrase_of("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, version)
          .text);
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
  return sqlite3_open_v2(name, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                         NULL);
}

static rh_status connect(rh_store *store, rh_store_mode mode) {
  struct stat about;
  const bool exists = stat(store->path, &about) == 0;
  if (exists && S_ISDIR(about.st_mode))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: this is a folder; name a database file", store->path);
  store->is_missing = mode == RH_STORE_READ && (!exists || about.st_size == 0);
  if (store->is_missing)
    return rh_store_check(store, open_file(":memory:", &store->db));
  // With a folder in front, SQLite gives no name a meaning of its own, as it does to ":memory:".
  char *path = sqlite3_mprintf("%s%s", *store->path == '/' ? "" : "./", store->path);
  RH_TRY(rh_allocated(path));
  rh_status status = exists ? RH_OK : make_folders(path);
  // A reader needs to write too, to roll back what a killed writer left.
  if (!rh_failed(status))
    status = rh_store_check(store, open_file(path, &store->db));
  sqlite3_free(path);
  return status;
}

// Goes on with a temporary copy, which SQLite removes when it is closed.
static rh_status switch_to_copy(rh_store *store) {
  rh_store copy = {.path = store->path};
  int code = open_file("", &copy.db);
  if (code == SQLITE_OK) {
    sqlite3_backup *backup = sqlite3_backup_init(copy.db, "main", store->db, "main");
    code = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy.db);
    sqlite3_backup_finish(backup);
  }
  rh_store_close(store);
  *store = copy;
  const rh_status status = rh_store_check(store, code);
  return rh_failed(status)
             ? RH_PREFIX(status, "cannot make a temporary copy of an older database: ")
             : status;
}

rh_status rh_store_open(rh_store *store, const char *path, rh_store_mode mode) {
  int version;
  *store = (rh_store){.path = path};
  RH_TRY(connect(store, mode));
  sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
  // It holds only for a new file. Larger pages are split less often as rows go in.
  RH_TRY(rh_store_execute(store, "PRAGMA page_size = 16384"));
  RH_TRY(read_version(store, &version));
  if (mode == RH_STORE_WRITE && sqlite3_db_readonly(store->db, "main"))
    return RH_FAIL(RH_UNAVAILABLE, "%s: this database is read-only; name another file", path);
  if (version < latest_version()) {
    if (mode == RH_STORE_READ && !store->is_missing)
      RH_TRY(switch_to_copy(store));
    RH_TRY(rh_store_begin(store));
    RH_TRY(rh_store_end(store, migrate(store)));
  }
  return rh_store_execute(store, mode == RH_STORE_READ ? "PRAGMA query_only = ON"
                                                       : "PRAGMA foreign_keys = ON");
}

void rh_store_close(rh_store *store) {
  sqlite3_close(store->db);
  store->db = NULL;
}

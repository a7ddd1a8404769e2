#include "store/schema_version.h"

#include <string.h>

#include "base/embedded_file.h"
#include "base/text.h"
#include "store/statement.h"

// The files of migrations/, in order. `user_version` counts those that a database has had, so a
// released one never changes.
extern const rh_embedded_file rh_migrations[];

enum {
  APPLICATION_ID = 0x52485253 /* "RHRS" */,

  // Offsets into the first page, from SQLite's file format.
  PAGE_SIZE_AT = 16,
  JOURNAL_KIND_AT = 18,
  USER_VERSION_AT = 60,
  APPLICATION_ID_AT = 68,
  SCHEMA_CELLS_AT = 103,
  HEAD_SIZE = 105,

  ROLLBACK_JOURNAL = 1,
};

typedef struct head {
  unsigned char bytes[HEAD_SIZE]; // zero past the file's end
  sqlite3_int64 file_size;
} head;

// This reads through SQLite's descriptor, since closing one of our own would drop the process's
// locks.
static rh_status read_head(const rh_store *store, head *h) {
  sqlite3_file *file = NULL;
  *h = (head){0};
  sqlite3_file_control(store->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  if (!file || !file->pMethods)
    return RH_OK;
  const int code = file->pMethods->xRead(file, h->bytes, HEAD_SIZE, 0);
  const bool is_read = (code == SQLITE_OK || code == SQLITE_IOERR_SHORT_READ) &&
                       file->pMethods->xFileSize(file, &h->file_size) == SQLITE_OK;
  return rh_store_check(store, is_read ? SQLITE_OK : SQLITE_IOERR);
}

static int number_at(const head *h, size_t at, size_t size) {
  uint32_t number = 0;
  for (size_t i = 0; i < size; i++)
    number = number << 8 | h->bytes[at + i];
  return (int)number;
}

int rh_latest_version(void) {
  int version = 0;
  while (rh_migrations[version].name)
    version++;
  return version;
}

static rh_status judge(const rh_store *store, int application, int version, bool has_schema) {
  if ((application || version || has_schema) && (application != APPLICATION_ID || version < 1))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: this database is another program's; name another file",
                   store->path);
  if (version > rh_latest_version())
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: this database has version %d, from a later release; this one reads up to "
                   "%d, so upgrade rehearse",
                   store->path, version, rh_latest_version());
  return RH_OK;
}

rh_status rh_version_check_header(const rh_store *store) {
  static const char magic[] = "SQLite format 3";
  static const unsigned char blank[HEAD_SIZE];
  head h;
  RH_TRY(read_head(store, &h));
  if (memcmp(h.bytes, blank, sizeof blank) == 0)
    return RH_OK;
  // SQLite itself would take a file of one byte for an empty database, and write over it.
  if (memcmp(h.bytes, magic, sizeof magic) != 0)
    return rh_store_check(store, SQLITE_NOTADB);
  return judge(store, number_at(&h, APPLICATION_ID_AT, 4), number_at(&h, USER_VERSION_AT, 4),
               number_at(&h, SCHEMA_CELLS_AT, 2));
}

// SQLite misses a cut inside the last page, and reads zeros for the rest.
static rh_status check_length(const rh_store *store) {
  head h;
  RH_TRY(read_head(store, &h));
  const int stated = number_at(&h, PAGE_SIZE_AT, 2);
  const int page_size = stated > 1 ? stated : 1 << 16;
  const bool is_cut = h.bytes[JOURNAL_KIND_AT] == ROLLBACK_JOURNAL && h.file_size % page_size;
  return rh_store_check(store, is_cut ? SQLITE_CORRUPT : SQLITE_OK);
}

// While the statement is on its row, it holds a lock.
static rh_status read_marks(rh_statement *statement, void *state) {
  int *version = state;
  bool has_row;
  RH_TRY(rh_statement_step(statement, &has_row));
  *version = sqlite3_column_int(statement->handle, 1);
  RH_TRY(judge(statement->store, sqlite3_column_int(statement->handle, 0), *version,
               sqlite3_column_int(statement->handle, 2)));
  return check_length(statement->store);
}

rh_status rh_version_read(const rh_store *store, int *version) {
  return rh_with_statement(
      store,
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
      " FROM pragma_application_id, pragma_user_version",
      read_marks, version);
}

// Another process may have migrated the file while this one waited for the lock.
rh_status rh_version_migrate(const rh_store *store) {
  int version;
  RH_TRY(rh_version_read(store, &version));
  if (version == rh_latest_version())
    return RH_OK;
  for (; version < rh_latest_version(); version++)
    RH_TRY(rh_store_execute(store, rh_migrations[version].text));
  return rh_store_execute(store, rh_format("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                           APPLICATION_ID, version)
                                     .text);
}

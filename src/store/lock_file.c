#include "store/lock_file.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The lock is a symbolic link to "PID HOST NAMESPACE". NFS makes one atomically, with its contents.
// Readers exclude each other too.
typedef struct lock_file {
  sqlite3_io_methods methods; // first, so that the file's pointer to them leads here
  const sqlite3_io_methods *original;
  struct lock_file *self; // for writing through that pointer, which is const
  bool is_held;
  char path[PATH_MAX];
} lock_file;

static lock_file *lock_of(const sqlite3_file *file) {
  return ((const lock_file *)file->pMethods)->self;
}

// A process's id means something only on its host, and in its container.
static rh_short_string own_place(void) {
  char host[HOST_NAME_MAX + 1] = "";
  struct stat ids = {0};
  gethostname(host, sizeof host - 1);
  stat("/proc/self/ns/pid", &ids);
  return rh_format(" %s %ju", host, (uintmax_t)ids.st_ino);
}

static int create(const char *path) {
  return symlink(rh_format("%d%s", getpid(), own_place().text).text, path) == 0 ? 0 : errno;
}

static rh_short_string contents_of(const char *path) {
  rh_short_string contents = {""};
  return readlink(path, contents.text, sizeof contents.text - 1) > 0 ? contents
                                                                     : (rh_short_string){""};
}

static bool has_dead_holder(const char *path) {
  const rh_short_string contents = contents_of(path);
  char *place;
  const long process = strtol(contents.text, &place, 10);
  return process > 0 && strcmp(place, own_place().text) == 0 && kill((pid_t)process, 0) != 0 &&
         errno == ESRCH;
}

// A second lock keeps two waiters from both removing the first, once one of them has taken it anew.
static void remove_if_stale(const char *path) {
  char guard[PATH_MAX + 1];
  snprintf(guard, sizeof guard, "%s2", path);
  if (!has_dead_holder(path) || create(guard) != 0)
    return;
  if (has_dead_holder(path))
    unlink(path);
  unlink(guard);
}

static int lock(sqlite3_file *file, int level) {
  lock_file *own = lock_of(file);
  const int error = own->is_held ? 0 : create(own->path);
  own->is_held = !error;
  if (error == EEXIST) {
    remove_if_stale(own->path);
    return SQLITE_BUSY;
  }
  // One who may not write to the folder can still read, at a moment when nobody holds the lock.
  if (error == EACCES || error == EROFS)
    return level == SQLITE_LOCK_SHARED ? SQLITE_OK : SQLITE_READONLY;
  errno = error;
  return error ? SQLITE_IOERR_LOCK : SQLITE_OK;
}

static int unlock(sqlite3_file *file, int level) {
  lock_file *own = lock_of(file);
  if (level > SQLITE_LOCK_NONE || !own->is_held)
    return SQLITE_OK;
  own->is_held = false;
  return unlink(own->path) == 0 ? SQLITE_OK : SQLITE_IOERR_UNLOCK;
}

// SQLite asks this to tell a journal in use from one to roll back.
static int check_other_writer(sqlite3_file *file, int *has_one) {
  const lock_file *own = lock_of(file);
  *has_one = !own->is_held && *contents_of(own->path).text;
  return SQLITE_OK;
}

static int close_file(sqlite3_file *file) {
  lock_file *own = lock_of(file);
  unlock(file, SQLITE_LOCK_NONE);
  file->pMethods = own->original;
  free(own);
  return file->pMethods->xClose(file);
}

static sqlite3_file *file_of(sqlite3 *db) {
  sqlite3_file *file = NULL;
  sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  return file && file->pMethods ? file : NULL;
}

int rh_lock_file_attach(sqlite3 *db) {
  sqlite3_file *file = file_of(db);
  int has_writer;
  // The question takes no lock, and fails only if the file system knows none.
  if (!file || file->pMethods->xCheckReservedLock(file, &has_writer) == SQLITE_OK)
    return SQLITE_OK;
  lock_file *own = malloc(sizeof *own);
  if (!own)
    return SQLITE_NOMEM;
  *own = (lock_file){*file->pMethods, file->pMethods, own};
  snprintf(own->path, sizeof own->path, "%s" RH_LOCK_FILE_ENDING, sqlite3_db_filename(db, "main"));
  own->methods.xLock = lock;
  own->methods.xUnlock = unlock;
  own->methods.xCheckReservedLock = check_other_writer;
  own->methods.xClose = close_file;
  file->pMethods = &own->methods;
  return SQLITE_OK;
}

rh_short_string rh_lock_file_holder(sqlite3 *db) {
  const sqlite3_file *file = file_of(db);
  if (!file || file->pMethods->xLock != lock)
    return (rh_short_string){""};
  const rh_short_string contents = contents_of(lock_of(file)->path);
  char *host;
  const long process = strtol(contents.text, &host, 10);
  host += strspn(host, " ");
  return process > 0 ? rh_format("process %ld on %.*s", process, (int)strcspn(host, " "), host)
                     : rh_format("another program");
}

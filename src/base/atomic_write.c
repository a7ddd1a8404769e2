#include "base/atomic_write.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// This leaves the cause of a failure in errno.
static bool write_and_close(int file, const char *text, bool must_sync) {
  if (file < 0)
    return false;
  const bool is_written = dprintf(file, "%s", text) >= 0 && (!must_sync || fsync(file) == 0);
  return close(file) == 0 && is_written;
}

typedef struct temporary_file {
  char target[PATH_MAX];
  char path[PATH_MAX + 32];
} temporary_file;

// Opens a temporary file beside the one that `path` resolves to, which must be writable if it
// exists.
static int open_temporary(const char *path, bool exists, temporary_file *temporary) {
  if (exists && (!realpath(path, temporary->target) || access(temporary->target, W_OK) != 0))
    return -1;
  snprintf(temporary->path, sizeof temporary->path, "%s.%ld.draft",
           exists ? temporary->target : path, (long)getpid());
  return open(temporary->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool replace(const char *path, const struct stat *old, const char *text) {
  temporary_file temporary;
  const int file = open_temporary(path, old, &temporary);
  if (file < 0)
    return false;
  if (write_and_close(file, text, true) &&
      (!old || chmod(temporary.path, old->st_mode & 0777) == 0) &&
      rename(temporary.path, old ? temporary.target : path) == 0)
    return true;
  const int cause = errno;
  unlink(temporary.path);
  errno = cause;
  return false;
}

rh_status rh_check_writable(const char *path) {
  struct stat old;
  temporary_file temporary;
  const bool exists = stat(path, &old) == 0;
  if (exists && S_ISDIR(old.st_mode))
    return RH_FAIL(RH_INVALID_ARGUMENT, "this is a folder; name a file");
  const bool is_special = exists && !S_ISREG(old.st_mode);
  const int file = is_special ? -1 : open_temporary(path, exists, &temporary);
  if (is_special ? access(path, W_OK) != 0 : file < 0)
    return RH_FAIL(RH_INVALID_ARGUMENT, "cannot write there: %s", strerror(errno));
  if (file >= 0) {
    close(file);
    unlink(temporary.path);
  }
  return RH_OK;
}

rh_status rh_refuse_database_path(const char *path) {
  static const char magic[] = "SQLite format 3";
  char head[sizeof magic] = "";
  struct stat old;
  const int file =
      stat(path, &old) == 0 && S_ISREG(old.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0)
    return RH_OK;
  const bool is_database =
      read(file, head, sizeof head) > 0 && memcmp(head, magic, sizeof head) == 0;
  close(file);
  return is_database ? RH_FAIL(RH_INVALID_ARGUMENT,
                               "that would overwrite the database %s; name another file", path)
                     : RH_OK;
}

rh_status rh_replace_file(const char *path, const char *text) {
  struct stat old;
  RH_TRY(rh_refuse_database_path(path));
  const bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)
          ? write_and_close(open(path, O_WRONLY | O_CLOEXEC), text, false)
          : replace(path, exists ? &old : NULL, text))
    return RH_OK;
  const bool is_misnamed =
      errno == ENOENT || errno == EISDIR || errno == ENOTDIR || errno == EACCES;
  return RH_FAIL(is_misnamed ? RH_INVALID_ARGUMENT : RH_UNAVAILABLE, "cannot write %s: %s", path,
                 strerror(errno));
}

#include "cli/replace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// These two leave the cause of a failure in errno.
static bool write_and_close(int file, const char *text, bool must_last) {
  if (file < 0)
    return false;
  const bool is_written = dprintf(file, "%s", text) >= 0 && (!must_last || fsync(file) == 0);
  return close(file) == 0 && is_written;
}

static bool replace(const char *path, const struct stat *old, const char *text) {
  char target[PATH_MAX];
  char draft[PATH_MAX + 32];
  if (old && (!realpath(path, target) || access(target, W_OK) != 0))
    return false;
  snprintf(draft, sizeof draft, "%s.%ld.draft", old ? target : path, (long)getpid());
  const int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (write_and_close(file, text, true) && (!old || chmod(draft, old->st_mode & 0777) == 0) &&
      rename(draft, old ? target : path) == 0)
    return true;
  const int cause = errno;
  if (file >= 0)
    unlink(draft);
  errno = cause;
  return false;
}

rh_status rh_spare_database(const char *path) {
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
  RH_TRY(rh_spare_database(path));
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

bool rh_is_same_file(const char *path, const char *other) {
  struct stat a;
  struct stat b;
  return stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

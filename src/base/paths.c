#include "base/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int rh_folder_length(const char *path) {
  return (int)(basename(path) - path);
}

bool rh_is_folder(const char *path) {
  struct stat about;
  return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool rh_is_plain_file(const char *path) {
  struct stat about;
  return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

bool rh_is_same_file(const char *path, const char *other) {
  struct stat a;
  struct stat b;
  return stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

void rh_remove_folder(int parent, const char *name) {
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR *files = folder < 0 ? NULL : fdopendir(folder);
  if (!files)
    return;
  for (const struct dirent *file; (file = readdir(files));)
    unlinkat(folder, file->d_name, 0);
  closedir(files);
  unlinkat(parent, name, AT_REMOVEDIR);
}

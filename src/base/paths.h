// Paths in the file system.
#ifndef RH_BASE_PATHS_H
#define RH_BASE_PATHS_H

#include <limits.h>
#include <stdbool.h>

typedef struct rh_path {
  char text[PATH_MAX];
} rh_path;

// The length of what comes before the file's name, including the slash.
int rh_folder_length(const char *path);

bool rh_is_folder(const char *path);
bool rh_is_plain_file(const char *path);

// Whether both paths lead to one plain file.
bool rh_is_same_file(const char *path, const char *other);

// Removes a folder of files, as far as it can, and follows no link to one. `parent` is a descriptor
// or AT_FDCWD.
void rh_remove_folder(int parent, const char *name);

#endif

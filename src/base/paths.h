// Questions about a path in the file system.
#ifndef RH_BASE_PATHS_H
#define RH_BASE_PATHS_H

#include <stdbool.h>

// The length of what comes before the file's name, including the slash.
int rh_folder_length(const char *path);

bool rh_is_folder(const char *path);
bool rh_is_plain_file(const char *path);

// Whether both paths lead to one plain file.
bool rh_is_same_file(const char *path, const char *other);

#endif

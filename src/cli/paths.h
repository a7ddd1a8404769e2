// Questions about a path.
#ifndef RH_CLI_PATHS_H
#define RH_CLI_PATHS_H

#include <stdbool.h>

// Of what comes before the file's name, with its slash.
int rh_folder_length(const char *path);

bool rh_is_folder(const char *path);
bool rh_is_plain_file(const char *path);

// Whether both lead to one plain file.
bool rh_is_same_file(const char *path, const char *other);

#endif

// Writes a whole file, or leaves the old one as it was.
#ifndef RH_BASE_ATOMIC_WRITE_H
#define RH_BASE_ATOMIC_WRITE_H

#include "rehearse/status.h"

// Fails if there is an SQLite file at `path`, since no output is meant to replace a database.
rh_status rh_refuse_database_path(const char *path);

// Whether rh_replace_file could write there now.
rh_status rh_check_writable(const char *path);

// Follows a link, and keeps an old file's permissions. A pipe or a device is written to directly.
rh_status rh_replace_file(const char *path, const char *text);

#endif

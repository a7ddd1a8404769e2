// Finds the input files in the folders that the user named.
#ifndef RH_IMPORT_FIND_FILES_H
#define RH_IMPORT_FIND_FILES_H

#include "base/arena.h"
#include "base/reporter.h"

typedef RH_VECTOR(const char *) rh_paths;

// Appends the wanted files of a folder, at any depth and in order of name, except hidden ones.
// Links are followed, and each folder counts once. The reporter hears of a broken link or a pipe
// that is not wanted.
rh_status rh_find_files(rh_arena *arena, const char *folder, bool (*is_wanted)(const char *path),
                        const rh_reporter *reporter, rh_paths *paths);

// Refuses an input that writing `output`, which may be NULL, would replace.
rh_status rh_check_input_is_not_output(const char *input, const char *output);

#endif

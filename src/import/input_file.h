// A file that another tool wrote: text, or a pickle.
#ifndef RH_IMPORT_INPUT_FILE_H
#define RH_IMPORT_INPUT_FILE_H

#include "base/arena.h"
#include "rehearse/types.h"

typedef struct rh_source {
  const char *path;
  const char *text; // ends with a NUL; only a pickle has others
  size_t size;
  rh_nanoseconds modified; // since 1970, or 0
} rh_source;

// Copies the text into `arena`.
rh_status rh_source_keep(rh_arena *arena, rh_source *source);

// Takes byte order marks, colours, tags of mpirun's and no-break spaces out of a file's bytes,
// which a NUL must follow. Only UTF-16 needs the arena.
rh_status rh_source_decode(rh_arena *arena, const char *path, char *bytes, size_t size,
                           rh_source *source);

// For the errno of a call on something that the user named. A lack of memory is not that thing's
// fault, and must not get it skipped as unreadable.
rh_status rh_input_failure(const char *path, int error);

// From protocol 2 on they start with this byte, which no text in UTF-8 does.
static inline bool rh_source_is_pickle(const rh_source *source) {
  return *source->text == '\x80';
}

#endif

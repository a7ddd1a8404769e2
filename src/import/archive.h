// Reads files as streams, whether they are plain, compressed or members of a tar or zip archive.
#ifndef RH_IMPORT_ARCHIVE_H
#define RH_IMPORT_ARCHIVE_H

#include "import/input_file.h"

typedef struct rh_archive_member {
  const char *path; // the archive's and then its own; valid during the visit
  char *block;      // its next bytes, which a NUL follows
  size_t size;
  struct archive *archive;
} rh_archive_member;

typedef rh_status rh_member_visitor(void *state, rh_archive_member *member);

// Visits each member at its first block. A file that is no archive is its own only member. The
// source's text is read if it has one, and otherwise its path.
rh_status rh_archive_visit(const rh_source *source, rh_member_visitor *visit, void *state);

// Moves on to the next block, which begins with the last `kept` bytes of this one. At the member's
// end it has no others.
rh_status rh_archive_advance(rh_archive_member *member, size_t kept);

#endif

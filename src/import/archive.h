// Reads files as streams, whether they are plain, compressed or members of a tar or zip archive.
#ifndef RH_IMPORT_ARCHIVE_H
#define RH_IMPORT_ARCHIVE_H

#include "import/input_file.h"

typedef struct rh_archive_member {
  const char *path; // the archive's and then its own, which is valid only during the visit
  char *block;      // its next bytes, which a NUL follows
  size_t size;
  bool is_in_archive;
  bool can_be_reopened;    // by its path, unlike a pipe or a part of an archive
  bool is_past_limit;      // of the whole file, so the visitor must pass the failure on
  rh_nanoseconds modified; // since 1970, or 0
} rh_archive_member;

typedef rh_status rh_member_visitor(void *state, rh_archive_member *member);

// Visits each member before its first block. A file that is no archive is its own only member. The
// source's text is read if it has one, and otherwise its path, where "-" is standard input.
rh_status rh_archive_visit(const rh_source *source, rh_member_visitor *visit, void *state);

// Moves on to the next block, which begins with the last `kept` bytes of this one. At the member's
// end it has no others.
rh_status rh_archive_advance(rh_archive_member *member, size_t kept);

// Decodes the member from its current block to its end. The text is valid during the visit. One
// file's members together can give 1 GiB in this way.
rh_status rh_archive_read_source(rh_archive_member *member, rh_source *source);

// Reads and decodes a file that may be compressed, but is no archive. The text lives in `arena`.
rh_status rh_source_read(rh_arena *arena, const char *path, rh_source *source);

// The length of a path without an ending such as ".gz".
size_t rh_unpacked_path_length(const char *path);

#endif

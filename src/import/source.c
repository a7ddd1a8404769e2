#include "import/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
  LARGEST_SOURCE = 1 << 30
};

static rh_status check_size(const char *path, size_t size) {
  return size <= LARGEST_SOURCE
             ? RH_OK
             : RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is past the size limit of 1 GiB", path);
}

static rh_status check_encoding(const char *path, const char *bytes) {
  static const struct {
    const char *mark;
    const char *fault;
  } marks[] = {{"\xff\xfe", "in UTF-16; save it as UTF-8"},
               {"\xfe\xff", "in UTF-16; save it as UTF-8"},
               {"\x1f\x8b", "compressed; unpack it with gunzip"}};
  for (size_t i = 0; i < RH_LENGTH(marks); i++)
    if (strncmp(bytes, marks[i].mark, 2) == 0)
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is %s", path, marks[i].fault);
  return RH_OK;
}

static rh_status read_text(rh_arena *arena, FILE *file, rh_source *source) {
  struct stat about;
  RH_VECTOR(char) bytes = {0};
  bytes.capacity = (fstat(fileno(file), &about) == 0 ? (size_t)about.st_size : 0) + 1;
  RH_TRY(check_size(source->path, bytes.capacity - 1));
  RH_TRY(RH_NEW(arena, bytes.items, bytes.capacity));
  // A pipe has no size to go by.
  while ((bytes.count += fread(bytes.items + bytes.count, 1, bytes.capacity - bytes.count, file)) ==
         bytes.capacity) {
    RH_TRY(check_size(source->path, bytes.count));
    if (!rh_vector_grow(arena, &bytes.items, &bytes.capacity, 1))
      return RH_OUT_OF_MEMORY;
  }
  if (ferror(file))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", source->path, strerror(errno));
  // A log that several hosts wrote over NFS can have holes.
  for (size_t i = 0; i < bytes.count; i++)
    if (!bytes.items[i])
      bytes.items[i] = ' ';
  bytes.items[bytes.count] = '\0';
  const size_t mark = strncmp(bytes.items, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  source->text = bytes.items + mark;
  source->size = bytes.count - mark;
  return check_encoding(source->path, source->text);
}

rh_status rh_source_read(rh_arena *arena, const char *path, rh_source *source) {
  *source = (rh_source){.path = path};
  if (strcmp(path, "-") == 0)
    return read_text(arena, stdin, source);
  FILE *file = fopen(path, "rb");
  if (!file)
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path, strerror(errno));
  const rh_status status = read_text(arena, file, source);
  fclose(file);
  return status;
}

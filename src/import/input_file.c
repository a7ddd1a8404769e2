#include "import/input_file.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
  LARGEST_SOURCE = 1 << 30
};

rh_status rh_input_failure(const char *path, int error) {
  return error == ENOMEM ? RH_OUT_OF_MEMORY
                         : RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path, strerror(error));
}

static rh_status check_size(const char *path, size_t size) {
  return size <= LARGEST_SOURCE
             ? RH_OK
             : RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is past the size limit of 1 GiB", path);
}

static bool starts_with(const char *bytes, const char *mark) {
  return strncmp(bytes, mark, strlen(mark)) == 0;
}

static rh_status check_is_text(const char *path, const char *bytes, size_t size) {
  static const char *const packers[][2] = {{"\x1f\x8b", "gunzip"},
                                           {"\x28\xb5\x2f\xfd", "unzstd"},
                                           {"\xfd\x37zXZ", "unxz"},
                                           {"BZh9", "bunzip2"}};
  for (size_t i = 0; i < RH_LENGTH(packers); i++)
    if (starts_with(bytes, packers[i][0]))
      return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is compressed; unpack it with %s", path,
                     packers[i][1]);
  // Otherwise the logs in an archive would be read as one, and its dumps passed over.
  if (size > 262 && memcmp(bytes + 257, "ustar", 5) == 0 && memchr(bytes, '\0', 257))
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is an archive; unpack it with tar", path);
  if (size >= 4 && !bytes[0] != !bytes[1] && !bytes[2] != !bytes[3])
    return RH_FAIL(RH_INVALID_ARGUMENT, "%s: the file is in UTF-16 or UTF-32; save it as UTF-8",
                   path);
  return RH_OK;
}

// Windows PowerShell's > writes it. A file that is cut inside a character ends before that.
static rh_status convert_from_utf16(rh_arena *arena, const char *path, char **bytes, size_t *size) {
  char *in = *bytes;
  size_t room = *size / 2 * 3;
  RH_TRY(RH_NEW(arena, *bytes, room + 1));
  char *out = *bytes;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if ((intptr_t)converter == -1)
    return RH_FAIL(RH_UNAVAILABLE, "%s: cannot convert UTF-16: %s", path, strerror(errno));
  const bool is_read = iconv(converter, &in, size, &out, &room) != SIZE_MAX || errno == EINVAL;
  iconv_close(converter);
  *size = (size_t)(out - *bytes);
  return is_read ? RH_OK
                 : RH_FAIL(RH_INVALID_ARGUMENT,
                           "%s: the file is in UTF-16 that cannot be read; save it as UTF-8", path);
}

// The length of a byte order mark or of a terminal's colour code; else 0.
static size_t invisible_length(const char *at) {
  if (starts_with(at, "\xef\xbb\xbf"))
    return 3;
  const size_t length = starts_with(at, "\x1b[") ? 2 + strspn(at + 2, "0123456789;") : 0;
  return length && isalpha((unsigned char)at[length]) ? length + 1 : 0;
}

// Where a tag of mpirun's starts, if the text ends with the `[1,0]` of one; else NULL.
static char *find_tag(const char *text, char *end) {
  char *at = end > text && end[-1] == ']' ? end - 1 : NULL;
  while (at && at > text && !strchr("[] \r\n", at[-1]))
    at--;
  return at && at > text && at[-1] == '[' ? at - 1 : NULL;
}

// Takes out what terminals, mpirun and web pages put in, which can land even inside a word. Gives
// the new length.
static size_t remove_insertions(char *text) {
  char *to = text;
  for (const char *from = text;;) {
    const size_t plain = strcspn(from, "\x1b<\xc2\xef");
    if (to != from)
      memmove(to, from, plain);
    to += plain;
    if (!*(from += plain))
      break;
    const size_t invisible = invisible_length(from);
    char *tag = starts_with(from, "<stdout>:") || starts_with(from, "<stderr>:")
                    ? find_tag(text, to)
                    : NULL;
    if (invisible) {
      from += invisible;
    } else if (tag) {
      to = tag;
      from += strlen("<stdout>:");
    } else if (starts_with(from, "\xc2\xa0")) {
      *to++ = ' ';
      from += 2;
    } else {
      *to++ = *from++;
    }
  }
  *to = '\0';
  return (size_t)(to - text);
}

rh_status rh_source_decode(rh_arena *arena, const char *path, char *bytes, size_t size,
                           rh_source *source) {
  *source = (rh_source){path, bytes, size};
  if (rh_source_is_pickle(source))
    return RH_OK;
  if (starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff"))
    RH_TRY(convert_from_utf16(arena, path, &bytes, &size));
  RH_TRY(check_is_text(path, bytes, size));
  // A log that several hosts wrote over NFS can have holes.
  for (char *hole = bytes; (hole = memchr(hole, '\0', size - (size_t)(hole - bytes)));)
    *hole = ' ';
  *source = (rh_source){path, bytes, remove_insertions(bytes)};
  return RH_OK;
}

static rh_status read_file(rh_arena *arena, FILE *file, const char *path, rh_source *source) {
  struct stat about;
  RH_VECTOR(char) bytes = {0};
  bytes.capacity = (fstat(fileno(file), &about) == 0 ? (size_t)about.st_size : 0) + 1;
  RH_TRY(check_size(path, bytes.capacity - 1));
  RH_TRY(RH_NEW(arena, bytes.items, bytes.capacity));
  // A pipe has no size to go by.
  while ((bytes.count += fread(bytes.items + bytes.count, 1, bytes.capacity - bytes.count, file)) ==
         bytes.capacity) {
    RH_TRY(check_size(path, bytes.count + 1));
    if (!rh_vector_grow(arena, &bytes.items, &bytes.capacity, 1))
      return RH_OUT_OF_MEMORY;
  }
  if (ferror(file))
    return rh_input_failure(path, errno);
  return rh_source_decode(arena, path, bytes.items, bytes.count, source);
}

rh_status rh_source_read(rh_arena *arena, const char *path, rh_source *source) {
  *source = (rh_source){.path = path};
  if (strcmp(path, "-") == 0)
    return read_file(arena, stdin, path, source);
  FILE *file = fopen(path, "rb");
  if (!file)
    return rh_input_failure(path, errno);
  const rh_status status = read_file(arena, file, path, source);
  fclose(file);
  return status;
}

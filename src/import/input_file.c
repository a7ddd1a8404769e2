#include "import/input_file.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <string.h>

rh_status rh_input_failure(const char *path, int error) {
  return error == ENOMEM ? RH_OUT_OF_MEMORY
                         : RH_FAIL(RH_INVALID_ARGUMENT, "%s: %s", path, strerror(error));
}

rh_status rh_source_keep(rh_arena *arena, rh_source *source) {
  return rh_allocated(source->text = rh_arena_copy_text(arena, source->text, source->size));
}

static bool starts_with(const char *bytes, const char *mark) {
  return strncmp(bytes, mark, strlen(mark)) == 0;
}

static rh_status check_is_text(const char *path, const char *bytes, size_t size) {
  // The logs in an inner archive would be read as one, and its dumps passed over.
  if (size > 262 && memcmp(bytes + 257, "ustar", 5) == 0 && memchr(bytes, '\0', 257))
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "%s: this is an archive in an archive; unpack the outer one", path);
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

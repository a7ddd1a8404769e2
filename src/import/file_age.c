#include "import/file_age.h"

#include <ctype.h>
#include <stdlib.h>

#include "import/archive.h"

rh_named_attempt rh_attempt_in_path(const char *path) {
  static const char *const words[] = {"attempt", "restart"};
  rh_named_attempt found = {0};
  for (size_t i = 0; i < RH_LENGTH(words) && !found.number; i++)
    for (const char *at = path; (at = strcasestr(at, words[i])); at++) {
      const char *digits = at + strlen(words[i]) + strspn(at + strlen(words[i]), "_-=");
      if (isdigit((unsigned char)*digits))
        found = (rh_named_attempt){rh_key_of_bytes(path, (size_t)(at - path), 0),
                                   strtoull(digits, NULL, 10) + 1};
    }
  return found;
}

rh_rotation rh_rotation_in_path(const char *path) {
  const char *end = path + rh_unpacked_path_length(path), *start = end;
  while (start > path && strchr("0123456789-", start[-1]))
    start--;
  const bool is_dated = end - start >= (ptrdiff_t)strlen("20250101");
  const bool has_dot = start > path && start[-1] == '.' && isdigit((unsigned char)*start);
  if (!is_dated && !has_dot)
    return (rh_rotation){rh_key_of_bytes(path, (size_t)(end - path), 0)};
  return (rh_rotation){rh_key_of_bytes(path, (size_t)(start - has_dot - path), 0),
                       is_dated ? RH_DATED_ROTATION : -strtoll(start, NULL, 10)};
}

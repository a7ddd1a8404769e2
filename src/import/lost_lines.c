#include "import/lost_lines.h"

#include <ctype.h>
#include <string.h>

bool rh_stands_for_lines(const char *line) {
  line += *line && strchr("[<(", *line);
  if (strncmp(line, "snip", 4) == 0)
    return !isalnum((unsigned char)line[4]);
  return (strncmp(line, "...", 3) == 0 || strncmp(line, "\xe2\x80\xa6", 3) == 0) &&
         !isalnum((unsigned char)line[3]);
}

// JSON and a progress bar have no line end, and a message that was pasted may lack it.
bool rh_breaks_off(const char *text) {
  const char *end = strrchr(text, '\n'), *last_line = end ? end + 1 : text;
  return *last_line && !strpbrk(last_line, "\r}") && !strstr(last_line, "timing out.") &&
         !strstr(last_line, "last completed");
}

bool rh_has_lost_lines(const char *text) {
  const char *line = text;
  for (const char *end; (end = strchr(line, '\n')); line = end + 1)
    if (rh_stands_for_lines(line))
      return true;
  return rh_breaks_off(line) || strstr(text, "x across cluster]");
}

// The signs that a text lacks some of the lines that a job printed.
#ifndef RH_IMPORT_LOST_LINES_H
#define RH_IMPORT_LOST_LINES_H

#include <stdbool.h>

// People mark the lines that they leave out with "...", or with "[... 900 lines ...]".
bool rh_stands_for_lines(const char *line);

// Whether the text ends inside a line.
bool rh_breaks_off(const char *text);

// Whether the text has such a mark, has lines that Ray deduplicated, or breaks off inside a line.
bool rh_has_lost_lines(const char *text);

#endif

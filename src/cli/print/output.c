#include "cli/print/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/print/escape.h"
#include "cli/print/progress.h"

static struct {
  bool is_terminal;
  bool has_colour;
  bool has_lost_text; // for want of memory
  rh_string_builder *capture;
} output;

void rh_output_start(bool is_json) {
  const char *refusal = getenv("NO_COLOR");
  output.is_terminal = isatty(STDOUT_FILENO);
  output.has_colour = !is_json && !(refusal && *refusal) && rh_is_screen(STDOUT_FILENO);
}

rh_status rh_output_flush(void) {
  const bool has_failed = fflush(stdout) != 0 || ferror(stdout);
  const int cause = has_failed ? errno : output.has_lost_text ? ENOMEM : 0;
  clearerr(stdout);
  output.has_lost_text = false;
  return has_failed || cause
             ? RH_FAIL(RH_UNAVAILABLE, "cannot write the output: %s", strerror(cause))
             : RH_OK;
}

void rh_output_capture(rh_string_builder *text) {
  output.capture = text;
}

static void emit(FILE *file, const char *bytes, size_t size) {
  if (output.capture && file == stdout) {
    rh_append(output.capture, "%.*s", (int)size, bytes);
    return;
  }
  rh_progress_hide();
  if (file == stderr)
    fflush(stdout);
  fwrite(bytes, 1, size, file);
}

// Escapes control characters. A line end is escaped only where `mask`, a text of the same length,
// has one too.
static void put(FILE *file, const char *text, const char *mask) {
  const char *unwritten = text;
  const char *at = text;
  while (*at) {
    const rh_glyph glyph = rh_glyph_at(at);
    if (glyph.is_escaped && (*at != '\n' || (mask && mask[at - text] == '\n'))) {
      emit(file, unwritten, (size_t)(at - unwritten));
      emit(file, glyph.shown, strlen(glyph.shown));
      unwritten = at + glyph.length;
    }
    at += glyph.length;
  }
  emit(file, unwritten, (size_t)(at - unwritten));
}

// Formats the text a second time with the format's own line ends blanked, to tell those from any in
// the arguments.
RH_PRINTF(2, 0) static void print_to(FILE *file, const char *format, va_list arguments) {
  char *text = NULL;
  char *mask = NULL;
  char *blanked = strdup(format);
  for (char *at = blanked; at && (at = strchr(at, '\n'));)
    *at = ' ';
  va_list again;
  va_copy(again, arguments);
  if (vasprintf(&text, format, arguments) < 0)
    text = NULL;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
  if (!blanked || vasprintf(&mask, blanked, again) < 0)
    mask = NULL;
#pragma GCC diagnostic pop
  va_end(again);
  if (text && mask)
    put(file, text, mask);
  output.has_lost_text |= !text || !mask;
  free(blanked);
  free(mask);
  free(text);
}

void rh_print(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_to(stdout, format, arguments);
  va_end(arguments);
}

void rh_print_error(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_to(stderr, format, arguments);
  va_end(arguments);
}

void rh_print_blanks(const char *blanks) {
  emit(stdout, blanks, strspn(blanks, " \t"));
}

void rh_print_data(const char *text, bool keeps_lines) {
  if (output.is_terminal)
    put(stdout, text, keeps_lines ? NULL : text);
  else
    emit(stdout, text, strlen(text));
}

void rh_print_message(rh_printer *print, const char *message) {
  for (const char *end; (end = strstr(message, "\n  ")); message = end + 1)
    print("%.*s\n", (int)(end - message), message);
  print("%s\n", message);
}

void rh_print_styled(rh_style style, const char *text) {
  static const char *const starts[] = {[RH_HEADING] = "\033[1m",
                                       [RH_GOOD] = "\033[32m",
                                       [RH_BAD] = "\033[1;31m",
                                       [RH_DOUBTFUL] = "\033[33m"};
  static const char end[] = "\033[0m";
  const bool is_styled = style != RH_PLAIN && output.has_colour && !output.capture;
  if (is_styled)
    emit(stdout, starts[style], strlen(starts[style]));
  put(stdout, text, text);
  if (is_styled)
    emit(stdout, end, strlen(end));
}

// Jansson escapes the C0 controls, hands over whole characters, and leaves the rest to this.
static int put_json(const char *bytes, size_t size, void *unused) {
  (void)unused;
  for (size_t at = 0; at < size;) {
    const rh_glyph glyph = rh_glyph_at(bytes + at);
    if (glyph.is_escaped)
      printf("\\u%04x", glyph.code);
    for (size_t i = 0; !glyph.is_escaped && i < glyph.length; i++)
      putchar_unlocked(bytes[at + i]);
    at += glyph.length;
  }
  return 0;
}

void rh_print_json(const json_t *json) {
  rh_progress_hide();
  output.has_lost_text |= json_dump_callback(json, put_json, NULL, JSON_REAL_PRECISION(15)) != 0;
  putchar('\n');
}

#include "rehearse/status.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error_origin.h"

// A failure lacks its detail only if memory has run out.
struct rh_status_detail {
  rh_reason reason;
  const char *culprit;
  rh_error_origin origin;
  rh_file_position position;
  char message[]; // the position's path follows it
};

// Formats a message in front of that of `cause`, which may be NULL, and inherits the cause's
// fields.
RH_PRINTF(3, 0)
static rh_status_detail *create_detail(const rh_status_detail *cause, rh_file_position position,
                                       const char *format, va_list arguments) {
  va_list measured;
  va_copy(measured, arguments);
  const int length = vsnprintf(NULL, 0, format, measured);
  va_end(measured);
  const char *tail = cause ? cause->message : "";
  const size_t tail_size = strlen(tail) + 1;
  const size_t path_size = position.path ? strlen(position.path) + 1 : 0;
  rh_status_detail *detail =
      length < 0 ? NULL : malloc(sizeof *detail + (size_t)length + tail_size + path_size);
  if (!detail)
    return NULL;
  *detail = cause ? *cause : (rh_status_detail){.origin = {format}};
  vsnprintf(detail->message, (size_t)length + 1, format, arguments);
  memcpy(detail->message + length, tail, tail_size);
  detail->position = position;
  if (position.path)
    detail->position.path = memcpy(detail->message + length + tail_size, position.path, path_size);
  return detail;
}

rh_status_detail *rh_status_detail_format(const char *culprit, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  rh_status_detail *detail = create_detail(NULL, (rh_file_position){0}, format, arguments);
  va_end(arguments);
  if (detail)
    detail->culprit = culprit;
  return detail;
}

rh_status_detail *rh_status_detail_because(rh_reason reason, rh_status_detail *detail) {
  if (detail)
    detail->reason = reason;
  return detail;
}

// A lack of memory gets no prefix, so that no reader takes it for a fault at some place in a file.
RH_PRINTF(3, 0)
static rh_status_detail *add_prefix(rh_status status, rh_file_position position, const char *format,
                                    va_list arguments) {
  rh_status_detail *detail = rh_status_reason(status) == RH_REASON_OUT_OF_MEMORY
                                 ? NULL
                                 : create_detail(status.detail, position, format, arguments);
  rh_status_free(status);
  return detail;
}

rh_status_detail *rh_status_detail_prefix(rh_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  rh_status_detail *detail = add_prefix(status, (rh_file_position){0}, format, arguments);
  va_end(arguments);
  return detail;
}

RH_PRINTF(3, 4)
static rh_status_detail *add_position(rh_status status, rh_file_position position,
                                      const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  rh_status_detail *detail = add_prefix(status, position, format, arguments);
  va_end(arguments);
  return detail;
}

rh_status_detail *rh_status_detail_locate(rh_status status, const char *path, uint64_t line,
                                          uint64_t column) {
  const rh_file_position position = {path, line, column};
  return column ? add_position(status, position, "%s:%" PRIu64 ":%" PRIu64 ": ", path, line, column)
                : add_position(status, position, "%s:%" PRIu64 ": ", path, line);
}

const char *rh_status_message(rh_status status) {
  if (status.detail)
    return status.detail->message;
  return rh_failed(status) ? "out of memory" : "ok";
}

rh_reason rh_status_reason(rh_status status) {
  if (status.detail)
    return status.detail->reason;
  return rh_failed(status) ? RH_REASON_OUT_OF_MEMORY : RH_REASON_NONE;
}

rh_file_position rh_status_position(rh_status status) {
  return status.detail ? status.detail->position : (rh_file_position){0};
}

const char *rh_status_culprit(rh_status status) {
  return status.detail ? status.detail->culprit : NULL;
}

rh_error_origin rh_status_origin(rh_status status) {
  return status.detail ? status.detail->origin : (rh_error_origin){0};
}

rh_status rh_status_at_line(rh_status status, uint32_t line) {
  if (status.detail)
    status.detail->origin.line = line;
  return status;
}

void rh_status_free(rh_status status) {
  free(status.detail);
}

#include "rehearse/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct rh_status_detail {
  const char *culprit;
  char message[];
};

RH_PRINTF(3, 0)
static rh_status_detail *create_detail(const char *culprit, const char *tail, const char *format,
                                       va_list arguments) {
  va_list measured;
  va_copy(measured, arguments);
  const int length = vsnprintf(NULL, 0, format, measured);
  va_end(measured);
  const size_t tail_size = strlen(tail) + 1;
  rh_status_detail *detail =
      length < 0 ? NULL : malloc(sizeof *detail + (size_t)length + tail_size);
  if (!detail)
    return NULL;
  detail->culprit = culprit;
  vsnprintf(detail->message, (size_t)length + 1, format, arguments);
  memcpy(detail->message + length, tail, tail_size);
  return detail;
}

rh_status_detail *rh_status_detail_format(const char *culprit, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  rh_status_detail *detail = create_detail(culprit, "", format, arguments);
  va_end(arguments);
  return detail;
}

rh_status_detail *rh_status_detail_prefix(rh_status status, const char *format, ...) {
  // A lack of memory stays bare, so that no reader takes it for a fault at some place in a file.
  if (status.code == RH_RESOURCE_EXHAUSTED && !status.detail)
    return NULL;
  va_list arguments;
  va_start(arguments, format);
  rh_status_detail *detail =
      create_detail(rh_status_culprit(status), rh_status_message(status), format, arguments);
  va_end(arguments);
  rh_status_free(status);
  return detail;
}

const char *rh_status_message(rh_status status) {
  if (status.detail)
    return status.detail->message;
  // A failure lacks a message only when there was no memory for one.
  return rh_failed(status) ? "out of memory" : "ok";
}

const char *rh_status_culprit(rh_status status) {
  return status.detail ? status.detail->culprit : NULL;
}

void rh_status_free(rh_status status) {
  free(status.detail);
}

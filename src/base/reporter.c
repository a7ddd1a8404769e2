#include "base/reporter.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

void rh_reporter_notify(const rh_reporter *reporter, rh_notice kind, const char *format, ...) {
  char text[2 * PATH_MAX];
  if (!reporter->listener.notify)
    return;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  reporter->listener.notify(reporter->listener.state, kind, text);
}

void rh_reporter_fail(rh_reporter *reporter, rh_status status) {
  if (!rh_failed(status))
    return;
  if (reporter->listener.fail)
    reporter->listener.fail(reporter->listener.state, status);
  else if (reporter->failures)
    rh_status_free(status);
  else
    reporter->first_failure = status;
  reporter->failures++;
}

rh_status rh_reporter_finish(rh_reporter *reporter, rh_status status) {
  const rh_status first = reporter->first_failure;
  reporter->first_failure = RH_OK;
  if (!rh_failed(first))
    return status;
  rh_status_free(status);
  return first;
}

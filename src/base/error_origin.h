// What tells one failure from another without reading its message.
#ifndef RH_BASE_ERROR_ORIGIN_H
#define RH_BASE_ERROR_ORIGIN_H

#include "rehearse/status.h"

typedef struct rh_error_origin {
  const void *format; // the address of its first message's format, whatever was put in front
  uint32_t line;      // of the scenario, or 0
} rh_error_origin;

rh_error_origin rh_status_origin(rh_status status);

// Blames a failure on a line of the scenario. Accepts RH_OK.
rh_status rh_status_at_line(rh_status status, uint32_t line);

#endif

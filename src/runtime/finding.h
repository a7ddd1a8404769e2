// Puts a finding together.
#ifndef RH_RUNTIME_FINDING_H
#define RH_RUNTIME_FINDING_H

#include "base/ranges.h"
#include "rehearse/result.h"

// Start with `{kind, .message.arena = scratch}`. The sets may be in any order, and have repeats.
typedef struct rh_draft {
  rh_finding_kind kind;
  uint32_t line;
  rh_device_set devices;
  rh_device_set culprits;
  rh_text message;
} rh_draft;

rh_status rh_draft_submit(rh_draft *draft, rh_context *context, rh_result *result);

#endif

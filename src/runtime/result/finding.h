// Puts a finding together.
#ifndef RH_RUNTIME_RESULT_FINDING_H
#define RH_RUNTIME_RESULT_FINDING_H

#include "base/device_ranges.h"
#include "rehearse/result.h"

// Start with `{kind, .message.arena = scratch}`. The sets may be in any order, and have repeats.
typedef struct rh_finding_builder {
  rh_finding_kind kind;
  uint32_t line;
  rh_device_set devices;
  rh_device_set culprits;
  rh_string_builder message;
  RH_VECTOR(rh_suspect) causes;
  rh_wrongness wrongness;
  const char *source;
} rh_finding_builder;

// Sets the line and the source to those of the thunk, which may be NULL.
void rh_finding_builder_locate(rh_finding_builder *draft, const rh_thunk *thunk);

// `thunk` may be NULL.
rh_status rh_finding_builder_add_cause(rh_finding_builder *draft, const rh_thunk *thunk,
                                       uint32_t way);

// A way, from words that say it. Numbers in them count for nothing.
uint32_t rh_cause_key_of(const char *words);

rh_status rh_finding_builder_submit(rh_finding_builder *draft, rh_context *context,
                                    rh_result *result);

#endif

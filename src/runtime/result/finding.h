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
  RH_VECTOR(uint32_t) mentions; // the lines in the message, beside those of the causes
} rh_finding_builder;

// Sets the line and the source to those of the thunk, which may be NULL.
void rh_finding_builder_locate(rh_finding_builder *builder, const rh_thunk *thunk);

// `thunk` may be NULL.
rh_status rh_finding_builder_add_cause(rh_finding_builder *builder, const rh_thunk *thunk,
                                       uint32_t code);

// Notes that the message names the line of this thunk, which may be NULL.
void rh_finding_builder_mention(rh_finding_builder *builder, const rh_thunk *thunk);

rh_status rh_finding_builder_submit(rh_finding_builder *builder, rh_context *context,
                                    rh_result *result);

// Adds the `device_lost` of devices whose processes failed. `source` may be NULL.
rh_status rh_report_failed_devices(const rh_device_set *devices, const char *source,
                                   rh_context *context, rh_result *result);

typedef enum rh_undefined_kind {
  RH_NEVER_WRITTEN,    // its own buffer has no `init`
  RH_COPIED_UNWRITTEN, // it comes from such a buffer
  RH_ONLY_DECLARED,    // it comes from a buffer that a compute only declares as its output
  RH_LEFT_BY_ABORT,
} rh_undefined_kind;

// Why an element is undefined.
typedef struct rh_undefined_origin {
  rh_undefined_kind kind;
  rh_device_id device;
  const char *buffer;    // NULL after an abort
  const rh_thunk *thunk; // the compute, or the call that was aborted
} rh_undefined_origin;

// The origin as a cause's code. It leaves out the device, so that it survives shrinking.
uint32_t rh_undefined_cause(const rh_undefined_origin *origin);

rh_short_string rh_format_undefined(const rh_undefined_origin *origin);

#endif

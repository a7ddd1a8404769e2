#include "trace/trace.h"

#include <stdarg.h>
#include <stdio.h>

size_t rh_trace_event_count(const rh_trace *trace) {
  size_t count = 0;
  for (uint32_t i = 0; i < trace->rank_count; i++)
    count += trace->ranks[i].events.count;
  return count;
}

rh_status rh_trace_intern(rh_trace *trace, const rh_call_signature *signature,
                          const rh_call_signature **interned) {
  const uintptr_t small[] = {(uintptr_t)signature->operands,
                             signature->kind,
                             signature->variant,
                             signature->type,
                             signature->op,
                             signature->root,
                             signature->is_uneven,
                             signature->is_untyped,
                             signature->in,
                             signature->out};
  rh_call_signature *kept;
  RH_TRY(RH_ENSURE(&trace->signatures, trace->arena,
                   rh_key_of_bytes(small, sizeof small, signature->count), kept));
  *kept = *signature;
  *interned = kept;
  return RH_OK;
}

rh_status rh_trace_note(rh_trace *trace, const char *format, ...) {
  char text[400];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  const char *note;
  RH_TRY(rh_arena_copy_string(trace->arena, text, &note));
  return RH_PUSH(trace->arena, trace->notes, note);
}

rh_status rh_trace_admit_unseen(rh_trace *trace, uint64_t count) {
  if ((trace->unseen += count) > RH_TRACE_MOST_UNSEEN)
    return RH_FAIL(RH_INVALID_ARGUMENT,
                   "the job is past the limit of 8 million members, over all its groups, that no "
                   "file shows; give every rank's file");
  return RH_OK;
}

rh_status rh_trace_skip_unreadable(rh_trace *trace, rh_status status) {
  if (status.code != RH_INVALID_ARGUMENT)
    return status;
  const char *message;
  const rh_status kept = rh_arena_copy_string(trace->arena, rh_status_message(status), &message);
  rh_status_free(status);
  RH_TRY(kept);
  return RH_PUSH(trace->arena, trace->unreadable, message);
}

rh_short_string rh_format_ranks(const rh_device_set *ranks) {
  return rh_format_set("rank", ranks);
}

#include "trace/evidence.h"

#include "trace/matching.h"

// Neighbouring facts mostly share their texts.
static rh_status keep(rh_arena *arena, const char **text, const char *earlier) {
  if (*text && earlier && strcmp(*text, earlier) == 0)
    *text = earlier;
  else if (*text)
    RH_TRY(rh_arena_keep(arena, *text, text));
  return RH_OK;
}

rh_status rh_trace_add_fact(rh_trace *trace, const rh_fact *fact) {
  const rh_fact last =
      trace->facts.count ? trace->facts.items[trace->facts.count - 1] : (rh_fact){0};
  rh_fact kept = *fact;
  if (kept.rank >= RH_MAX_DEVICES)
    kept.rank = RH_NONE;
  if (kept.position >= RH_MAX_DEVICES)
    kept.position = RH_NONE;
  if (kept.group_size > RH_MAX_DEVICES)
    kept.group_size = 0;
  RH_TRY(keep(trace->arena, &kept.host, last.host));
  RH_TRY(keep(trace->arena, &kept.group, last.group));
  RH_TRY(keep(trace->arena, &kept.text, last.text));
  RH_TRY(keep(trace->arena, &kept.path, last.path));
  return RH_PUSH(trace->arena, trace->facts, kept);
}

bool rh_trace_has_fact(const rh_trace *trace, rh_fact_kind kind) {
  RH_EACH_FACT(fact, trace)
    if (fact->kind == kind)
      return true;
  return false;
}

rh_status rh_trace_combine(rh_trace *dumps, rh_trace *logs, rh_trace *trace) {
  const bool has_dumps = rh_trace_event_count(dumps) || !logs->file_count;
  const rh_trace *other = has_dumps ? logs : dumps;
  *trace = has_dumps ? *dumps : *logs;
  trace->unreadable = dumps->unreadable;
  trace->has_timeout |= logs->has_timeout;
  trace->first_warning = logs->first_warning;
  for (uint32_t i = 0; logs->rank_count == trace->rank_count && i < trace->rank_count; i++)
    if (logs->ranks[i].host)
      trace->ranks[i].host = logs->ranks[i].host;
  RH_EACH_FACT(fact, other)
    RH_TRY(RH_PUSH(trace->arena, trace->facts, *fact));
  if (has_dumps && trace->rank_count == 0)
    return RH_FAIL(RH_NOT_FOUND, "no NCCL log or Flight Recorder dump could be read");
  return rh_trace_match_calls(trace);
}

#include "trace/evidence.h"

#include "trace/console.h"
#include "trace/matching.h"

// Neighbouring facts mostly share their texts. A text has one line, so that it cannot pass for more
// of a message.
static rh_status keep(rh_arena *arena, const char **text, const char *earlier) {
  if (!*text || (earlier && strcmp(*text, earlier) == 0)) {
    *text = *text ? earlier : NULL;
    return RH_OK;
  }
  char *copy = rh_arena_copy_text(arena, *text, strlen(*text));
  for (char *at = copy; at && (at = strchr(at, '\n'));)
    *at = ' ';
  return rh_allocated(*text = copy);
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

static rh_status gather_latest_attempt(rh_trace *console, rh_trace *const *inputs, size_t count) {
  uint32_t latest = 0;
  for (size_t i = 0; i < count; i++)
    RH_EACH_FACT(fact, inputs[i])
      latest = RH_MAX_OF(latest, fact->attempt);
  for (size_t i = 0; i < count; i++)
    RH_EACH_FACT(fact, inputs[i])
      if (fact->attempt == latest)
        RH_TRY(RH_PUSH(console->arena, console->facts, *fact));
  return RH_OK;
}

static void apply_to_rank(const rh_trace *trace, const rh_fact *fact, rh_trace_rank *rank) {
  rank->host = rank->host ? rank->host : fact->host;
  rank->has_timed_out |= fact->kind == RH_FACT_TIMED_OUT;
  if (rh_fact_is_of_call(fact) && fact->sequence != RH_NO_SEQUENCE)
    rank->counted = RH_MAX_OF(rank->counted, fact->sequence);
  if (fact->kind == RH_FACT_DOING && !rank->doing)
    rank->doing = fact->text;
  if (trace->source->is_snapshot)
    return;
  rank->has_gap |= fact->kind == RH_FACT_CUT_AT_START || fact->kind == RH_FACT_GAP;
  rank->is_cut |= fact->kind == RH_FACT_CUT_AT_END;
}

// A cut with no rank is of the ranks of its file, or of all if they cannot be told.
static void apply_to_file(rh_trace *trace, const rh_fact *fact) {
  const rh_fact cut = {fact->kind};
  bool is_known = false;
  for (int pass = 0; pass < 2 && !is_known; pass++)
    for (uint32_t i = 0; i < trace->rank_count; i++) {
      rh_trace_rank *rank = &trace->ranks[i];
      if (pass == 0 && (trace->source->is_sparse || !fact->path || !rank->path ||
                        strcmp(fact->path, rank->path) != 0))
        continue;
      is_known = true;
      apply_to_rank(trace, &cut, rank);
    }
}

static rh_status apply_facts(rh_trace *trace) {
  rh_map cuts = {0};
  RH_EACH_FACT(fact, trace) {
    trace->has_timeout |= fact->kind == RH_FACT_TIMED_OUT;
    if (fact->rank < trace->rank_count)
      apply_to_rank(trace, fact, &trace->ranks[fact->rank]);
    const rh_key key = rh_key_of(fact->path, fact->kind);
    if (fact->rank != RH_NONE || fact->kind < RH_FACT_CUT_AT_START || rh_map_get(&cuts, key))
      continue;
    RH_TRY(rh_map_put(&cuts, trace->arena, key, fact));
    apply_to_file(trace, fact);
  }
  return RH_OK;
}

// The logs know the hosts best, and the names of dumps only hint at them.
static void take_hosts(rh_trace *trace, const rh_trace *from, bool replaces) {
  for (uint32_t i = 0; from->rank_count == trace->rank_count && i < trace->rank_count; i++)
    if (from->ranks[i].host && (replaces || !trace->ranks[i].host))
      trace->ranks[i].host = from->ranks[i].host;
}

bool rh_trace_has_counts(const rh_trace *trace) {
  for (size_t i = 0; trace->source->is_snapshot && i < trace->groups.count; i++)
    if (trace->groups.items[i]->finished)
      return true;
  return false;
}

bool rh_trace_denies_timeout(const rh_trace *trace) {
  bool is_denied = false;
  for (uint32_t i = 0; trace->source->is_snapshot && i < trace->rank_count; i++) {
    const rh_trace_rank *rank = &trace->ranks[i];
    for (size_t e = 0; e < rank->events.count; e++)
      if (!rh_event_is_finished(&rank->events.items[e]))
        return false;
    is_denied |= rank->path && rank->has_timed_out && !rank->hides_failure;
  }
  return is_denied && (rh_trace_event_count(trace) || rh_trace_has_counts(trace));
}

rh_status rh_trace_combine(rh_trace *dumps, rh_trace *logs, rh_trace *trace) {
  rh_trace console = {dumps->arena, &rh_console_source,
                      RH_MAX_OF(dumps->rank_count, logs->rank_count)};
  rh_trace *const kinds[] = {dumps, logs, &console}; // the fullest first
  *trace = (rh_trace){dumps->arena, .unreadable = dumps->unreadable};
  RH_TRY(gather_latest_attempt(&console, kinds, 2));
  RH_TRY(rh_console_build(&console));
  take_hosts(dumps, logs, true);
  take_hosts(&console, logs, true);
  take_hosts(&console, dumps, false);
  rh_trace *fullest = NULL;
  for (size_t i = 0; i < RH_LENGTH(kinds); i++) {
    kinds[i]->facts = console.facts;
    kinds[i]->facts.capacity = console.facts.count;
    kinds[i]->unreadable = dumps->unreadable;
    kinds[i]->has_older_dump = dumps->has_older_dump;
    kinds[i]->has_lost_lines = logs->has_lost_lines;
    RH_TRY(apply_facts(kinds[i]));
    RH_TRY(rh_trace_match_calls(kinds[i]));
    if (!fullest && rh_trace_event_count(kinds[i]))
      fullest = kinds[i];
  }
  if (!fullest)
    fullest = logs->file_count ? logs : dumps->rank_count || !console.file_count ? dumps : &console;
  *trace = *fullest;
  if (fullest == dumps && trace->rank_count == 0)
    return RH_FAIL(RH_NOT_FOUND,
                   "no console output, NCCL log or Flight Recorder dump could be read");
  for (size_t i = 0; i < RH_LENGTH(kinds); i++) {
    rh_trace *other;
    if (kinds[i] == fullest ||
        !(rh_trace_event_count(kinds[i]) || rh_trace_denies_timeout(kinds[i])))
      continue;
    RH_TRY(RH_NEW(trace->arena, other, 1));
    *other = *kinds[i];
    RH_TRY(RH_PUSH(trace->arena, trace->others, other));
  }
  return RH_OK;
}
